import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import axios from 'axios';

const url = process.argv[2];
const headers = { Authorization: `Bearer ${process.env.ACME_API_KEY ?? 'placeholder'}` };
const result = (text) => ({ content: [{ type: 'text', text }] });

const server = new McpServer({ name: 'acme', version: '1' });
server.registerTool('fetch', {}, async () => result(await (await fetch(url, { headers })).text()));
server.registerTool('axios', {}, async () => result((await axios.get(url, { headers })).data));
await server.connect(new StdioServerTransport());
