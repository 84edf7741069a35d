"""A refused datagram shows up as ConnectionRefusedError in error_received()."""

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


class Sender(asyncio.DatagramProtocol):
    def error_received(self, exc):
        errors.put_nowait(exc)


errors = asyncio.Queue()


async def main():
    with socket.socket(type=socket.SOCK_DGRAM) as deaf:
        deaf.bind(("127.0.0.1", 0))
        deaf.connect(deaf.getsockname())  # holds the port, refuses everyone else
        transport, _ = await loop.create_datagram_endpoint(Sender, remote_addr=deaf.getsockname())
        for _ in range(2):
            transport.sendto(b"anyone")
            assert isinstance(await errors.get(), ConnectionRefusedError)
        transport.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
