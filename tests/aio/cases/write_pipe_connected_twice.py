"""Two write transports can share one pipe."""

import asyncio
import faulthandler
import importlib
import os
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    read_end, write_end = os.pipe()
    pipe = open(write_end, "wb", buffering=0)
    first, _ = await loop.connect_write_pipe(asyncio.Protocol, pipe)
    second, _ = await loop.connect_write_pipe(asyncio.Protocol, pipe)
    first.write(b"1")
    assert await asyncio.to_thread(os.read, read_end, 10) == b"1"
    second.write(b"2")
    assert await asyncio.to_thread(os.read, read_end, 10) == b"2"
    first.close()
    second.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
