"""getaddrinfo() gives what socket.getaddrinfo() gives for a scoped IPv6 literal."""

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
    options = {"type": socket.SOCK_STREAM, "flags": socket.AI_NUMERICHOST}
    expected = socket.getaddrinfo("::1%1", 80, **options)
    result = await loop.getaddrinfo("::1%1", 80, **options)
    assert result == expected, (result, expected)


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
