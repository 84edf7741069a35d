"""A tick queued by a tick still runs before any promise job."""

from pylibuv import node


def first_tick():
    print("tick 1")
    node.next_tick(print, "tick 2")


node.Promise.resolve("promise").then(print)
node.next_tick(first_tick)
