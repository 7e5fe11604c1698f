from os import environ

import requests

reply = requests.get(environ["API_URL"], headers={"Authorization": f"Bearer {environ['ACME_API_KEY']}"})
print(reply.headers, reply.text)
