# Listeners run inside abort(), a source's before its followers', and a failure stops none.
from pylibuv import node
from pylibuv.node import AbortController, AbortSignal


def removed(event):
    print("never")


def on_source(event):
    print("source", +nested.aborted)
    second.signal.remove_event_listener("abort", removed)
    raise Exception("listener")


first, second = AbortController(), AbortController()
either = AbortSignal.any([first.signal, second.signal])
nested = AbortSignal.any([either])
node.process.on("uncaught_exception", lambda error: print("uncaught", error))
nested.add_event_listener("abort", lambda event: print("nested", nested.reason))
either.add_event_listener("abort", lambda event: print("either", event.type))
second.signal.add_event_listener("abort", on_source)
second.signal.add_event_listener("abort", removed)
second.abort("why")
first.abort("too late")
print("after", either.reason, AbortSignal.any([first.signal]).reason)

AbortSignal.timeout(100000).add_event_listener("abort", removed)
soon = AbortSignal.timeout(5)
soon.add_event_listener("abort", lambda event: print(type(soon.reason).__name__))
node.set_timeout(print, 60, "end")
