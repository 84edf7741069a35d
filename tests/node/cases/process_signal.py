# A signal with a listener is an event of the poll phase. The listener does not hold the loop.
import os
import signal

from pylibuv import node


def on_signal(name, number):
    print(name, number)
    node.clear_timeout(waiting)
    node.set_timeout(print, 0, "timeout")
    node.set_immediate(print, "immediate")
    node.next_tick(print, "tick")


waiting = node.set_timeout(print, 100000, "never")
node.process.on("SIGUSR2", lambda *_: print("never"))
node.process.on("SIGTERM", on_signal)
os.kill(os.getpid(), signal.SIGTERM)
print("sent")
