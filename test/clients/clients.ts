import { join } from 'node:path';
import { expect } from 'vitest';
import { echoApi } from './apis/echo.ts';
import { FIRST_COMMIT, gitApi } from './apis/git.ts';
import { grpcApi } from './apis/grpc.ts';
import { mcpApi } from './apis/mcp.ts';
import { anthropicApi, openAiApi } from './apis/models.ts';
import { webSocketApi } from './apis/websocket.ts';
import { FOLDER } from './ways.ts';

const script =
  (runner) =>
  (file, ...args) => [runner, join(FOLDER, 'programs', file), ...args];
const [shell, node, python] = ['sh', 'node', 'python'].map(script);
const java = (name) => ['java', '-cp', join(FOLDER, '.build/java'), name];

const http2 = { prints: () => ['over HTTP/2'] };
const openAi = { api: openAiApi, service: 'openai' };
const anthropic = { api: anthropicApi, service: 'anthropic' };
const grpc = { api: grpcApi, prints: (echo) => [`trailer ${echo}`, `first ${echo}`, `second ${echo}`] };
const webSocket = { api: webSocketApi, prints: (echo) => [`first ${echo}`, `second ${echo}`] };

/**
 * The rows of the table in docs/clients.md. `run` and `env` are its cells. `prints` is what must be in the output
 * besides the scrubbed echo, and `service` is the catalog entry that the mock stands for.
 */
export const CLIENTS = [
  { name: 'curl', command: shell('curl.sh'), ...http2 },
  {
    name: 'git',
    command: shell('git.sh'),
    api: gitApi,
    service: 'github',
    prints: () => [FIRST_COMMIT],
    check: (api) => expect(api.git('cat-file', '-s', 'main:large.bin')).toBe('3000000'),
  },
  { name: 'Python requests', command: python('use_requests.py') },
  { name: 'Python httpx', command: python('use_httpx.py'), prints: () => ['over HTTP/1.1', 'over HTTP/2'] },
  { name: 'Python aiohttp', command: python('use_aiohttp.py'), env: 'no' },
  { name: 'Python aiohttp with trust_env', command: python('use_aiohttp.py', 'trust_env') },
  { name: 'Python OpenAI SDK', command: python('use_openai.py'), ...openAi },
  { name: 'Python Anthropic SDK', command: python('use_anthropic.py'), ...anthropic },
  { name: 'Python grpcio', command: python('use_grpcio.py'), ...grpc },
  { name: 'Python websockets', command: python('use_websockets.py'), ...webSocket },
  { name: 'Node fetch', command: node('fetch.js') },
  { name: 'Node axios', command: node('axios.js') },
  { name: 'Node OpenAI SDK', command: node('openai.js'), ...openAi },
  { name: 'Node Anthropic SDK', command: node('anthropic.js'), ...anthropic },
  { name: 'Node grpc-js', command: node('grpc.js'), ...grpc },
  { name: 'Node ws', command: node('ws.js'), ...webSocket, env: 'no' },
  { name: 'Go net/http', command: [join(FOLDER, '.build/go-client')], ...http2 },
  { name: 'Java HttpClient', command: java('UseHttpClient'), ...http2, env: 'no' },
  { name: 'Java HttpURLConnection', command: java('UseUrlConnection'), env: 'no' },
  { name: 'MCP SDK over streamable HTTP', command: node('mcp-http.js'), api: mcpApi },
  { name: 'MCP SDK over stdio', command: node('mcp-stdio.js', 'fetch'), env: 'no' },
  { name: 'MCP SDK over stdio with an env block', command: node('mcp-stdio.js', 'axios'), mcpBlock: true, run: 'no' },
].map((client) => ({ api: echoApi, run: 'yes', env: 'yes', prints: () => [], ...client }));
