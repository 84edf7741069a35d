"""Watching a file or a folder."""

from typing import Self

from pylibuv import uv
from pylibuv.node._events import EventEmitter
from pylibuv.node._relay import Callback, relay
from pylibuv.node._sched import current_loop, next_tick
from pylibuv.node.fs._steps import Path


class FSWatcher(EventEmitter):
    """Emits `change(event_type, filename)`, `error(error)` and `close()`. `fs.watch` makes one."""

    def __init__(self, path: Path, listener: Callback | None) -> None:
        if listener is not None:
            self.on("change", listener)
        self._handle = uv.FSEvent(current_loop())
        try:
            self._handle.start(relay(self._on_event, shown=listener), path)  # type: ignore[type-var]
        except BaseException:
            self._handle.close()
            raise

    def close(self) -> None:
        """Stop watching."""
        if not self._handle.closed:
            self._handle.close()
            next_tick(self.emit, "close")

    def ref(self) -> Self:
        """Undo `unref`."""
        if not self._handle.closed:
            self._handle.ref()
        return self

    def unref(self) -> Self:
        """Let the program end while it watches."""
        if not self._handle.closed:
            self._handle.unref()
        return self

    def _on_event(
        self, handle: uv.FSEvent, name: object, events: int, error: OSError | None
    ) -> None:
        if error is None:
            self.emit("change", "rename" if events & uv.RENAME else "change", name)
        else:
            handle.close()
            self.emit("error", error)
