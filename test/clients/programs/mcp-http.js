import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const requestInit = { headers: { Authorization: `Bearer ${process.env.ACME_API_KEY}` } };
const transport = new StreamableHTTPClientTransport(new URL('/mcp', process.env.API_URL), { requestInit });
const client = new Client({ name: 'agent', version: '1' });
await client.connect(transport);
console.log((await client.callTool({ name: 'whoami' })).content[0].text);
await transport.terminateSession();
await client.close();
