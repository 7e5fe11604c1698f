from os import environ
from queue import Queue

import grpc

metadata = [("authorization", f"Bearer {environ['ACME_API_KEY']}")]
with grpc.secure_channel(environ["API_URL"].removeprefix("https://"), grpc.ssl_channel_credentials()) as channel:
    reply, call = channel.unary_unary("/mock.Echo/Single").with_call(b"hello", metadata=metadata)
    print(reply.decode(), "trailer", dict(call.trailing_metadata())["x-echo"])

    outbox = Queue()
    replies = channel.stream_stream("/mock.Echo/Chat")(iter(outbox.get, None), metadata=metadata)
    for text in b"first", b"second":
        outbox.put(text)
        print(next(replies).decode())
    outbox.put(None)
    assert list(replies) == []
