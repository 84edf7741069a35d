"""What runs inside Qt and GLib: an asyncio echo client, Node timers, and then nothing at all."""

import asyncio
import time

from pylibuv import aio, node, uv

IDLE_SECONDS = 1


def make_loop():
    uv_loop = uv.Loop()
    node.attach(uv_loop)
    aio.attach(uv_loop)
    return uv_loop


def start(uv_loop, quit):
    """Called from one of the host's timers, while the loop is asleep."""
    task = asyncio.create_task(main(uv_loop))
    task.add_done_callback(lambda task: (quit(), task.result()))


async def main(uv_loop):
    async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        for word in (b"hello\n", b"again\n"):
            await node.sleep(10)
            writer.write(word)
            print("echo after a Node timer:", (await reader.readline()).decode().strip())
        await stay_idle(uv_loop)
        writer.write_eof()
        await reader.read()
        writer.close()
        await writer.wait_closed()


async def echo(reader, writer):
    async for line in reader:
        writer.write(line)
    writer.close()


async def stay_idle(uv_loop):
    turns = []
    counter = uv.Prepare(uv_loop)
    counter.start(turns.append)
    before = time.process_time()
    await asyncio.sleep(IDLE_SECONDS)
    used = time.process_time() - before
    counter.close()
    print(f"idle for {IDLE_SECONDS} s: {len(turns)} turns, {used / IDLE_SECONDS:.2%} of a core")
