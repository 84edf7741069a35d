"""The calls of `fs` as promises, which async functions and asyncio tasks can await."""

from collections import deque
from collections.abc import AsyncGenerator
from typing import Any, overload

from pylibuv import uv
from pylibuv.node._bytes import Data
from pylibuv.node._sched import Promise
from pylibuv.node.fs import _steps
from pylibuv.node.fs._stats import Stats
from pylibuv.node.fs._steps import Operation, Path
from pylibuv.node.fs._watcher import FSWatcher

__all__ = [
    "append_file",
    "lstat",
    "mkdir",
    "read_file",
    "readdir",
    "rename",
    "rmdir",
    "stat",
    "unlink",
    "watch",
    "write_file",
]


def _promise(operation: Operation, *arguments: object) -> Promise[Any]:
    promise, resolve, reject = Promise.with_resolvers()

    def settle(error: Exception | None, result: object) -> None:
        if error is None:
            resolve(result)
        else:
            reject(error)

    try:
        _steps.start(operation, arguments, settle, operation)
    except Exception as error:
        reject(error)
    return promise


@overload
def read_file(path: Path, encoding: None = None) -> Promise[bytes]: ...
@overload
def read_file(path: Path, encoding: str) -> Promise[str]: ...
def read_file(path: Path, encoding: str | None = None) -> Promise[Any]:
    """The file's `bytes`, or its text if there is an `encoding`."""
    return _promise(_steps.read_file, path, encoding)


def write_file(
    path: Path, data: Data, encoding: str = "utf-8", *, mode: int = 0o666, flag: str = "w"
) -> Promise[None]:
    """Replace the file's contents. With the `flag` "wx", the file must be new."""
    return _promise(_steps.write_file, path, data, encoding, mode, flag, True)


def append_file(
    path: Path, data: Data, encoding: str = "utf-8", *, mode: int = 0o666
) -> Promise[None]:
    return write_file(path, data, encoding, mode=mode, flag="a")


def stat(path: Path) -> Promise[Stats]:
    return _promise(_steps.stat, uv.fs_stat, path)


def lstat(path: Path) -> Promise[Stats]:
    """Like `stat`, but of a link itself."""
    return _promise(_steps.stat, uv.fs_lstat, path)


def readdir(path: Path) -> Promise[list[Any]]:
    """The sorted names in a folder."""
    return _promise(_steps.readdir, path)


def mkdir(path: Path, *, mode: int = 0o777, recursive: bool = False) -> Promise[Any]:
    """If `recursive`, make missing parents too, and give the first folder that was made."""
    return _promise(_steps.mkdir, path, mode, recursive)


def rmdir(path: Path) -> Promise[None]:
    return _promise(_steps.request, uv.fs_rmdir, path)


def rename(path: Path, new_path: Path) -> Promise[None]:
    return _promise(_steps.request, uv.fs_rename, path, new_path)


def unlink(path: Path) -> Promise[None]:
    return _promise(_steps.request, uv.fs_unlink, path)


async def watch(path: Path) -> AsyncGenerator[tuple[str, Any], None]:
    """Yield `(event_type, filename)`, from the first step of the iteration until it is left."""
    events: deque[Any] = deque()
    arrival, wake, _ = Promise.with_resolvers()

    def note(event: object) -> None:
        events.append(event)
        wake(None)

    watcher = FSWatcher(path, lambda *change: note(change)).on("error", note)
    try:
        while True:
            await arrival
            while events:
                if isinstance(events[0], OSError):
                    raise events[0]
                yield events.popleft()
            arrival, wake, _ = Promise.with_resolvers()
    finally:
        watcher.close()
