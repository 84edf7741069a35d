"""The comments in `_internals` name a test for each use, and a rename must not orphan one."""

import re

import pytest

from support.native import ROOT

pytestmark = pytest.mark.unsanitized

TEST = re.compile(r"(\w+/test_\w+\.py)(?:::(\w+))?")
FILES = sorted(path for path in (ROOT / "src/pylibuv/_internals").iterdir() if path.is_file())


def exists(file, name):
    path = ROOT / "tests" / file
    return path.exists() and (not name or f"def {name}(" in path.read_text("utf-8"))


def test_the_tests_that_are_named_exist():
    named = [test for path in FILES for test in TEST.findall(path.read_text("utf-8"))]
    assert named and [test for test in named if not exists(*test)] == []
