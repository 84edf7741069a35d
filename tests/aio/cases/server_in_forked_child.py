"""A forked child can resolve localhost and listen on a new loop after the parent did the same."""

import asyncio
import faulthandler
import importlib
import multiprocessing
import signal
import socket
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def listen():
    server = await asyncio.start_server(print, "localhost", 0, family=socket.AF_INET)
    server.close()


def child():
    signal.alarm(3)
    with asyncio.Runner(loop_factory=module.new_event_loop) as runner:
        runner.run(listen())


def main():
    loop.run_until_complete(listen())
    loop.run_until_complete(loop.shutdown_default_executor())
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0, process.exitcode
    loop.run_until_complete(asyncio.sleep(0.01))


main()
loop.close()
assert not logged, logged
