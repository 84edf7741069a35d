"""Users' own async tests on our loop, set up as docs/frameworks.md says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.live

MANUAL = Path(__file__).parents[2] / "docs/frameworks.md"
TEST = """
import asyncio, pytest, pylibuv

@pytest.mark.{mark}
async def test_loop():
    await asyncio.sleep(0.001)
    print("ours:", isinstance(asyncio.get_running_loop(), pylibuv.Loop))
"""


@pytest.mark.parametrize(
    ("heading", "mark", "expected"),
    [
        ("pytest-asyncio", "asyncio", ["False", "True"]),
        ("anyio's pytest plugin", "anyio", ["True"]),
    ],
)
def test_conftest_from_the_manual(tmp_path, heading, mark, expected):
    section = MANUAL.read_text(encoding="utf-8").partition(f"## {heading}\n")[2]
    (tmp_path / "conftest.py").write_text(re.search(r"```py.*?\n(.*?)```", section, re.S)[1])
    (tmp_path / "test_user.py").write_text(TEST.format(mark=mark))
    command = [sys.executable, "-m", "pytest", "-s"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert sorted(re.findall(r"ours: (\w+)", done.stdout)) == expected


def test_virtual_time_from_the_manual(tmp_path):
    page = MANUAL.with_name("virtual-time.md").read_text(encoding="utf-8")
    conftest = re.search(r"`conftest.py`.*?```py.*?\n(.*?)```", page, re.S)[1]
    (tmp_path / "conftest.py").write_text(conftest)
    (tmp_path / "test_user.py").write_text(TEST.format(mark="asyncio").replace("0.001", "3600"))
    command = [sys.executable, "-m", "pytest", "-s"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "ours: True" in done.stdout, done.stdout
