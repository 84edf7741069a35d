"""connect_read_pipe() refuses a regular file with ValueError."""

import asyncio
import faulthandler
import importlib
import sys
import tempfile

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    with tempfile.TemporaryFile() as file:
        try:
            await loop.connect_read_pipe(asyncio.Protocol, file)
        except ValueError:
            return
    raise AssertionError("a regular file was accepted")


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
