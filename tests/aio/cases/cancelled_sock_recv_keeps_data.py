"""Data that arrives as sock_recv() is cancelled is left for the next call."""

import asyncio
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
    with ours, other:
        ours.setblocking(False)
        task = loop.create_task(loop.sock_recv(ours, 100))
        await asyncio.sleep(0)  # the task now waits
        other.send(b"kept")
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert await loop.sock_recv(ours, 100) == b"kept"


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
