"""The emitter behind `node.process`, which turns signals into events."""

import signal
import warnings
from collections.abc import Hashable
from typing import TYPE_CHECKING

from pylibuv import uv
from pylibuv.node._events import EventEmitter
from pylibuv.node._relay import relay

if TYPE_CHECKING:
    from pylibuv.node._sched import Scheduler

_EVENTS = ("before_exit", "exit", "uncaught_exception", "unhandled_rejection", "rejection_handled")
_SIGNALS = signal.Signals.__members__


def _plain(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


_SPELLINGS = {_plain(name): name for name in (*_EVENTS, *_SIGNALS)}


def warn_if_misspelt(event: Hashable) -> None:
    """Any other name is allowed, since a program may emit events of its own."""
    right = _SPELLINGS.get(_plain(event)) if isinstance(event, str) else None
    if right is not None and right != event:
        text = f"process never emits {event!r}; the event is named {right!r}"
        warnings.warn(text, RuntimeWarning, stacklevel=5)


class ProcessEvents(EventEmitter):
    """While a signal has a listener, an unref'd handle takes the place of its handler."""

    def __init__(self, scheduler: "Scheduler") -> None:
        self._scheduler = scheduler
        self._handles: dict[Hashable, uv.Signal] = {}

    def _listeners_changed(self, event: Hashable) -> None:
        number = _SIGNALS.get(event) if isinstance(event, str) else event
        if not isinstance(number, signal.Signals):
            return
        if not self.listener_count(event):
            handle = self._handles.pop(event, None)
            if handle is not None and not (handle.closed or handle.loop.closed):
                handle.close()
        elif event not in self._handles:
            self._watch(event, number)

    def _watch(self, event: Hashable, number: signal.Signals) -> None:
        def emit(*_: object) -> None:
            self.emit(event, event, int(number))

        handle = self._handles[event] = uv.Signal(self._scheduler.loop)
        self._scheduler.hide(handle)
        try:
            handle.start(relay(emit, shown=self.listeners(event)[0]), number)
        except OSError:  # as for SIGKILL
            self.remove_all_listeners(event)
            raise
