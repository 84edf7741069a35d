from pathlib import Path

import pytest

import pylibuv
from support import native

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """`build(name, *flags)` compiles one of `programs/` against libuv 1.50.0, as its own libuv."""
    libraries = tmp_path_factory.mktemp("lib")
    own = libraries / "libpylibuv-uv-1.50.0.so"  # the name by which programs ask for it
    own.symlink_to(native.bundled_libuv("1.50.0"))

    def build(name, *flags):
        target = tmp_path_factory.mktemp("a program") / name
        linking = own, f"-Wl,-rpath,{libraries}", "-Wl,--allow-shlib-undefined", "-pthread"
        source = "-D_GNU_SOURCE", "-I", pylibuv.get_include(), PROGRAMS / f"{name}.c"
        native.cc(*native.STRICT, *source, *flags, *linking, "-o", target)
        return target

    return build


@pytest.fixture(scope="session")
def scenes(build):
    return build("scenes", "-g")
