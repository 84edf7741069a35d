"""The tests that cannot run on a platform, each with its reason.

A module here has `LEFT_OUT`: for each reason, patterns of test ids, in which `*` matches anything.
A reason begins with whose limit it is. A pattern that ends in `.py` keeps the file from being
imported at all.
"""

import importlib
import os
import re
import sys
from functools import cache


def _platforms():
    """PYLIBUV_TEST_PLATFORMS names those that a test cannot tell, such as "wine" or "qemu"."""
    own = {"win32": ["windows"], "darwin": ["portable", "macos"]}.get(sys.platform, [])
    return own + os.environ.get("PYLIBUV_TEST_PLATFORMS", "").split()


@cache
def _patterns():
    return [
        (re.compile(".*".join(map(re.escape, pattern.split("*")))), reason)
        for platform in _platforms()
        for reason, patterns in importlib.import_module(f"left_out.{platform}").LEFT_OUT.items()
        for pattern in patterns.split()
    ]


def reason_to_leave_out(test_id):
    """`test_id` is pytest's. A pattern with no parameters stands for all of them."""
    name = test_id.removeprefix("tests/")
    for pattern, reason in _patterns():
        if pattern.fullmatch(name) or pattern.fullmatch(name.partition("[")[0]):
            return reason
    return None
