import Anthropic from '@anthropic-ai/sdk';

const client = new Anthropic({ baseURL: process.env.API_URL, maxRetries: 0 });
await client.messages
  .stream({ model: 'mock', max_tokens: 100, messages: [{ role: 'user', content: 'Hello' }] })
  .on('text', (text) => process.stdout.write(text))
  .done();
