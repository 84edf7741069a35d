"""Build with `pip install --no-build-isolation .`, where pylibuv is installed."""

from setuptools import Extension, setup

import pylibuv

setup(
    name="primes",
    ext_modules=[Extension("primes", ["primes.c"], include_dirs=[pylibuv.get_include()])],
    py_modules=[],
)
