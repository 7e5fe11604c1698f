from os import environ

import httpx

for http2 in False, True:
    with httpx.Client(http2=http2) as client:
        reply = client.get(environ["API_URL"], headers={"Authorization": f"Bearer {environ['ACME_API_KEY']}"})
        print(reply.headers, reply.text)
