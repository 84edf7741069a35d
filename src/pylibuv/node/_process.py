"""`node.process`: the events and exit code of the program on the current loop."""

import operator
from collections.abc import Hashable
from typing import NoReturn

from pylibuv.node._events import EventEmitter, _Entry
from pylibuv.node._process_events import warn_if_misspelt
from pylibuv.node._sched import current_scheduler


class Process(EventEmitter):
    """Emits signals, and the events of the program's life, such as exit and uncaught_exception."""

    @property
    def _entries(self) -> dict[Hashable, list[_Entry]]:
        return current_scheduler().events._entries

    def _listeners_changed(self, event: Hashable) -> None:
        current_scheduler().events._listeners_changed(event)

    def _listener_added(self, event: Hashable) -> None:
        warn_if_misspelt(event)

    @property
    def exit_code(self) -> int | None:
        """The code with which the program will end; None stands for 0."""
        return current_scheduler().exit_code

    @exit_code.setter
    def exit_code(self, code: int | None) -> None:
        current_scheduler().exit_code = None if code is None else operator.index(code)

    def exit(self, code: int | None = None) -> NoReturn:
        """End the program, as `sys.exit` does; with no `code`, use `exit_code`."""
        if code is not None:
            self.exit_code = code
        raise SystemExit(self.exit_code)


process = Process()
