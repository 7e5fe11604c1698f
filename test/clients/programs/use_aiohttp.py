import asyncio
import sys
from os import environ

import aiohttp


async def main():
    headers = {"Authorization": f"Bearer {environ['ACME_API_KEY']}"}
    async with aiohttp.ClientSession(trust_env="trust_env" in sys.argv) as session:
        async with session.get(environ["API_URL"], headers=headers) as reply:
            print(reply.headers, await reply.text())


asyncio.run(main())
