"""Showing a program's exceptions without our frames."""

import sys
from types import TracebackType


def show_error(error: BaseException) -> None:
    _hide_our_frames(error)
    sys.excepthook(type(error), error, error.__traceback__)


def leave_to_interpreter(error: BaseException) -> None:
    """Call before raising `error` out of the command, so that the process ends as python's would.

    Only the interpreter ends by SIGINT after Ctrl-C, which is how a shell knows to stop too.
    """
    _hide_our_frames(error)
    hook, theirs = sys.excepthook, error.__traceback__

    def show_once(kind: type[BaseException], error: BaseException, _: object) -> None:
        sys.excepthook = hook
        hook(kind, error.with_traceback(theirs), theirs)

    sys.excepthook = show_once


def _hide_our_frames(error: BaseException) -> None:
    if sys.flags.dev_mode:
        return
    seen = set()
    pending: list[BaseException | None] = [error]
    while pending:
        if (each := pending.pop()) is None or id(each) in seen:
            continue
        seen.add(id(each))
        each.__traceback__ = _without_ours(each.__traceback__)
        pending += each.__cause__, each.__context__
        if isinstance(each, BaseExceptionGroup):
            pending += each.exceptions


def _without_ours(traceback: TracebackType | None) -> TracebackType | None:
    theirs = []
    while traceback is not None:
        if not str(traceback.tb_frame.f_globals.get("__name__")).startswith("pylibuv."):
            theirs.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(theirs):
        entry.tb_next, traceback = traceback, entry
    return traceback
