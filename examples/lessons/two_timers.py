"""Run it with and without --drain phase."""

import time

from pylibuv import node


def first():
    print("timer 1")
    node.next_tick(print, "next_tick")
    node.Promise.resolve("promise").then(print)


node.set_timeout(first, 5)
node.set_timeout(print, 5, "timer 2")
time.sleep(0.01)  # both are due
