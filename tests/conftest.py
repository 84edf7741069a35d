import warnings

import pytest

from pylibuv import uv


@pytest.fixture(params=uv.BUNDLED_VERSIONS)
def libuv(request):
    """Each bundled libuv in turn."""
    return request.param


@pytest.fixture
def loop(libuv):
    """A `uv.Loop` on each bundled libuv. Handles that a test leaves open are closed with it."""
    loop = uv.Loop(libuv=libuv)
    yield loop
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        loop.close()
