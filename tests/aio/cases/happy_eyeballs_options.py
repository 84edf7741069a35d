"""create_connection() accepts happy_eyeballs_delay and interleave, and connects."""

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
    with socket.create_server(("127.0.0.1", 0)) as listener:
        transport, _ = await loop.create_connection(
            asyncio.Protocol,
            "localhost",
            listener.getsockname()[1],
            family=socket.AF_INET,
            happy_eyeballs_delay=0.05,
            interleave=1,
        )
        assert transport.get_extra_info("peername") == listener.getsockname()
        transport.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
