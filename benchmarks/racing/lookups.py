"""Looking up `localhost`, which asks no name server. Each returns lookups a second."""

import asyncio
import socket

from .everyday import in_tasks


async def look_up(port):
    loop = asyncio.get_running_loop()
    return (await loop.getaddrinfo("localhost", port, type=socket.SOCK_STREAM))[0][4][1]


async def lookups_in_turn(count):
    return await in_tasks(1, count, look_up)


async def lookups_at_once(count):
    return await in_tasks(100, count, look_up)


WORKLOADS = {lookups_in_turn: 3_000, lookups_at_once: 6_000}
