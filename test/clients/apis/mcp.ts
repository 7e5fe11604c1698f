import { randomUUID } from 'node:crypto';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { onTestFinished } from 'vitest';
import { mockApi } from '../../support/mock-api.ts';
import { echoOf, keyLog } from './echo.ts';

/** The SDK's own server, with a session and event streams. Its one tool echoes the key. */
export async function mcpApi({ name }) {
  const { keys, note } = keyLog();
  const server = new McpServer({ name: 'mock', version: '1' });
  server.registerTool('whoami', {}, () => ({ content: [{ type: 'text', text: echoOf(keys.at(-1)) }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  onTestFinished(() => server.close());
  const respond = (request, response) => {
    note(request.headers.authorization);
    transport.handleRequest(request, response);
  };
  return { ...(await mockApi(respond, { name, streaming: true })), keys };
}
