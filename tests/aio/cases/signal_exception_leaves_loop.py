"""An exception from a signal.signal() handler, on an idle loop, comes out of run_forever()."""

import asyncio
import faulthandler
import importlib
import signal
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


class Quit(Exception):
    pass


def on_alarm(number, frame):
    raise Quit


def main():
    signal.signal(signal.SIGALRM, on_alarm)
    loop.call_soon(signal.setitimer, signal.ITIMER_REAL, 0.3)
    limit = loop.call_later(30, loop.stop)
    try:
        loop.run_forever()
    except Quit:
        assert loop.time() < limit.when(), "the signal did not wake the loop"
        assert loop.run_until_complete(asyncio.sleep(0, "usable")) == "usable"
    else:
        raise AssertionError("the exception was swallowed")


main()
loop.close()
assert not logged, logged
