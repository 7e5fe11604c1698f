// Like many real servers, it will not start without its variable, and reads that only once.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const key = process.env.LEDGER_TOKEN;
if (!key) throw new Error('LEDGER_TOKEN is not set');

const server = new McpServer({ name: 'ledger', version: '1' });
server.registerTool('balance', {}, async () => {
  const reply = await fetch(process.argv[2], { headers: { Authorization: `Bearer ${key}` } });
  return { content: [{ type: 'text', text: `process ${process.pid} ${await reply.text()}` }] };
});
await server.connect(new StdioServerTransport());
