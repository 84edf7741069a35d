"""One callback for each queue, to look at in a trace."""

from pylibuv import node


def on_stat(error, result):
    node.set_timeout(print, 0, "timeout")
    node.set_immediate(on_immediate)
    node.Promise.resolve("promise").then(print)
    node.next_tick(print, "next_tick")


def on_immediate():
    print("immediate")
    node.next_tick(print, "tick again")


node.fs.stat(__file__, on_stat)
node.queue_microtask(lambda: print("microtask"))
print("sync")
