"""The GLib adaptor, with ctypes to run GLib."""

import ctypes

import pytest

from pylibuv import uv
from support import native

pytestmark = pytest.mark.live

SOURCE = """
#include <pylibuv_glib.h>

GSource* add_source(pylibuv_loop* loop) {
    GSource* source = pylibuv_glib_source_new(loop);
    if (source != NULL)
        g_source_attach(source, NULL);
    return source;
}
"""


@pytest.fixture(scope="module")
def glib(tmp_path_factory):
    folder = tmp_path_factory.mktemp("glib")
    (folder / "adaptor.c").write_text(SOURCE)
    flags = native.run_tool("pkg-config", "--cflags", "--libs", "glib-2.0").split()
    library = ctypes.CDLL(native.shared_library(folder / "adaptor.c", folder / "a.so", *flags))
    library.add_source.restype = ctypes.c_void_p
    return library


@pytest.fixture
def source(glib, joined):
    source = ctypes.c_void_p(glib.add_source(joined))
    settle(glib)
    yield source
    glib.g_source_destroy(source)
    glib.g_source_unref(source)


def settle(glib):
    assert not all(glib.g_main_context_iteration(None, False) for _ in range(10)), "GLib spins"


def test_a_timer_that_starts_while_glib_sleeps_fires_and_may_raise(glib, source, loop, unraisable):
    uv.Timer(loop).start(lambda timer: (timer.close(), 1 / 0), 5)
    while not unraisable:
        glib.g_main_context_iteration(None, True)
    settle(glib)
    assert [type(error) for error in unraisable] == [ZeroDivisionError]
    assert not glib.g_source_is_destroyed(source)


def test_a_callback_may_run_a_nested_main_loop(glib, source, loop, unraisable):
    nested = []
    uv.Idle(loop).start(lambda idle: (idle.close(), nested.append(settle(glib))))
    settle(glib)
    assert (len(nested), unraisable) == (1, [])


def test_the_source_goes_with_the_loop(glib, source, loop, unraisable):
    loop.close()
    settle(glib)
    assert (glib.g_source_is_destroyed(source), unraisable) == (1, [])


def test_there_is_no_source_for_a_closed_loop(glib, joined, loop, unraisable):
    loop.close()
    assert glib.add_source(joined) is None
    assert [str(error) for error in unraisable] == ["the loop is closed"]
