"""These tests use the loops of the asyncio tests, and may be `async def` as those are."""

from aio.conftest import any_loop, new_loop, our_loop, pipe, pytest_pyfunc_call, reported

__all__ = ["any_loop", "new_loop", "our_loop", "pipe", "pytest_pyfunc_call", "reported"]
