"""Workloads with no I/O. Each does `count` operations, and returns how many it did a second."""

import asyncio
import contextvars
import threading

from .checks import Stopwatch, expect

BATCH = 1000
REQUEST_ID = contextvars.ContextVar("request_id")


async def soon_chain(count):
    loop = asyncio.get_running_loop()
    done = loop.create_future()

    def step(left):
        if left:
            loop.call_soon(step, left - 1)
        else:
            done.set_result(left)

    with Stopwatch() as watch:
        step(count)
        expect(not done.done(), "call_soon to wait for the next turn")
        await done
    expect(done.result() == 0, "the chain to reach its end")
    return watch.rate(count)


async def soon_batch(count):
    loop = asyncio.get_running_loop()
    seen = []
    with Stopwatch() as watch:
        for _ in range(count // BATCH):
            seen.clear()
            for i in range(BATCH):
                loop.call_soon(seen.append, i)
            await asyncio.sleep(0)
            expect(len(seen) == BATCH, "a whole batch in one turn")
    expect(seen == list(range(BATCH)), "callbacks in order")
    return watch.rate(count)


async def soon_with_context(count):
    """With a variable set, as tracing and logging libraries do, each call copies the context."""
    REQUEST_ID.set(1)
    return await soon_batch(count)


async def timer_cancel_later(count):
    """The timers are cancelled a turn after they were set, as time limits mostly are."""
    loop = asyncio.get_running_loop()
    fired = []
    fire = fired.append
    with Stopwatch() as watch:
        for _ in range(count // BATCH):
            handles = [loop.call_later(30 + i % 7, fire) for i in range(BATCH)]
            await asyncio.sleep(0)
            for handle in handles:
                handle.cancel()
    expect(handle.cancelled() and not fired, "no cancelled timer to fire")
    return watch.rate(count)


async def timer_cancel(count):
    loop = asyncio.get_running_loop()
    fired = []
    fire = fired.append
    with Stopwatch() as watch:
        for _ in range(count // BATCH):
            for handle in [loop.call_later(30 + i % 7, fire) for i in range(BATCH)]:
                handle.cancel()
            await asyncio.sleep(0)
    loop.call_later(0.001, fire, "cancelled").cancel()
    await asyncio.sleep(0.01)
    expect(handle.cancelled() and not fired, "no cancelled timer to fire")
    return watch.rate(count)


async def timer_fire(count):
    loop = asyncio.get_running_loop()
    seen = []
    with Stopwatch() as watch:
        for i in range(count):
            loop.call_later(0.001 + (i % 5) / 1000, seen.append, i)
        while len(seen) < count:
            await asyncio.sleep(0.001)
    expect(sorted(seen) == list(range(count)), "every timer to fire once")
    return watch.rate(count)


async def task_switch(count, tasks=100):
    async def spin(number):
        for _ in range(count // tasks):
            await asyncio.sleep(0)
        return number

    with Stopwatch() as watch:
        numbers = await asyncio.gather(*[spin(number) for number in range(tasks)])
    expect(numbers == list(range(tasks)), "every task to finish")
    return watch.rate(count)


async def task_spawn(count):
    async def leaf(i):
        return i

    with Stopwatch() as watch:
        for _ in range(count // BATCH):
            results = await asyncio.gather(*[leaf(i) for i in range(BATCH)])
    expect(results == list(range(BATCH)), "every task's result")
    return watch.rate(count)


async def queue_pingpong(count):
    there, back = asyncio.Queue(), asyncio.Queue()

    async def echo():
        for _ in range(count):
            back.put_nowait(await there.get())

    with Stopwatch() as watch:
        task = asyncio.create_task(echo())
        for i in range(count):
            there.put_nowait(i)
            if await back.get() != i:
                expect(False, "each item back")
        await task
    return watch.rate(count)


async def threadsafe(count):
    loop = asyncio.get_running_loop()
    done, seen = loop.create_future(), []

    def feed():
        for i in range(count):
            loop.call_soon_threadsafe(seen.append, i)
        loop.call_soon_threadsafe(done.set_result, None)

    thread = threading.Thread(target=feed)
    with Stopwatch() as watch:
        thread.start()
        await done
        thread.join()
    expect(seen == list(range(count)), "every call, in order")
    return watch.rate(count)


# With the operations in a run of full size.
WORKLOADS = {
    soon_chain: 400_000,
    soon_batch: 600_000,
    soon_with_context: 600_000,
    timer_cancel: 200_000,
    timer_cancel_later: 200_000,
    timer_fire: 200_000,
    task_switch: 400_000,
    task_spawn: 100_000,
    queue_pingpong: 60_000,
    threadsafe: 200_000,
}
