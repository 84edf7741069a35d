"""In debug mode, an async generator dropped half way is closed cleanly."""

import asyncio
import faulthandler
import importlib
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


closed = []


async def numbers():
    try:
        while True:
            yield 0
    finally:
        closed.append(True)


async def take_one():
    source = numbers()
    await anext(source)


async def main():
    sys.unraisablehook = logged.append
    loop.set_debug(True)
    for _ in range(10):
        await loop.create_task(take_one())
    while len(closed) < 10:
        await asyncio.sleep(0)
    assert len(closed) == 10, closed


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
