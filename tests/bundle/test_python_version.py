"""The build refuses a Python that is newer than any that was checked."""

import os
from pathlib import Path

import pytest

from support.child import run_python

pytestmark = pytest.mark.unsanitized

SETUP = Path(__file__).parents[2] / "setup.py"
AS_PYTHON = """
    import runpy, sys, setuptools
    setuptools.setup = lambda **options: print("builds")
    sys.version_info = (3, int(sys.argv[1]), 0)
    runpy.run_path(sys.argv[2])
"""


@pytest.mark.parametrize(
    "minor, trying, builds", [(15, "", True), (16, "", False), (16, "1", True)]
)
def test_a_newer_python_needs_the_variable(minor, trying, builds):
    environment = os.environ | {"PYLIBUV_TRY_PYTHON": trying}
    done = run_python(AS_PYTHON, str(minor), str(SETUP), env=environment, cwd=SETUP.parent)
    assert (done.returncode == 0, done.stdout == "builds\n") == (builds, builds), done.stderr
    assert ("this is 3.16" in done.stderr and "PYLIBUV_TRY_PYTHON=1" in done.stderr) != builds
