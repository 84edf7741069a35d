"""JavaScript's async functions."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from pylibuv.node._sched import Promise, start_coroutine

_P = ParamSpec("_P")
_T = TypeVar("_T")


def async_function(function: Callable[_P, Coroutine[Any, Any, _T]]) -> Callable[_P, Promise[_T]]:
    """Make an `async def` run at once, up to its first `await`, and return a `Promise`."""
    if not callable(function):
        raise TypeError(f"async_function takes an async def, not {type(function).__name__}")

    @functools.wraps(function)
    def start(*args: _P.args, **kwargs: _P.kwargs) -> "Promise[_T]":
        return start_coroutine(function(*args, **kwargs))

    return start
