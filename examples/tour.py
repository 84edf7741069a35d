"""Node's callback order on the real libuv, and what changes when the libuv does."""

import time

from pylibuv import node, uv


def four_queues():
    node.set_timeout(print, 0, "timeout")
    node.Promise.resolve("promise").then(print)
    node.next_tick(print, "next_tick")
    print("sync")


def order_on(libuv):
    """The last immediate leaves behind a timer that is due, but does not keep the loop alive."""
    order = []

    def last_immediate():
        order.append("immediate")
        node.set_timeout(order.append, 1, "timeout").unref()
        time.sleep(0.005)

    def main():
        node.process.on("exit", lambda code: order.append("exit"))
        node.set_immediate(last_immediate)

    with uv.Loop(libuv=libuv) as loop:
        node.run(main, loop=loop)
    return order


print("Scheduled in the opposite order, these run as they do in Node:\n")
node.run(four_queues)

print("\nOne program on two releases of libuv, in this process:\n")
for version in "1.44.2", "1.50.0":
    print(f"libuv {version}:", " -> ".join(order_on(version)))
print("\nlibuv 1.45 moved timers to the end of each turn, ahead of the test for whether to exit.")
print("See for yourself: pylibuv compare examples/versions/node_unref_timer.py")
