"""Every private name of the standard library that the loop leans on.

`RELIED_ON` lists the attributes that it overrides, calls or reads; a test checks them all on each
Python.
"""

import asyncio
import sys
from asyncio import base_events, events, format_helpers
from asyncio.log import logger as logger
from collections.abc import Callable
from typing import Any

_base_events: Any = base_events
_format_helpers: Any = format_helpers

ThreadSafeHandle: type = getattr(events, "_ThreadSafeHandle", asyncio.Handle)
describe_handle = _base_events._format_handle
extract_stack = format_helpers.extract_stack
get_running_loop = events._get_running_loop
set_running_loop = events._set_running_loop


def describe_call(loop: asyncio.AbstractEventLoop, callback: object, args: object) -> str:
    """A callback as asyncio writes it in logs, where arguments show only in debug mode."""
    options = {"debug": loop.get_debug()} if sys.version_info >= (3, 13) else {}
    return str(_format_helpers._format_callback_source(callback, args, **options))


def is_coroutine_function(callback: Callable[..., object]) -> bool:
    """asyncio's own test, which is deprecated under its public name."""
    test = getattr(asyncio.coroutines, "_iscoroutinefunction", None)
    return bool((test or asyncio.iscoroutinefunction)(callback))
