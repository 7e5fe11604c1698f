from os import environ

from anthropic import Anthropic

client = Anthropic(base_url=environ["API_URL"], max_retries=0)
with client.messages.stream(model="mock", max_tokens=100, messages=[{"role": "user", "content": "Hello"}]) as stream:
    for text in stream.text_stream:
        print(text, end="", flush=True)
