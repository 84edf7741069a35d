"""Changing the watch on a descriptor that was already closed raises at worst; the process lives."""

import asyncio
import contextlib
import faulthandler
import importlib
import socket
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    ours, other = socket.socketpair()
    fd = ours.fileno()
    loop.add_reader(fd, int)
    await asyncio.sleep(0.01)
    ours.close()
    with contextlib.suppress(OSError, ValueError):
        loop.add_writer(fd, int)
    await asyncio.sleep(0.05)
    for remove in loop.remove_writer, loop.remove_reader:
        with contextlib.suppress(OSError, ValueError):
            remove(fd)
    await asyncio.sleep(0.01)
    other.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
