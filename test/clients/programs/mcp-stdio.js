// Starts a stdio server as MCP hosts do: with a few variables such as PATH, plus the `env` block in mcp.json, if any.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const args = [fileURLToPath(new URL('mcp-stdio-server.js', import.meta.url)), process.env.API_URL];
const entry = existsSync('mcp.json') ? JSON.parse(readFileSync('mcp.json', 'utf8')) : {};
const client = new Client({ name: 'agent', version: '1' });
await client.connect(new StdioClientTransport({ command: 'node', args, ...entry }));
const { content, isError } = await client.callTool({ name: process.argv[2] });
console.log(content[0].text);
await client.close();
if (isError) process.exitCode = 1;
