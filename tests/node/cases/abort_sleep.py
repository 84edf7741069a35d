# An aborted wait clears its timer, and its outcome takes more jobs than a plain one's.
from pylibuv import node


def count(label, jobs=0):
    if jobs < 8:
        node.queue_microtask(lambda: (print(label, jobs), count(label, jobs + 1)))


def abort():
    controller.abort(Exception("enough"))
    count("aborted")


controller = node.AbortController()
signal = controller.signal
node.sleep(100000, signal=signal).catch(lambda e: print(type(e).__name__, e.__cause__))
node.immediate("value", signal=signal).then(print)
node.sleep(100000, ref=False).then(lambda _: print("never"))
node.sleep(1, signal=node.AbortSignal.abort()).catch(lambda e: print("at once", type(e).__name__))
count("body")
node.set_immediate(abort)
