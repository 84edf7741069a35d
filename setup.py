"""Declares the compiled parts; `tools/bundle/` builds them."""

import os
import sys
from pathlib import Path

from setuptools import setup

NEWEST_CHECKED_PYTHON = (3, 15)

if sys.version_info[:2] > NEWEST_CHECKED_PYTHON and os.environ.get("PYLIBUV_TRY_PYTHON") != "1":
    sys.exit(
        f"pylibuv has been checked on Python up to {'.'.join(map(str, NEWEST_CHECKED_PYTHON))}, "
        f"and this is {sys.version_info[0]}.{sys.version_info[1]}. It leans on parts of asyncio "
        "and CPython that can change, so it might build and then fail.\n"
        "Use a newer pylibuv, or set PYLIBUV_TRY_PYTHON=1 to try this one."
    )

sys.path.insert(0, str(Path(__file__).resolve().parent))

from tools.bundle.commands import BuildExtensions, SourceDistribution, find_extensions  # noqa: E402

setup(
    ext_modules=find_extensions(),
    cmdclass={"build_ext": BuildExtensions, "sdist": SourceDistribution},
)
