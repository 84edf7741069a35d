"""An asyncio loop for tests, in which waiting takes no time."""

import os

from pylibuv import aio, uv
from pylibuv.uv import VirtualClock

__all__ = ["VirtualClock", "VirtualTimeLoop"]


class VirtualTimeLoop(aio.Loop):
    """A loop whose clock starts at 0, and jumps whenever the loop would only wait for a timer.

    The class is a loop factory. Before each jump it waits `autojump_threshold` real seconds for
    I/O; with `math.inf`, only `advance` moves the clock.
    """

    __slots__ = ("_first_threshold",)

    def __init__(
        self, libuv: str | os.PathLike[str] | None = None, *, autojump_threshold: float = 0
    ) -> None:
        self._first_threshold = autojump_threshold
        super().__init__(libuv)

    def _new_uv_loop(self) -> uv.Loop:
        loop = super()._new_uv_loop()
        try:
            loop.use_virtual_time().autojump_threshold = self._first_threshold
        except BaseException:
            loop.close()
            raise
        return loop

    @property
    def clock(self) -> VirtualClock:
        """The clock, which thin handles and the Node layer on this loop read too."""
        assert self.uv.virtual_clock is not None
        return self.uv.virtual_clock

    def advance(self, seconds: float) -> None:
        """Move the clock forward. The timers that this makes due run in the next turn."""
        self.clock.advance(seconds)
        self._request_turn()
