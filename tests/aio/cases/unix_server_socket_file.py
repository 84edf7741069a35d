"""Closing a Unix server keeps its file before Python 3.13; from 3.13 cleanup_socket decides."""

import asyncio
import faulthandler
import importlib
import os
import sys
import tempfile

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def file_survives(**options):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "socket")
        server = await loop.create_unix_server(asyncio.Protocol, path, **options)
        server.close()
        await server.wait_closed()
        await asyncio.sleep(0.02)
        return os.path.exists(path)


async def main():
    if sys.version_info < (3, 13):
        assert await file_survives()
    else:
        assert not await file_survives()
        assert await file_survives(cleanup_socket=False)


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
