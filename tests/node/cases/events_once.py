# A promise for the next event: its jobs, an error, and an abort.
from pylibuv import node


def count(jobs=0):
    if jobs < 5:
        node.queue_microtask(lambda: (print("job", jobs), count(jobs + 1)))


emitter, controller = node.EventEmitter(), node.AbortController()
node.once(emitter, "ready").then(lambda args: print(*args))
emitter.emit("ready", 1, 2)
node.once(emitter, "other", signal=controller.signal).catch(lambda e: print(type(e).__name__))
controller.abort()
node.once(emitter, "other").catch(print)
emitter.emit("error", Exception("broken"))
print(emitter.listener_count("other"), emitter.listener_count("error"))
count()
