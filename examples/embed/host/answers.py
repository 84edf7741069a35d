"""The Python half of server.c."""

import asyncio

from pylibuv import aio

tasks = set()


def start(uv_loop):
    aio.attach(uv_loop)


def handle(request, reply):
    task = asyncio.create_task(respond(request, reply))
    tasks.add(task)
    task.add_done_callback(tasks.discard)


async def respond(request, reply):
    try:
        answer = await wait(int(request))
    except ValueError:
        answer = "send a number of milliseconds"
    reply(f"{answer}\n".encode())


async def wait(milliseconds):
    await asyncio.sleep(min(milliseconds, 60_000) / 1000)
    return f"waited {milliseconds} ms"
