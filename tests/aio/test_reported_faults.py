"""Each script in cases/ is a fault that users of another loop reported."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = sorted(Path(__file__).with_name("cases").glob("*.py"))
each_case = pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)


def check(case, module, **environment):
    done = subprocess.run(
        [sys.executable, case, module], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@each_case
def test_on_our_loop(case, libuv):
    check(case, "pylibuv", PYLIBUV_LIBUV=libuv)


@pytest.mark.live
@each_case
def test_on_asyncio(case):
    check(case, "asyncio")
