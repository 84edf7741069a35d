"""Stream and datagram transports are instances of asyncio's transport classes."""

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
        stream, _ = await loop.create_connection(asyncio.Protocol, *listener.getsockname())
        stream.close()
    assert isinstance(stream, asyncio.Transport), type(stream)
    datagram, _ = await loop.create_datagram_endpoint(
        asyncio.DatagramProtocol, local_addr=("127.0.0.1", 0)
    )
    datagram.close()
    assert isinstance(datagram, asyncio.BaseTransport), type(datagram)


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
