"""Build with `pip install --no-build-isolation .`, where pylibuv and Cython are installed."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import pylibuv

extension = Extension("primes", ["primes.pyx"], include_dirs=[pylibuv.get_include()])
setup(name="primes", ext_modules=cythonize([extension]), py_modules=[])
