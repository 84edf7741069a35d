"""The script, then ticks, then promise jobs, then timers, then immediates."""

from pylibuv import node


def on_timeout():
    print("timeout")
    node.set_immediate(print, "immediate")


node.set_timeout(on_timeout, 0)
node.Promise.resolve("promise").then(print)
node.next_tick(print, "next_tick")
print("sync")
