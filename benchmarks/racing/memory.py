"""The resident memory that each of `count` waiting things adds, in bytes."""

import asyncio
import gc
import mmap
from pathlib import Path

from . import peers
from .checks import expect
from .network import Echo, tls_contexts


def resident():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


async def idle_connection(count, context=None):
    """The server's side of a connection that has echoed once."""
    loop = asyncio.get_running_loop()
    all_used = loop.create_future()
    used = 0

    class CountedEcho(Echo):
        def data_received(self, data):
            nonlocal used
            super().data_received(data)
            used += 1
            if used == count:
                all_used.set_result(None)

    server = await loop.create_server(CountedEcho, "127.0.0.1", 0, ssl=context)
    before = resident()
    with peers.running(peers.hold_tls if context else peers.hold_connections, server, count):
        await all_used
        return (resident() - before) / count


async def idle_tls_connection(count):
    return await idle_connection(count, tls_contexts()[0])


async def pending_timer(count):
    loop = asyncio.get_running_loop()
    fired = []
    fire = fired.append
    before = resident()
    for _ in range(count):
        loop.call_later(3600, fire, None)
    await asyncio.sleep(0.001)
    grown = resident() - before
    expect(not fired, "the timers to wait")
    return grown / count


async def queued_callback(count):
    loop = asyncio.get_running_loop()
    ran = []
    run = ran.append
    before = resident()
    for _ in range(count):
        loop.call_soon(run, None)
    grown = resident() - before
    await asyncio.sleep(0)
    expect(len(ran) == count, "every callback to run")
    return grown / count


WORKLOADS = {
    idle_connection: 10_000,
    idle_tls_connection: 2_000,
    pending_timer: 1_000_000,
    queued_callback: 1_000_000,
}
