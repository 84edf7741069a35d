"""The last timer leaves an unref'd immediate."""

from pylibuv import node


def last_timer():
    print("timeout")
    node.set_immediate(lambda: print("immediate")).unref()


# Set from an immediate, the timer misses the pass that comes before the first turn.
node.set_immediate(lambda: node.set_timeout(last_timer, 1))
