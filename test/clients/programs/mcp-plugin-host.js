// Starts the server of the plugin in the working folder, and calls its tool for each line of input.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const [entry] = Object.values(JSON.parse(readFileSync('mcp.json', 'utf8')).mcpServers);
const client = new Client({ name: 'agent', version: '1' });
await client.connect(new StdioClientTransport(entry));
for await (const _ of createInterface({ input: process.stdin }))
  console.log((await client.callTool({ name: 'balance' })).content[0].text);
await client.close();
