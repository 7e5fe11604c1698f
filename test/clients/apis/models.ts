import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { httpsApi, keyLog } from './echo.ts';

const OPENING = 'Thinking aloud. ';

/** Splits an event in the middle of the key that it echoes. */
async function writeSplit(response, event) {
  const middle = event.indexOf('saw [') + 20;
  response.write(event.slice(0, middle));
  await sleep(20);
  response.write(event.slice(middle));
}

/** Streams a chat completion. The rest follows only once the client has printed the start, so buffering would hang. */
export async function openAiApi({ name, printed }) {
  const { keys, note } = keyLog();
  const chunk = (delta, finish_reason = null) => {
    const choices = [{ index: 0, delta, finish_reason }];
    return `data: ${JSON.stringify({ id: 'chat', object: 'chat.completion.chunk', created: 1, model: 'mock', choices })}\n\n`;
  };
  const api = await httpsApi(name, async (request, response) => {
    const echo = note(request.headers.authorization);
    await json(request);
    response.writeHead(200, { 'Content-Type': 'text/event-stream' });
    response.write(chunk({ role: 'assistant', content: OPENING }));
    await printed(OPENING);
    await writeSplit(response, chunk({ content: echo }));
    response.end(`${chunk({}, 'stop')}data: [DONE]\n\n`);
  });
  return { ...api, keys };
}

/** The same for Anthropic's messages. `toolCall(body)` may give a tool for the model to call after its text. */
export async function anthropicApi({ name, printed, toolCall = () => undefined }) {
  const { keys, note } = keyLog();
  const messages = [];
  const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  const text = (text) => event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } });
  const api = await httpsApi(name, async (request, response) => {
    const { url, headers } = request;
    if (url === '/v1/whoami') return response.end(note(headers['x-api-key'] ?? headers.authorization));
    if (!/^\/v1\/messages(\?|$)/.test(url)) return response.writeHead(404).end();
    const echo = note(headers['x-api-key'] ?? headers.authorization);
    const body = await json(request);
    messages.push({ headers, body });
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${messages.length}`, type: 'message', role: 'assistant', model: body.model, usage };
    response.writeHead(200, { 'Content-Type': 'text/event-stream' });
    response.write(event('message_start', { message: { ...message, content: [] } }));
    response.write(event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }));
    response.write(text(OPENING));
    await printed(OPENING);
    await writeSplit(response, text(echo));
    response.write(event('content_block_stop', { index: 0 }));
    const tool = toolCall(body);
    if (tool) {
      const content_block = { type: 'tool_use', id: `toolu_${messages.length}`, name: tool.name, input: {} };
      const delta = { type: 'input_json_delta', partial_json: JSON.stringify(tool.input) };
      response.write(event('content_block_start', { index: 1, content_block }));
      response.write(event('content_block_delta', { index: 1, delta }));
      response.write(event('content_block_stop', { index: 1 }));
    }
    response.write(event('message_delta', { delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage }));
    response.end(event('message_stop'));
  });
  return { ...api, keys, messages };
}
