# Rejections are reported once both queues are empty; a handler added later is announced.
from pylibuv import node


def on_unhandled(reason, promise):
    print("unhandled", reason)
    node.next_tick(lambda: print("tick after", reason))


def report(error):
    print("caught", error)


def catch_late():
    print("immediate a")
    late.catch(report)


node.process.on("unhandled_rejection", on_unhandled)
node.process.on(
    "rejection_handled", lambda p: print("handled late:", "late" if p is late else "other")
)
in_time = node.Promise.reject(RuntimeError("in time"))
late = node.Promise.reject(RuntimeError("late"))
node.Promise.reject(RuntimeError("forgotten"))
node.Promise.resolve().then(lambda _: node.next_tick(lambda: in_time.catch(report)))
node.set_immediate(catch_late)
node.set_immediate(lambda: print("immediate b"))
