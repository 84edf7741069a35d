"""A delay is a minimum: nothing interrupts a callback."""

import time

from pylibuv import node


def on_timeout():
    print("the 10 ms timer waited over 300 ms:", time.monotonic() - started > 0.3)


def slow_work():
    time.sleep(0.3)
    print("slow work done")


started = time.monotonic()
node.set_timeout(on_timeout, 10)
node.next_tick(slow_work)
