import os
import signal
import warnings

import pytest

from pylibuv import uv


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_as_in_a_terminal():
    """A shell's `&` starts us with SIGINT ignored, and our children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=[*uv.BUNDLED_VERSIONS, pytest.param("by-path", marks=pytest.mark.live)])
def libuv(request):
    """Each bundled version in turn, and in a live run the path of a newer libuv."""
    return os.environ["PYLIBUV_TEST_LIBUV"] if request.param == "by-path" else request.param


@pytest.fixture
def loop(libuv):
    """A `uv.Loop` on each libuv. Handles that a test leaves open are closed with it."""
    loop = uv.Loop(libuv=libuv)
    yield loop
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        loop.close()
