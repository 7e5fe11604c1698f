from os import environ

from websockets.sync.client import connect

headers = {"Authorization": f"Bearer {environ['ACME_API_KEY']}"}
with connect(environ["API_URL"].replace("https", "wss"), additional_headers=headers) as socket:
    for text in "first", "second":
        socket.send(text)
        print(socket.recv())
