"""The socket from get_extra_info("socket") supports shutdown()."""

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
        transport, _ = await loop.create_connection(asyncio.Protocol, *listener.getsockname())
        with listener.accept()[0] as peer:
            transport.get_extra_info("socket").shutdown(socket.SHUT_WR)
            assert peer.recv(1) == b""
            transport.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
