"""The commands that a build gives to Microsoft's compiler, which cannot be run here."""

from pathlib import Path
from types import SimpleNamespace

import setuptools  # noqa: F401, it supplies distutils

from tools.bundle import windows

OPTIONS = ("/nologo", "/O2", "/MD", "/DLL", "/c", "/Tc", "/Fo", "/OUT:", "/IMPLIB:", "-I", "-D")


def recording_msvc(commands):
    """setuptools' own class for MSVC, as it is once it has found Visual Studio."""
    from distutils.ccompiler import new_compiler

    compiler = new_compiler(compiler="msvc")
    compiler.initialized, compiler.cc, compiler.linker = True, "cl.exe", "link.exe"
    compiler.compile_options = ["/nologo", "/O2", "/MD"]
    compiler._ldflags = {(compiler.SHARED_OBJECT, 0): ["/nologo", "/DLL"]}
    compiler.spawn = compiler.call = lambda command, **_: commands.append(command)
    compiler.force = True
    return compiler


def test_libuv_is_built_with_no_option_of_gccs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "src/timer.c", "src/win/core.c", "src/unix/core.c":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    commands, release = [], SimpleNamespace(version="1.50.0", digest="")
    windows.ensure_dll(release, Path(), Path(), recording_msvc(commands))

    *compiles, link = commands
    sources = [Path(word[3:]) for command in compiles for word in command if word[:3] == "/Tc"]
    assert sorted(sources) == [Path("src/timer.c"), Path("src/win/core.c")]
    assert all("-DBUILDING_UV_SHARED=1" in command for command in compiles)
    assert "ws2_32.lib" in link and link[-1].endswith("libuv-1.50.0.lib")
    words = [word for command in commands for word in command[1:]]
    others = [word for word in words if not word.startswith(OPTIONS)]
    assert [word for word in others if not word.endswith((".obj", ".lib"))] == []


def test_the_extensions_get_no_option_of_gccs():
    compiler = recording_msvc([])
    flags = windows.extension_flags(compiler, ["-O2", "-g0"]) + windows.link_flags(compiler)
    assert flags == ["/std:c11", "/utf-8", "/bigobj"]
