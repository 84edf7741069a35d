"""The manual's table of libuv's functions is complete, and the names in it exist."""

import re
from operator import attrgetter
from pathlib import Path

import pylibuv
from pylibuv import uv

PAGE = (Path(__file__).resolve().parents[2] / "docs/libuv-functions.md").read_text()
ROWS = re.findall(r"^\| (`uv_.*) \| (.*) \|$", PAGE, re.M)


def test_each_function_of_uv_h_has_one_row():
    header = (Path(pylibuv.__file__).parent / "include/uv.h").read_text()
    declared = re.findall(r"^UV_EXTERN\b[^(;]*?\b(uv_\w+)\(", header, re.M)
    listed = [name for functions, _ in ROWS for name in re.findall(r"`(\w+)`", functions)]
    assert len(declared) == len(re.findall(r"^UV_EXTERN\b", header, re.M))
    assert sorted(listed) == sorted(declared)


def test_each_row_gives_a_name_of_ours_or_a_reason():
    assert [text for _, text in ROWS if not re.fullmatch(r"`uv\.[\w.]+`|Left out: .+", text)] == []
    for name in re.findall(r"`uv\.([\w.]+)`", "\n".join(text for _, text in ROWS)):
        assert name.partition(".")[0] in uv.__all__
        attrgetter(name)(uv)
