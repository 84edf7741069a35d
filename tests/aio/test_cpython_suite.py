"""The running Python's own asyncio tests, on our loop."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pylibuv import uv

RUNNER = Path(__file__).with_name("cpython_suite.py")


@pytest.mark.live
@pytest.mark.unsanitized
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "libuv, only", [(uv.BUNDLED_VERSIONS[0], ""), (uv.BUNDLED_VERSIONS[1], "EventLoopTests")]
)
def test_every_test_passes(libuv, only):
    """On the older libuv, only those of descriptors and connections."""
    if sys.version_info >= (3, 14) and importlib.util.find_spec("test.test_asyncio") is None:
        pytest.skip("conda-forge's Python does not ship its tests")
    done = subprocess.run(
        [sys.executable, RUNNER, "pylibuv", "-t", "60", "-k", only],
        env=os.environ | {"PYLIBUV_LIBUV": libuv},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
