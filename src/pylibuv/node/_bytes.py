"""What sockets and files take as data."""

from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Data: TypeAlias = "str | ReadableBuffer"


def byte_view(data: Data, encoding: str = "utf-8") -> memoryview:
    """A view that counts in bytes. Only text, and a buffer with gaps in it, is copied."""
    view = memoryview(data.encode(encoding) if isinstance(data, str) else data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
