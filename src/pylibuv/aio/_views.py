"""Stand-ins for the containers inside asyncio's loop, which its own code and monitors look at."""

import asyncio
import selectors
from collections.abc import Iterator, MutableMapping
from typing import Any, NoReturn

from pylibuv.aio import _core


class ReadyView:
    """`loop._ready`."""

    def __init__(self, loop: _core.LoopCore) -> None:
        self._loop = loop

    def __len__(self) -> int:
        return len(self._loop._ready_handles())

    def __iter__(self) -> Iterator[asyncio.Handle]:
        return iter(self._loop._ready_handles())

    def append(self, handle: asyncio.Handle) -> None:
        self._loop.call_soon_threadsafe(_run_unless_cancelled, handle)

    def clear(self) -> None:
        """asyncio calls this as it closes the loop, which drops its callbacks itself."""


def _run_unless_cancelled(handle: asyncio.Handle) -> None:
    if not handle.cancelled():
        handle._run()


class TransportsView(MutableMapping[int, Any]):
    """`loop._transports`: the transport that each descriptor belongs to, held weakly."""

    def __init__(self, loop: _core.LoopCore) -> None:
        self._loop = loop

    def __getitem__(self, fd: int) -> Any:
        transport = _core.transport_at(self._loop, fd)
        if transport is None:
            raise KeyError(fd)
        return transport

    def get(self, fd: int, default: Any = None) -> Any:
        return _core.transport_at(self._loop, fd) or default

    def __setitem__(self, fd: int, transport: Any) -> None:
        _core.set_transport_at(self._loop, fd, transport)

    def __delitem__(self, fd: int) -> None:
        _core.set_transport_at(self._loop, fd, None)

    def __iter__(self) -> Iterator[int]:
        return (fd for fd in range(_core.descriptor_limit(self._loop)) if self.get(fd))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class SelectorView:
    """`loop._selector`."""

    def __init__(self, loop: _core.LoopCore) -> None:
        self._loop = loop

    def get_map(self) -> dict[int, selectors.SelectorKey]:
        return {entry[0]: _key(*entry) for entry in _core.watched_files(self._loop)}

    def get_key(self, file: Any) -> selectors.SelectorKey:
        fd = file if isinstance(file, int) else file.fileno()
        for entry in _core.watched_files(self._loop, fd):
            return _key(*entry)
        raise KeyError(f"{file!r} is not registered")

    def select(self, timeout: float | None = None) -> NoReturn:
        raise RuntimeError("libuv polls for this loop, so its selector cannot be used")

    def close(self) -> None:
        """The loop closes its watchers itself."""


def _key(fd: int, file: Any, reader: object, writer: object) -> selectors.SelectorKey:
    events = (selectors.EVENT_READ if reader else 0) | (selectors.EVENT_WRITE if writer else 0)
    return selectors.SelectorKey(file, fd, events, (reader, writer))
