from os import environ

from openai import OpenAI

client = OpenAI(base_url=f"{environ['API_URL']}/v1", max_retries=0)
for chunk in client.chat.completions.create(model="mock", messages=[{"role": "user", "content": "Hello"}], stream=True):
    print(chunk.choices[0].delta.content or "", end="", flush=True)
