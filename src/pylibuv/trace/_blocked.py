"""Saying what blocks a loop, while it still does."""

import atexit
import faulthandler
import itertools
import signal
import sys
import threading
import time
import traceback
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Self

from pylibuv import uv
from pylibuv.trace._loops import AnyLoop, for_loops
from pylibuv.trace._observe import Census, Sentry, acquire_vitals, is_program_file
from pylibuv.trace._terminal import visible

_LONGEST_LIMIT_MS = 86_400_000
# How long the reporting thread gets to take the GIL.
_GRACE_NANOSECONDS = 100_000_000
_CENSUS_SECONDS = 0.01
# Fewer callbacks than this during the census are no chain.
_SHORTEST_CHAIN = 3
_LONGEST_STACK = 40
_OUR_PACKAGES = ("pylibuv.aio", "pylibuv.cli", "pylibuv.node")

_Counts = Counter[tuple[str, str, tuple[str, int] | None]]


class Watchdog:
    """Watches until it is closed, or its loop is. `warn_blocked()` makes one."""

    def __init__(
        self, ms: float, loop: "AnyLoop | None", report: Callable[[str], object] | None
    ) -> None:
        if not 1 <= ms <= _LONGEST_LIMIT_MS:
            raise ValueError(f"ms must be from 1 to {_LONGEST_LIMIT_MS:,}, not {ms!r}")
        if report is not None and not callable(report):
            raise TypeError(f"report must be callable, not {type(report).__name__}")
        self._limit = int(ms * 1e6)
        self._report = report
        self._sentries: set[Sentry] = set()
        self._stop_adding = for_loops(loop, self._add)
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._stop_adding()
        for sentry in self._sentries.copy():
            sentry.dismiss()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _add(self, loop: uv.Loop) -> None:
        vitals = acquire_vitals(loop)
        sentry = Sentry(vitals)
        self._sentries.add(sentry)
        _start(self._watch, sentry, weakref.ref(loop), vitals.release)
        if self._report is None:
            late = self._limit + _GRACE_NANOSECONDS
            notice = f"{_headline(late)}, by a call that holds the GIL\n"
            _start(sentry.back_up, late, notice.encode(), _dump_signal())

    def _watch(
        self, sentry: Sentry, loop: weakref.ref[uv.Loop], release: Callable[[], None]
    ) -> None:
        try:
            while block := sentry.wait(self._limit):
                for text in _examine(sentry, loop(), *block):
                    self._deliver(text)
        finally:
            self._sentries.discard(sentry)
            release()

    def _deliver(self, text: str) -> None:
        try:
            if self._report is None:
                print(text, file=sys.stderr, flush=True)
            else:
                self._report(text)
        except Exception:
            traceback.print_exc()  # and the watch goes on


def warn_blocked(
    ms: float, loop: "AnyLoop | None" = None, *, report: Callable[[str], object] | None = None
) -> Watchdog:
    """Print what is at work whenever a loop has been busy for `ms` without a turn.

    Without a loop, that holds for the running loop and every new one. `report(text)` is called,
    on another thread, in place of printing.
    """
    return Watchdog(ms, loop, report)


def _start(function: Callable[..., object], *args: object) -> None:
    threading.Thread(target=function, args=args, name="pylibuv watchdog", daemon=True).start()


@cache
def _dump_signal() -> int:
    """A signal at which a thread prints its own stack, which needs no GIL."""
    number = signal.SIGRTMAX - 3 if hasattr(signal, "SIGRTMAX") else signal.SIGURG
    faulthandler.register(number, file=2, all_threads=False)
    return number


def _headline(nanoseconds: int) -> str:
    return f"pylibuv: the loop has been blocked for {nanoseconds / 1e6:,.0f} ms"


def _examine(sentry: Sentry, loop: uv.Loop | None, thread: int, nanoseconds: int) -> Iterator[str]:
    headline = _headline(nanoseconds)
    stack = _stack_of(thread)
    if sentry.was_dumped() and not sentry.still_blocked():
        return
    if loop is None or not sentry.still_blocked():
        yield f"{headline}, by a call that ended before it could be seen"
        return
    census = Census(loop)

    def chain_after(seconds: float) -> str | None:
        time.sleep(seconds)
        counts = Counter(census.read())
        is_chain = counts.total() >= _SHORTEST_CHAIN and sentry.still_blocked()
        return _culprits(counts) if is_chain else None

    try:
        chain = chain_after(_CENSUS_SECONDS)
        if chain or not sentry.was_dumped():
            yield "\n".join([f"{headline}, {chain}" if chain else headline, *stack])
        # The links of a chain may each be slow, and the stack must not wait for them.
        while not chain and sentry.still_blocked():
            if chain := chain_after(5 * _CENSUS_SECONDS):
                yield f"pylibuv: the loop is still blocked, {chain}"
    finally:
        census.finish()


def _culprits(counts: _Counts) -> str:
    kinds = sorted({kind for kind, _, _ in counts}, reverse=True)
    names = ", ".join(
        visible(name or "(no handler)") + (f" ({visible(place[0])}:{place[1]})" if place else "")
        for (_, name, place), _ in counts.most_common(3)
    )
    if set(kinds) <= {"tick", "microtask"}:
        return f"starved by a chain of {' and '.join(kind + 's' for kind in kinds)}: {names}"
    return f"by many callbacks in one turn ({', '.join(kinds)}): {names}"


def _stack_of(thread: int) -> list[str]:
    """The thread's stack from the program's first frame on, without our own."""
    frame = sys._current_frames().get(thread)
    if frame is None:
        return []
    places = reversed(list(traceback.walk_stack(frame)))
    inner = itertools.dropwhile(lambda at: not is_program_file(at[0].f_code.co_filename), places)
    theirs = [at for at in inner if at[0].f_globals.get("__package__", "") not in _OUR_PACKAGES]
    text = "".join(traceback.StackSummary.extract(theirs[-_LONGEST_STACK:]).format())
    return [visible(line) for line in text.splitlines()]
