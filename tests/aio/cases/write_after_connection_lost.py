"""write() on a lost connection does not raise; drain() reports a ConnectionError."""

import asyncio
import contextlib
import faulthandler
import importlib
import socket
import struct
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        peer, _ = listener.accept()
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()
    with contextlib.suppress(ConnectionError):
        await reader.read()
    with contextlib.suppress(ConnectionError):
        await writer.wait_closed()
    writer.write(b"late")
    try:
        await writer.drain()
    except ConnectionError:
        writer.close()
    else:
        raise AssertionError("drain() hid the lost connection")


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
