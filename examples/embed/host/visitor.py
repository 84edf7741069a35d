"""The Python half of reattach.c: a little work in each layer."""

import asyncio
import collections
import gc
import weakref

from pylibuv import aio, node, uv

calls = collections.Counter()
loops = weakref.WeakSet()


def visit(uv_loop):
    loops.add(uv_loop)
    node.attach(uv_loop)
    aio.attach(uv_loop)

    node.next_tick(count, "tick")
    node.set_timeout(count, 1, "timeout")
    node.set_timeout(count, 60_000, "never").unref()  # the host's detach drops it
    uv.Idle(uv_loop).start(lambda idle: idle.close(lambda _: count("idle")))
    asyncio.create_task(task())


async def task():
    await node.immediate()
    count("task")


def count(name):
    calls[name] += 1


def report():
    gc.collect()
    print(dict(calls), f"and {len(loops)} loops left")
