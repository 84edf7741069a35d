"""Having the last word: at exit, at `os._exit`, and when the process raises a fatal signal."""

import atexit
import traceback
from collections.abc import Callable

from pylibuv.uv._uv import _before_leaving

_last_words: dict[Callable[[], object], None] = {}


def at_end(speak: Callable[[], object]) -> None:
    """Call `speak` once, the latest first. A forked child inherits the call."""
    _before_leaving(_end)
    _last_words[speak] = None


def not_at_end(speak: Callable[[], object]) -> None:
    _last_words.pop(speak, None)


@atexit.register
def _end(way_out: str = "") -> None:
    while _last_words and not way_out.startswith("exec"):  # that may fail and come back
        try:
            _last_words.popitem()[0]()
        except Exception:
            traceback.print_exc()
