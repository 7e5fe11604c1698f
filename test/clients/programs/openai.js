import OpenAI from 'openai';

const client = new OpenAI({ baseURL: `${process.env.API_URL}/v1`, maxRetries: 0 });
const messages = [{ role: 'user', content: 'Hello' }];
for await (const chunk of await client.chat.completions.create({ model: 'mock', messages, stream: true })) {
  process.stdout.write(chunk.choices[0].delta.content ?? '');
}
