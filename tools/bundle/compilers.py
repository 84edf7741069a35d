"""Telling setuptools' compilers apart."""

from typing import Any


def is_msvc(compiler: Any) -> bool:
    return bool(compiler.compiler_type == "msvc")


def identity_of(compiler: Any) -> object:
    """What tells one compiler and its settings from another."""
    if not is_msvc(compiler):
        return compiler.compiler_so, compiler.linker_so
    if not compiler.initialized:
        compiler.initialize()
    return compiler.cc, compiler.compile_options
