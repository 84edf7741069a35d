"""Every private name of the standard library that the loop leans on.

`RELIED_ON` lists the attributes that it overrides, calls or reads; a test checks them all on each
Python.
"""

import _socket
import asyncio
import sys
from asyncio import base_events, events, format_helpers, selector_events, transports, unix_events
from asyncio import constants as constants
from asyncio import sslproto as _sslproto
from asyncio.log import logger as logger
from asyncio.trsock import TransportSocket as TransportSocket
from collections.abc import Callable
from typing import Any

_base_events: Any = base_events
_format_helpers: Any = format_helpers
sslproto: Any = _sslproto

# Not `socket.socket`, which proxy and test libraries replace with a class of their own.
Socket: Any = next(kind for kind in _socket.socket.__subclasses__() if kind.__module__ == "socket")
FlowControl: Any = vars(transports)["_FlowControlMixin"]
SocketTransport: Any = vars(selector_events)["_SelectorSocketTransport"]
DatagramTransport: Any = vars(selector_events)["_SelectorDatagramTransport"]
WritePipeTransport: Any = vars(unix_events)["_UnixWritePipeTransport"]
SSLTransport: Any = sslproto._SSLProtocolTransport
TRY_NATIVE_SENDFILE = constants._SendfileMode.TRY_NATIVE
# Whether Server._attach and _detach take the transport.
SERVER_KNOWS_TRANSPORTS = hasattr(asyncio.Server, "close_clients")
set_result_unless_cancelled = vars(asyncio.futures)["_set_result_unless_cancelled"]
ThreadSafeHandle: type = getattr(events, "_ThreadSafeHandle", asyncio.Handle)
describe_handle = _base_events._format_handle
extract_stack = format_helpers.extract_stack
get_running_loop = events._get_running_loop
set_running_loop = events._set_running_loop

# What asyncio's loop stores on itself, but for those that the compiled core has.
LOOP_ATTRIBUTES = (
    "_asyncgens",
    "_asyncgens_shutdown_called",
    "_clock_resolution",
    "_coroutine_origin_tracking_enabled",
    "_coroutine_origin_tracking_saved_depth",
    "_default_executor",
    "_exception_handler",
    "_executor_shutdown_called",
    "_internal_fds",
    "_old_agen_hooks",
    "_selector",
    "_signal_handlers",
    "_thread_id",
    "_timer_cancelled_count",
    "_transports",
    "_unix_server_sockets",
    "_watcher",
    "slow_callback_duration",
)

# By the kind of asyncio's object that has them.
RELIED_ON = {
    "loop": """
        _accept_connection _accept_connection2 _add_reader _add_writer _asyncgen_finalizer_hook
        _asyncgen_firstiter_hook _check_callback _check_closed _check_running _check_signal
        _check_thread _child_watcher_callback _close_self_pipe _closed _current_handle _debug
        _ensure_fd_no_transport _handle_signal _make_datagram_transport _make_self_pipe
        _make_socket_transport _make_ssl_transport _make_subprocess_transport
        _make_write_pipe_transport _ready _remove_reader _remove_writer _run_once _scheduled
        _selector _signal_handlers _sock_connect _sock_sendfile_native_impl _start_serving
        _stopping _task_factory _thread_id _transports _write_to_self
    """,
    "timer": """
        _args _callback _cancelled _context _loop _repr _repr_info _run _scheduled
        _source_traceback _when
    """,
    "server": "_attach _detach",
    "socket": "_closed _io_refs",
    "socket transport": """
        _call_connection_lost _force_close _high_water _loop _low_water _make_empty_waiter
        _maybe_pause_protocol _maybe_resume_protocol _protocol_paused _reset_empty_waiter
        _sendfile_compatible _sock _sock_fd _start_tls_compatible
    """,
    "datagram transport": "_conn_lost _loop _protocol _read_ready _sock max_size",
    "TLS protocol": """
        _app_protocol _app_protocol_is_buffer _app_reading_paused _app_transport
        _app_writing_paused _call_eof_received _control_app_writing _control_ssl_reading _do_write
        _fatal_error _incoming _outgoing _outgoing_high_water _process_outgoing _ssl_buffer
        _ssl_buffer_view _ssl_reading_paused _ssl_writing_paused _sslobj _start_shutdown _state
        _write_appdata _write_backlog max_size
    """,
    "TLS session": "_sslobj",
}


def describe_call(loop: asyncio.AbstractEventLoop, callback: object, args: object) -> str:
    """A callback as asyncio writes it in logs, where arguments show only in debug mode."""
    options = {"debug": loop.get_debug()} if sys.version_info >= (3, 13) else {}
    return str(_format_helpers._format_callback_source(callback, args, **options))


def refuse_data(data: object) -> None:
    """Raise this Python's TypeError for writing something other than bytes."""
    SocketTransport.write(None, data)


def is_coroutine_function(callback: Callable[..., object]) -> bool:
    """asyncio's own test, which is deprecated under its public name."""
    test = getattr(asyncio.coroutines, "_iscoroutinefunction", None)
    return bool((test or asyncio.iscoroutinefunction)(callback))
