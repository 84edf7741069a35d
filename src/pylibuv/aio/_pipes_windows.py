"""The transport of a pipe on Windows.

A pipe cannot be polled there, so this one stands on a thin `uv.Pipe`. libuv calls back in the
middle of its poll, and each such call is passed on to the loop's next turn.
"""

import asyncio
import contextlib
import contextvars
import errno
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from pylibuv import uv
from pylibuv._internals import stdlib as _stdlib
from pylibuv.aio import _core


class PipeTransport(asyncio.Transport):
    """Reads, writes or both. It closes `handle`, and also `file` if there is one."""

    _handle: uv.Pipe | None = None

    def __init__(
        self,
        loop: Any,
        handle: uv.Pipe,
        protocol: Any,
        waiter: "asyncio.Future[None] | None",
        context: contextvars.Context,
        *,
        file: Any = None,
        reads: bool = True,
        writes: bool = True,
    ) -> None:
        super().__init__({"pipe": file or handle})
        self._loop, self._protocol, self._context, self._file = loop, protocol, context, file
        self._reads, self._writes = reads, writes
        self._low_water, self._high_water = _core.write_limits(None, None)
        self._paused = self._protocol_paused = self._closing = self._is_lost = False
        self._unread = bytearray()
        self._is_at_end = False
        self._read_error: OSError | None = None
        self._unsent = bytearray()  # behind the one write that libuv has
        self._size_in_flight = self._late_writes = 0
        self._call_soon(protocol.connection_made, self)
        self._call_soon(self._begin, waiter)
        self._handle = handle

    def __repr__(self) -> str:
        state = "closed" if self._handle is None else "closing" if self._closing else "open"
        return f"<{type(self).__name__} {state}, bufsize={self.get_write_buffer_size()}>"

    def __del__(self, _warn: Callable[..., None] = warnings.warn) -> None:
        if self._handle is not None:
            _warn(f"unclosed transport {self!r}", ResourceWarning, source=self)
            self._release()

    def get_protocol(self) -> Any:
        return self._protocol

    def set_protocol(self, protocol: asyncio.BaseProtocol) -> None:
        self._protocol = protocol

    def _call_soon(self, callback: Callable[..., object], *args: object) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon(callback, *args, context=self._context)

    def _call_in_context(self, method: Callable[[], object]) -> None:
        try:
            self._context.run(int)
        except RuntimeError:  # we are in it already, and a context cannot be entered twice
            method()
        else:
            self._context.run(method)

    def _begin(self, waiter: "asyncio.Future[None] | None") -> None:
        self._deliver()
        if waiter is not None and not waiter.done():
            waiter.set_result(None)

    # Reading

    def is_reading(self) -> bool:
        return self._reads and not (self._paused or self._closing)

    def pause_reading(self) -> None:
        self._paused = True

    def resume_reading(self) -> None:
        if self._paused:
            self._paused = False
            self._call_soon(self._deliver)

    def _on_read(self, handle: uv.Pipe, data: bytes, error: OSError | None) -> None:
        handle.read_stop()  # until the protocol has had this, since it may pause
        self._unread += data
        self._is_at_end, self._read_error = not data, error
        self._call_soon(self._deliver)

    def _deliver(self) -> None:
        if self._handle is None or self._closing:
            return
        if not self._reads:
            return self._listen_for_close()
        if self._unread and not self._paused:
            try:
                self._give_data()
            except Exception as error:
                return self._fail(error, "Fatal error: protocol.data_received() call failed.")
        if not self.is_reading():
            return
        if self._unread:
            self._call_soon(self._deliver)
        elif self._read_error is not None:
            self._fail(self._read_error, "Fatal read error on pipe transport")
        elif self._is_at_end:
            self._call_soon(self._protocol.eof_received)
            self.close()
        else:
            self._read_more(self._handle)

    def _read_more(self, handle: uv.Pipe) -> None:
        try:
            handle.read_start(self._on_read)
        except OSError:  # a failed write has shown libuv that the peer is gone
            self._on_read(handle, b"", None)

    def _give_data(self) -> None:
        if not isinstance(self._protocol, asyncio.BufferedProtocol):
            data, self._unread = bytes(self._unread), bytearray()
            self._protocol.data_received(data)
            return
        with memoryview(self._protocol.get_buffer(len(self._unread))).cast("B") as room:
            size = min(len(room), len(self._unread))
            if not size:
                raise RuntimeError("get_buffer() returned an empty buffer")
            room[:size] = self._unread[:size]
        del self._unread[:size]
        self._protocol.buffer_updated(size)

    def _listen_for_close(self) -> None:
        """A child's stdin is a two-way pipe, so that we can hear when the child closes it."""
        self._unread.clear()
        if self._is_at_end:
            self._lose(
                BrokenPipeError(errno.EPIPE, "Broken pipe") if self._size_in_flight else None
            )
        elif self._handle is not None and self._handle.readable:
            self._read_more(self._handle)

    # Writing

    def write(self, data: Any) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"data argument must be bytes-like, not {type(data).__name__!r}")
        if not self._writes:
            raise NotImplementedError("this is the reading end of a pipe")
        if self._closing:
            self._late_writes += 1
            if self._late_writes >= _stdlib.constants.LOG_THRESHOLD_FOR_CONNLOST_WRITES:
                _stdlib.logger.warning("pipe closed by peer, so the data is dropped")
            return
        self._unsent += bytes(data)
        self._send_next()
        self._control_flow()

    def writelines(self, list_of_data: Iterable[Any]) -> None:
        self.write(b"".join([bytes(memoryview(line)) for line in list_of_data]))

    def _send_next(self) -> None:
        if self._unsent and not self._size_in_flight and self._handle is not None:
            data, self._unsent = self._unsent, bytearray()
            self._size_in_flight = len(data)
            try:
                self._handle.write(data, lambda _, error: self._call_soon(self._was_written, error))
            except OSError as error:
                self._fail(error, "Fatal write error on pipe transport")

    def _was_written(self, error: OSError | None) -> None:
        if self._is_lost:
            return
        if error is not None:
            return self._fail(error, "Fatal write error on pipe transport")
        self._size_in_flight = 0
        self._send_next()
        self._control_flow()
        if self._closing and not self._size_in_flight:
            self._lose(None)

    def get_write_buffer_size(self) -> int:
        return self._size_in_flight + len(self._unsent)

    def get_write_buffer_limits(self) -> tuple[int, int]:
        return self._low_water, self._high_water

    def set_write_buffer_limits(self, high: int | None = None, low: int | None = None) -> None:
        self._low_water, self._high_water = _core.write_limits(high, low)
        self._control_flow()

    def _control_flow(self) -> None:
        mark = self._low_water if self._protocol_paused else self._high_water
        is_full = self.get_write_buffer_size() > mark
        if is_full != self._protocol_paused and not self._is_lost:
            self._protocol_paused = is_full
            name = "pause_writing" if is_full else "resume_writing"
            try:
                self._call_in_context(getattr(self._protocol, name))
            except Exception as error:
                self._report(error, f"protocol.{name}() failed")

    def can_write_eof(self) -> bool:
        return not self._reads

    def write_eof(self) -> None:
        if self._reads:
            raise NotImplementedError("a named pipe cannot be closed in one direction only")
        self.close()

    # Closing

    def is_closing(self) -> bool:
        return self._closing

    def close(self) -> None:
        self._closing = True
        if not self._size_in_flight:
            self._lose(None)

    def abort(self) -> None:
        self._lose(None)

    def _fail(self, error: Exception, message: str) -> None:
        if not isinstance(error, OSError):
            self._report(error, message)
        self._lose(error)

    def _report(self, error: Exception, message: str) -> None:
        self._loop.call_exception_handler(
            {"message": message, "exception": error, "transport": self, "protocol": self._protocol}
        )

    def _lose(self, error: Exception | None) -> None:
        if not self._is_lost:
            self._is_lost = self._closing = True
            self._size_in_flight, self._unsent = 0, bytearray()
            self._call_soon(self._finish, error)

    def _finish(self, error: Exception | None) -> None:
        try:
            self._protocol.connection_lost(error)
        finally:
            self._protocol = None
            self._release()

    def _release(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            with contextlib.suppress(RuntimeError):  # its loop has closed it, or is going to
                handle.close()
        if self._file is not None:
            self._file.close()
