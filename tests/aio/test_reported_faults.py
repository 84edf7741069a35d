"""Each script is a fault that users of an asyncio loop reported, or that a trial found.

asyncio's own loop passes those in cases/. It fails most of io_cases/ on some Python.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = sorted(Path(__file__).with_name("cases").glob("*.py"))
IO_CASES = sorted(Path(__file__).with_name("io_cases").glob("*.py"))


def check(case, module, **environment):
    command = [sys.executable, "-W", "always::ResourceWarning", case, module]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ResourceWarning" not in done.stderr


@pytest.mark.parametrize("case", CASES + IO_CASES, ids=lambda path: path.stem)
def test_on_our_loop(case, libuv):
    check(case, "pylibuv", PYLIBUV_LIBUV=libuv)


@pytest.mark.live
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_on_asyncio(case):
    check(case, "asyncio")
