"""Server.close() cancels a waiting serve_forever()."""

import asyncio
import faulthandler
import importlib
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    server = await loop.create_server(asyncio.Protocol, "127.0.0.1", 0)
    task = loop.create_task(server.serve_forever())
    await asyncio.sleep(0)  # the task now waits
    server.close()
    await asyncio.wait([task])
    assert task.cancelled(), task


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
