"""Tracing a whole process, however it ends."""

import atexit
import gc
import os
import shlex
import signal
import sys
import traceback
from contextlib import ExitStack, suppress
from typing import NoReturn

from pylibuv.cli._arguments import TraceOptions
from pylibuv.cli._launch import TROUBLE, Listener
from pylibuv.cli._output import STDERR, check_target, deliver, emit
from pylibuv.cli._program import Program
from pylibuv.trace._compare import DELAYS_VARIABLE
from pylibuv.trace._observe import Recorder
from pylibuv.trace._trace import recording

_FATAL_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_LONGEST_HEADING = 200
_exit_at_once = os._exit


class Tracer(Listener):
    def __init__(self, options: TraceOptions) -> None:
        self._options = options
        self._targets = list(map(check_target, options.output or ()))
        self._error: str | None = None
        self._recording = ExitStack()
        self._owes_report = False

    def starting(self, program: Program) -> None:
        self._program = program
        delays = int(os.environ.pop(DELAYS_VARIABLE, 0))
        recorder = Recorder(min(self._options.limit, sys.maxsize), delays)
        self._trace = self._recording.enter_context(recording(recorder, None))
        self._owes_report = True
        atexit.register(self._report)  # before the program's own, so it runs after them
        os._exit = self._report_and_exit
        for number in _FATAL_SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, self._report_and_die)
        os.register_at_fork(after_in_child=self._leave_child_alone)

    def failed(self, error: BaseException) -> None:
        summary = traceback.TracebackException(type(error), error, None, compact=True)
        lines = [line for line in summary.format_exception_only() if not line.startswith(" ")]
        self._error = lines[0].splitlines()[0][:_LONGEST_HEADING]
        # The traceback that follows is the interpreter's output, not the callback's.
        self._recording.close()

    def _leave_child_alone(self) -> None:
        self._owes_report = False
        self._recording.close()
        for number in _FATAL_SIGNALS:
            if signal.getsignal(number) == self._report_and_die:
                signal.signal(number, signal.SIG_DFL)

    def _report_and_exit(self, status: int) -> NoReturn:
        try:
            self._report()
        finally:
            _exit_at_once(status)

    def _report_and_die(self, number: int, frame: object) -> None:
        self._error = signal.Signals(number).name
        signal.signal(number, signal.SIG_DFL)
        try:
            self._report()
        finally:
            signal.raise_signal(number)

    def _report(self) -> None:
        if not self._owes_report:
            return
        self._owes_report = False
        self._recording.close()
        gc.disable()  # it would walk the records of a long trace again and again
        for stream in sys.stdout, sys.stderr, sys.__stdout__:
            with suppress(OSError, ValueError, AttributeError, RuntimeError):
                stream.flush()  # type: ignore[union-attr]
        contents, program = self._trace._contents, self._program
        contents.title = "-c" if program.words[0] == "-c" else shlex.join(program.words)
        contents.title = contents.title[:_LONGEST_HEADING]
        contents.error = self._error
        if program.file in contents.sources and not contents.sources[program.file]:
            contents.sources[program.file] = os.fsdecode(program.source or "")
        if not self._targets and contents.writes:
            emit("" if contents.writes[-1].text.endswith("\n") else "\n")
        try:
            deliver(self._trace, self._targets, self._options.times)
        except OSError as error:
            deliver(self._trace, [], self._options.times)
            emit(f"pylibuv: cannot save the trace, so it was printed: {error}", STDERR)
            _exit_at_once(TROUBLE)
        if "asyncio" in sys.modules and len(contents.callbacks) <= 1 and not contents.error:
            emit(
                "pylibuv: no callback ran on our loop; an asyncio program may need --asyncio",
                STDERR,
            )
