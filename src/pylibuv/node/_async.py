"""JavaScript's async functions and async generators."""

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine
from types import AsyncGeneratorType
from typing import Any, ParamSpec, TypeVar, overload

from pylibuv.node._generators import EagerGenerator
from pylibuv.node._sched import Promise, start_coroutine

_P = ParamSpec("_P")
_T = TypeVar("_T")


@overload
def async_function(
    function: Callable[_P, Coroutine[Any, Any, Promise[_T]]],
) -> Callable[_P, Promise[_T]]: ...
@overload
def async_function(
    function: Callable[_P, Coroutine[Any, Any, _T]],
) -> Callable[_P, Promise[_T]]: ...
@overload
def async_function(
    function: Callable[_P, AsyncGenerator[_T, Any]],
) -> Callable[_P, EagerGenerator[_T]]: ...
def async_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make an `async def` run at once, up to its first `await`, and return a `Promise`.

    If it yields, its steps take as many promise jobs as those of an `async function*`.
    """
    if not callable(function):
        raise TypeError(f"async_function takes an async def, not {type(function).__name__}")

    @functools.wraps(function)
    def start(*args: Any, **kwargs: Any) -> Any:
        made = function(*args, **kwargs)
        return EagerGenerator(made) if type(made) is AsyncGeneratorType else start_coroutine(made)

    return start
