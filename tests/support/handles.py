"""A test closes each handle that it opens, or hands it to `owned`."""

import runpy
import weakref

_owned = weakref.WeakSet()  # a loop holds its open handles, and a closed one is free to go


def owned(handle):
    """Returns `handle`, which the `loop` fixture will close if the test ends with it open."""
    _owned.add(handle)
    return handle


def close_owned(loop):
    for handle in list(_owned):
        if handle.loop is loop and not handle.closed:
            handle.close()


def run_scenario(script):
    """Runs one of `examples/versions/`, closes what it leaves to the exit, and returns its loop."""
    left = runpy.run_path(str(script))
    left["loop"].walk(lambda handle: handle.close())
    left["loop"].close()
    for end in {"read_end", "write_end"} & left.keys():
        left[end].close()
    return left["loop"]
