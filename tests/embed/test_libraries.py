"""Loading a libuv by its path, alone and beside other copies."""

import ctypes
import os
import re
import shutil

import pytest

from pylibuv import uv
from support import native
from support.child import output_of, run_python

# From 1.48 on, due timers leave the heap before the first one runs. A copy whose inner calls went
# to an older libuv fires a timer that was closed meanwhile.
CLOSED_TIMER_STAYS_QUIET = """
    from pylibuv import uv
    with uv.Loop(libuv=sys.argv[1]) as loop:
        first, second = uv.Timer(loop), uv.Timer(loop)
        first.start(lambda _: (print("first"), first.close(), second.close()), 0)
        second.start(lambda _: print("second"), 0)
        loop.run()
        print(loop.libuv_version)
"""


def imitation(folder, version, body=""):
    """A library that claims to be libuv `version`, and has nothing else but `body`."""
    major, minor, patch = version
    source = folder / "imitation.c"
    source.write_text(
        "#define _GNU_SOURCE\n#include <uv.h>\n"
        f"unsigned int uv_version(void) {{ return {major << 16 | minor << 8 | patch}; }}\n{body}"
    )
    return native.shared_library(source, folder / "imitation.so")


def test_a_path_may_be_relative_and_hold_spaces(tmp_path, monkeypatch):
    shutil.copy(native.bundled_libuv("1.44.2"), tmp_path / "my libuv.so")
    monkeypatch.chdir(tmp_path)
    for name in ("my libuv.so", b"my libuv.so", tmp_path / "my libuv.so"):
        with uv.Loop(libuv=name) as loop:
            assert loop.libuv_version == (1, 44, 2)


@pytest.mark.parametrize("name", ["1.45", "", "/no/such/libuv.so", "/", "a\0b"])
def test_an_unknown_name_lists_the_bundled_versions(name):
    with pytest.raises(ValueError, match=r"neither a bundled version \(1.50.0, 1.44.2\) nor"):
        uv.Loop(libuv=name)


def test_a_file_that_is_no_library():
    with pytest.raises(OSError, match=f"cannot load libuv: .*{re.escape(__file__)}"):
        uv.Loop(libuv=__file__)


def test_a_library_that_is_not_libuv(tmp_path):
    (tmp_path / "other.c").write_text("int other;\n")
    path = native.shared_library(tmp_path / "other.c", tmp_path / "other.so")
    for _ in range(2):
        with pytest.raises(ValueError, match=f"{path} is not libuv"):
            uv.Loop(libuv=path)


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ((1, 44, 1), "is libuv 1.44.1; pylibuv needs a 1.x from 1.44.2 on"),
        ((2, 0, 0), "is libuv 2.0.0; pylibuv needs a 1.x from 1.44.2 on"),
        ((1, 50, 0), "lacks uv_version_string"),
    ],
)
def test_an_unsupported_libuv(tmp_path, version, message):
    path = imitation(tmp_path, version)
    with pytest.raises(ValueError, match=f"{path} {message}"):
        uv.Loop(libuv=path)


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ((1, 40, 0), "imitation.so is libuv 1.40.0; pylibuv needs"),
        ((1, 50, 0), "cannot find the libuv that made the loop: it is linked into .*imitation.so"),
    ],
)
def test_a_host_with_an_unsupported_libuv(tmp_path, version, message):
    body = """
        static void work_done(uv_async_t* handle) { (void)handle; }
        uv_loop_t loop = {.wq_async = {.loop = &loop, .type = UV_ASYNC, .async_cb = work_done}};
    """
    host = ctypes.CDLL(str(imitation(tmp_path, version, body)))
    with pytest.raises(ValueError, match=message):
        uv.Loop.from_pointer(ctypes.addressof(ctypes.c_char.in_dll(host, "loop")))


def test_a_bundled_libuv_beside_a_global_one(tmp_path):
    older = shutil.copy(native.bundled_libuv("1.44.2"), tmp_path)
    source = "    import ctypes, sys; ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)"
    assert output_of(source + CLOSED_TIMER_STAYS_QUIET, "1.50", older) == ["first", "(1, 50, 0)"]


@pytest.mark.unsanitized
def test_a_foreign_libuv_beside_a_global_one_is_kept_apart_or_refused(tmp_path):
    older, newer = (shutil.copy(native.bundled_libuv(v), tmp_path) for v in ("1.44.2", "1.50.0"))
    source = "    import ctypes, sys; ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)"
    done = run_python(source + CLOSED_TIMER_STAYS_QUIET, newer, older)
    if {"musl", "portable"} & set(os.environ.get("PYLIBUV_TEST_PLATFORMS", "").split()):
        assert re.search("OSError: .* another libuv is global, .* no RTLD_DEEPBIND", done.stderr)
    else:
        assert (done.stdout, done.stderr) == ("first\n(1, 50, 0)\n", "")


@pytest.mark.live
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "neighbour",
    [
        "pass",
        "import ctypes; ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)",
        "import uvloop; uvloop.new_event_loop().close()",
        "import os; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL); import uvloop",
    ],
    ids=["alone", "global libuv", "uvloop", "global uvloop"],
)
def test_a_newer_libuv_by_path(neighbour):
    source = f"    import sys; {neighbour}{CLOSED_TIMER_STAYS_QUIET}"
    lines = output_of(source, native.newer_libuv(), native.system_libuv())
    assert lines == ["first", "(1, 52, 1)"]


@pytest.mark.live
def test_a_newer_libuv_runs_inside_a_running_uvloop():
    source = """
        import asyncio, sys, uvloop
        from pylibuv import uv

        async def main():
            with uv.Loop(libuv=sys.argv[1]) as loop:
                uv.Timer(loop).start(lambda timer: (print("ours"), timer.close()), 1)
                loop.run()
            print(await asyncio.sleep(0.001, "theirs"))

        uvloop.run(main())
    """
    assert output_of(source, native.newer_libuv()) == ["ours", "theirs"]


@pytest.mark.live
def test_under_the_sanitizer_a_second_libuv_is_refused_and_the_global_one_is_not():
    source = """
        import ctypes, sys
        from pylibuv import uv
        ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
        uv.Loop(libuv=sys.argv[1]).close()
        try:
            uv.Loop(libuv=sys.argv[2])
        except OSError as error:
            print(error)
    """
    runtime = native.cc("-print-file-name=libasan.so").strip()
    environment = {**os.environ, "LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}
    (line,) = output_of(source, native.system_libuv(), native.newer_libuv(), env=environment)
    assert "another libuv is global, and AddressSanitizer forbids" in line
