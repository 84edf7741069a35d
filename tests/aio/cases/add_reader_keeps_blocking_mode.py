"""add_reader() and add_writer() do not change a descriptor's blocking mode."""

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
    for fd, add, remove in (
        (read_end, loop.add_reader, loop.remove_reader),
        (write_end, loop.add_writer, loop.remove_writer),
    ):
        add(fd, int)
        await asyncio.sleep(0.01)
        while_watched = os.get_blocking(fd)
        remove(fd)
        assert while_watched and os.get_blocking(fd), "switched to non-blocking"


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
