"""The two halves of a connection: buffering, back-pressure, and the order of their events.

Each `next_tick` here stands where Node's streams have one that a program can notice.
"""

import errno
from collections import deque
from contextvars import copy_context
from typing import Any, NamedTuple, Self

from pylibuv import uv
from pylibuv.node._bytes import Data, byte_view
from pylibuv.node._events import EventEmitter
from pylibuv.node._relay import Callback, relay, require_callable
from pylibuv.node._sched import Timeout, clear_timeout, next_tick


class _Waiter(NamedTuple):
    """The callback of a write."""

    given: Callback
    call: Callback


class Duplex(EventEmitter):
    def __init__(self, handle: uv.Stream, allow_half_open: bool, high_water_mark: int) -> None:
        self.allow_half_open = allow_half_open
        self._handle = handle
        self._context = copy_context()
        self._high_water_mark = high_water_mark
        self._idle_timer: Timeout | None = None
        self._connecting = False
        self._destroyed = False
        self._failure: BaseException | None = None
        self._silent = False  # from the tick after `destroy`, no `data` and no `end`

        self._flowing: bool | None = None  # None until a listener or a call decides
        self._resume_queued = False
        self._reading = False  # or will be, once connected
        self._unread: deque[bytes] | None = None
        self._unread_size = 0
        self._bytes_read = 0
        self._peer_ended = False
        self._end_emitted = False

        self._writing = False  # one batch is with libuv, or waits for the connection
        self._backlog: list[tuple[bytes | memoryview, _Waiter | None]] = []
        self._unsent_size = 0
        self._size_at_last_check = 0
        self._bytes_written = 0
        self._owes_drain = False
        self._report_queued = False
        self._last_report: list[_Waiter] | None = None
        self._ending = False
        self._shutting_down = False
        self._finished = False
        self._on_finish: list[Callback] = []

    def _relay(self, method: Callback, event: str) -> Callback:
        return relay(method, self._context, next(iter(self.listeners(event)), None))

    def _touch(self) -> None:
        if self._idle_timer is not None:
            self._idle_timer.refresh()

    # Reading

    def pause(self) -> Self:
        """Hold `data` events back. Once the buffer is full, the peer has to wait."""
        if self._flowing is not False and not self._destroyed:
            self._flowing = False
            self.emit("pause")
        return self

    def resume(self) -> Self:
        """Let `data` flow again, from the next tick. With no listener it is thrown away."""
        if not self._flowing and not self._destroyed:
            self._flowing = True
            if not self._resume_queued:
                self._resume_queued = True
                next_tick(self._resumed)
        return self

    def is_paused(self) -> bool:
        """Whether reading has been paused."""
        return self._flowing is False

    def _listener_added(self, event: Any) -> None:
        if event == "data":
            if self._handle.active:
                self._start_reading()  # again, so that a tracer learns the listener's name
            if self._flowing is None:
                self.resume()

    def _resumed(self) -> None:
        self._resume_queued = False
        self._refill()
        self.emit("resume")
        self._flow()

    def _flow(self) -> None:
        while self._flowing and self._unread:
            chunk = self._unread.popleft()
            self._unread_size -= len(chunk)
            self._refill()
            if not self._silent:
                self.emit("data", chunk)

    def _refill(self) -> None:
        if self._peer_ended:
            if not self._unread:
                next_tick(self._emit_end)
        elif not self._reading and self._unread_size < (self._high_water_mark or 1):
            self._reading = True
            if not self._connecting:
                self._start_reading()

    def _start_reading(self) -> None:
        if self._failure is None and not self._handle.closed:
            try:
                self._handle.read_start(self._relay(self._on_read, "data"))
            except OSError as error:
                self.destroy(error)

    def _on_read(self, handle: uv.Stream, data: bytes, error: OSError | None) -> None:
        if self._idle_timer is not None:
            self._idle_timer.refresh()
        if data:
            self._bytes_read += len(data)
            if self._flowing and not self._unread:
                self.emit("data", data)
            else:
                self._hold(data)
        elif error is not None:
            self.destroy(error)
        else:
            self._peer_ended = True
            self._flow()
            self._refill()

    def _hold(self, data: bytes) -> None:
        if self._unread is None:
            self._unread = deque()
        self._unread.append(data)
        self._unread_size += len(data)
        if self._unread_size >= self._high_water_mark:
            self._reading = False
            self._handle.read_stop()
        if self._flowing:  # a listener raised while the buffer was being emptied
            next_tick(self._flow)

    def _emit_end(self) -> None:
        if self._end_emitted or self._silent or self._failure is not None:
            return
        self._end_emitted = True
        self.emit("end")
        if self.writable and not self.allow_half_open:
            next_tick(self._end_too)
        elif self._finished:
            self.destroy()

    def _end_too(self) -> None:
        if self.writable:
            self.end()

    # Writing

    def write(self, data: Data, cb: Callback | None = None) -> bool:
        """Send `data`, then call `cb(error)`. False asks the caller to wait for `drain`."""
        chunk = data if type(data) is bytes else byte_view(data)
        waiter = None
        if cb is not None:
            require_callable(cb)
            waiter = _Waiter(cb, relay(cb))
        if self._ending or self._destroyed:
            self._refuse_write(cb)
            return False
        size = len(chunk)
        if self._writing or self._failure is not None:
            self._unsent_size += size
            self._backlog.append((chunk, waiter))
        else:
            self._send(chunk, size, waiter)
        self._bytes_written += size
        if self._unsent_size and self._unsent_size >= self._high_water_mark:
            self._owes_drain = True
            return False
        return self._failure is None

    def end(self, data: "Data | None" = None, cb: Callback | None = None) -> Self:
        """Send `data` if there is any, end our side, and call `cb(error)` before `finish`."""
        if cb is None and callable(data):
            data, cb = None, data
        if cb is not None:
            require_callable(cb)
        if data is not None:
            self.write(data)
        error = self._failure
        if self._finished or self._destroyed:
            error = error or self._write_error()
        if cb is not None and error is not None:
            next_tick(cb, error)
        elif cb is not None:
            self._on_finish.append(relay(cb))
        if error is None:
            self._ending = True
            self._shut_down_if_idle()
        return self

    def _write_error(self) -> OSError:
        if not self._ending:
            return OSError(errno.EPIPE, "the socket was destroyed")
        if self._end_emitted and not self.allow_half_open:
            return OSError(errno.EPIPE, "the socket was ended by the other side")
        return OSError(errno.EPIPE, "write after end")

    def _refuse_write(self, cb: Callback | None) -> None:
        error = self._write_error()
        if cb is not None:
            next_tick(cb, error)
        self.destroy(error)

    def _send(self, data: Any, size: int, waiter: _Waiter | None, in_call: bool = True) -> None:
        """`data` is one buffer or a list. Only outside a call may its end be reported directly."""
        if self._connecting:
            self._send_once_connected(data, size, waiter)
            return
        if self._idle_timer is not None:
            self._idle_timer.refresh()
        try:
            sent = self._handle.try_write(data)
            if sent < size:
                self._send_rest(data, sent, size, waiter)
                return
        except OSError as error:
            self._failure = self._failure or error
            if in_call:
                next_tick(self._write_failed, waiter, error)
            else:
                self._write_failed(waiter, error)
            return
        if not in_call:
            self._written(waiter)
        elif waiter is not None or self._owes_drain:
            self._report_in_tick(waiter)

    def _send_once_connected(self, data: Any, size: int, waiter: _Waiter | None) -> None:
        def on_connect() -> None:
            self.off("close", on_close)
            self._writing = False
            self._unsent_size -= size
            if self._destroyed:  # by an earlier listener
                self._write_failed(waiter, self._write_error())
            else:
                self._send(data, size, waiter, in_call=False)

        def on_close(had_error: bool) -> None:
            error = OSError(errno.ENOTCONN, "the socket closed before it had connected")
            self._on_write(size, waiter, self._handle, error)

        self._writing = True
        self._unsent_size += size
        self.once("connect", on_connect).once("close", on_close)

    def _send_rest(self, data: Any, sent: int, size: int, waiter: _Waiter | None) -> None:
        rest = []
        for chunk in data if isinstance(data, list) else [data]:
            if sent < len(chunk):
                rest.append(memoryview(chunk)[sent:] if sent else chunk)
            sent = max(sent - len(chunk), 0)

        def on_write(handle: uv.Stream, error: OSError | None) -> None:
            if not handle.loop.closed:
                self._on_write(size, waiter, handle, error)

        self._handle.write(rest, self._relay(on_write, "drain"))
        self._writing = True
        self._unsent_size += size
        self._size_at_last_check = size

    def _on_write(
        self, size: int, waiter: _Waiter | None, handle: uv.Stream, error: OSError | None
    ) -> None:
        self._writing = False
        self._unsent_size -= size
        self._size_at_last_check = 0
        if error is None:
            self._touch()
            self._written(waiter)
        else:
            self._write_failed(waiter, error)

    def _written(self, waiter: _Waiter | None) -> None:
        if self._backlog and not self._destroyed:
            self._send_backlog()
        self._report([] if waiter is None else [waiter])

    def _send_backlog(self) -> None:
        backlog, self._backlog = self._backlog, []
        waiters = [waiter for _, waiter in backlog if waiter is not None]

        def call_all(error: OSError | None) -> None:
            for waiter in waiters:
                waiter.call(error)

        size, self._unsent_size = self._unsent_size, 0
        whole = _Waiter(call_all, call_all) if waiters else None
        self._send([chunk for chunk, _ in backlog], size, whole if backlog[1:] else backlog[0][1])

    def _report_in_tick(self, waiter: _Waiter | None) -> None:
        report = self._last_report
        if waiter is None:
            if not self._report_queued:
                next_tick(self._report, [])
        elif report is not None and report[0].given == waiter.given:
            report.append(waiter)  # writes in a row with one callback share a tick
            return
        else:
            self._last_report = [waiter]
            next_tick(self._report_from_tick, self._last_report)
        self._report_queued = True

    def _report_from_tick(self, waiters: list[_Waiter]) -> None:
        self._last_report = None
        self._report(waiters)

    def _report(self, waiters: list[_Waiter]) -> None:
        self._report_queued = False
        if self._owes_drain and not (self._unsent_size or self._ending or self._destroyed):
            self._owes_drain = False
            self.emit("drain")
        for waiter in waiters:
            waiter.call(None)
        if self._destroyed:
            self._fail_backlog()
        self._shut_down_if_idle()

    def _write_failed(self, waiter: _Waiter | None, error: OSError) -> None:
        self._failure = self._failure or error
        if waiter is not None:
            waiter.call(error)
        self._fail_backlog()
        self.destroy(error)

    def _fail_backlog(self) -> None:
        if self._writing:  # its callback comes first
            return
        error = self._failure or OSError(errno.EPIPE, "the socket was destroyed")
        while self._backlog:  # the callbacks may add to it
            backlog, self._backlog = self._backlog, []
            for chunk, waiter in backlog:
                self._unsent_size -= len(chunk)
                if waiter is not None:
                    waiter.call(error)
        self._call_end_callbacks(error)

    def _call_end_callbacks(self, error: BaseException | None) -> None:
        callbacks, self._on_finish = self._on_finish, []
        for callback in callbacks:
            callback(error)

    def _shut_down_if_idle(self) -> None:
        if self._ending and not (self._shutting_down or self._writing or self._backlog):
            self._shutting_down = True
            if self._connecting:
                self.once("connect", self._shut_down)
            else:
                self._shut_down()

    def _shut_down(self) -> None:
        if self._failure is None and not self._handle.closed:
            try:
                self._handle.shutdown(self._relay(self._on_shutdown, "finish"))
            except OSError as error:
                self._on_shutdown(self._handle, error)

    def _on_shutdown(self, handle: uv.Stream, error: OSError | None) -> None:
        # A shutdown only fails when the peer has gone, which the reading half reports.
        if self._failure is None and not handle.closed:
            next_tick(self._finish)

    def _finish(self) -> None:
        self._finished = True
        self._call_end_callbacks(None)
        self.emit("finish")
        if self._end_emitted:
            self.destroy()

    # Both halves

    def destroy(self, error: BaseException | None = None) -> Self:
        """Close at once and drop what is unsent. `error`, if given, is emitted in a tick."""
        if error is not None and not isinstance(error, BaseException):
            raise TypeError(f"the error must be an exception, not {type(error).__name__}")
        if not self._destroyed:
            self._destroy(error, self._handle.close)
        return self

    def _destroy(self, error: BaseException | None, close: Callback) -> None:
        def on_close(handle: uv.Stream) -> None:
            self.emit("close", error is not None)

        if self._handle.closed:  # with its loop, so there is nobody left to tell
            self._destroyed = True
            return
        close(self._relay(on_close, "close"))
        self._destroyed, self._connecting = True, False
        self._failure = self._failure or error
        clear_timeout(self._idle_timer)
        self._idle_timer = None
        if self._backlog or self._on_finish:
            next_tick(self._fail_backlog)
        next_tick(self._fall_silent, error)

    def _fall_silent(self, error: BaseException | None) -> None:
        self._silent = True
        if error is not None:
            self.emit("error", error)

    @property
    def destroyed(self) -> bool:
        """Whether the stream has been destroyed."""
        return self._destroyed

    @property
    def readable(self) -> bool:
        """Whether data may still be read."""
        return not (self._destroyed or self._end_emitted)

    @property
    def writable(self) -> bool:
        """Whether data may still be written."""
        return not (self._destroyed or self._ending) and self._failure is None

    @property
    def writable_length(self) -> int:
        """Bytes of the writes that have not yet completed."""
        return self._unsent_size

    @property
    def bytes_read(self) -> int:
        """How many bytes have been received."""
        return self._bytes_read

    @property
    def bytes_written(self) -> int:
        """Bytes that `write` has taken, sent or not."""
        return self._bytes_written
