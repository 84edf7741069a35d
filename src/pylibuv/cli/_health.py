"""`--health` and `--warn-blocked`."""

import atexit
import os
import signal
import sys
import weakref
from collections import Counter, deque

from pylibuv import uv
from pylibuv.cli._launch import Options, Trouble
from pylibuv.trace import Monitor, keeping_alive, warn_blocked
from pylibuv.trace import monitor as start_monitor
from pylibuv.trace._loops import for_loops

_MOST_LOOPS = 16
_MOST_HOLDERS = 20


def watch_health(options: Options) -> None:
    if options.warn_blocked is not None:
        try:
            warn_blocked(options.warn_blocked)
        except ValueError as error:
            raise Trouble(f"--warn-blocked: {error}") from None
    if options.health:
        _Reporter().start()


class _Reporter:
    def __init__(self) -> None:
        self._process = os.getpid()
        self._count = 0
        self._loops: deque[tuple[int, weakref.ref[uv.Loop], Monitor]]
        self._loops = deque(maxlen=_MOST_LOOPS)
        self._at_interruption: dict[Monitor, list[str]] = {}

    def start(self) -> None:
        for_loops(None, self._add)
        atexit.register(self._report)
        signal.signal(signal.SIGQUIT, lambda *_: self._report())

    def _add(self, loop: uv.Loop) -> None:
        loop.track_origins = True
        monitor = start_monitor(loop)

        # By the time of the report, the program has closed the loop.
        def remember(loop: uv.Loop) -> None:
            self._at_interruption = {monitor: _holders(loop)}

        monitor._vitals.on_interrupted = remember
        self._count += 1
        self._loops.append((self._count, weakref.ref(loop), monitor))

    def _report(self) -> None:
        if os.getpid() != self._process:
            return
        lines = []
        for number, reference, monitor in list(self._loops):
            health, loop = monitor.read(), reference()
            closed = loop is None or loop.closed
            holders = (
                self._at_interruption.get(monitor, []) if closed or not loop else _holders(loop)
            )
            if health.turns or holders:
                lines += [f"pylibuv: loop {number}: {health}", *holders]
        text = "\n".join(lines or ["pylibuv: no loop of ours has taken a turn"])
        # Not through sys.stderr, whose write the signal may have interrupted.
        os.write(2, f"{text}\n".encode(sys.getfilesystemencoding(), "backslashreplace"))


def _holders(loop: uv.Loop) -> list[str]:
    try:
        alike = Counter(map(str, keeping_alive(loop)))
    except RuntimeError:
        return []  # it runs in another thread
    lines = [
        f"  kept alive by {holder}" + (f" (× {count:,})" if count > 1 else "")
        for holder, count in alike.most_common(_MOST_HOLDERS)
    ]
    if len(alike) > _MOST_HOLDERS:
        lines.append(f"  and {len(alike) - _MOST_HOLDERS:,} more")
    return lines
