"""Loops in separate threads can start subprocesses at the same time."""

import asyncio
import faulthandler
import importlib
import sys
import threading

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def spawn_some():
    for _ in range(20):
        child = await asyncio.create_subprocess_exec("true")
        assert await child.wait() == 0


def worker(barrier):
    with asyncio.Runner(loop_factory=module.new_event_loop) as runner:
        barrier.wait()
        runner.run(spawn_some())


async def main():
    barrier = threading.Barrier(4)
    results = await asyncio.gather(
        *(asyncio.to_thread(worker, barrier) for _ in range(4)), return_exceptions=True
    )
    assert results == [None] * 4, results


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
