"""Declares the compiled parts; `tools/bundle/` builds them."""

import sys
from pathlib import Path

from setuptools import setup

sys.path.insert(0, str(Path(__file__).resolve().parent))

from tools.bundle.commands import BuildExtensions, SourceDistribution, find_extensions

setup(
    ext_modules=find_extensions(),
    cmdclass={"build_ext": BuildExtensions, "sdist": SourceDistribution},
)
