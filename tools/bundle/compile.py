"""Compiles, for POSIX systems, the libraries that are no extensions: each libuv, and `preload`."""

import hashlib
import os
import shlex
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .lock import BundleError, Release

_UNIX_SOURCES = """async core dl fs getaddrinfo getnameinfo loop loop-watcher pipe poll process
    proctitle random-devurandom signal stream tcp thread tty udp"""
# libuv renames these between releases; each release compiles the ones that it has.
_PLATFORM_SOURCES = {
    "linux": """linux linux-core linux-inotify linux-syscalls epoll procfs-exepath
        random-getrandom random-sysctl-linux""",
    "darwin": "darwin darwin-proctitle fsevents kqueue bsd-ifaddrs random-getentropy",
}
_PLATFORM_DEFINES = {
    "linux": ["-D_GNU_SOURCE", "-D_POSIX_C_SOURCE=200112"],
    "darwin": ["-D_DARWIN_UNLIMITED_SELECT=1", "-D_DARWIN_USE_64_BIT_INODE=1"],
}
_COMMON_FLAGS = [
    "-std=gnu11",
    "-O2",
    "-fPIC",
    "-pthread",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",
    "-DNDEBUG",
    "-DBUILDING_UV_SHARED",
    "-D_FILE_OFFSET_BITS=64",
    "-D_LARGEFILE_SOURCE",
    "-Iinclude",
    "-Isrc",
]
# A header here is read before the file of libuv's that has the same name.
_GLUE = Path(__file__).resolve().parent / "glue"
_PRELOAD_FLAGS = [
    *("-std=gnu11", "-O2", "-Wall", "-Wextra", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64"),
    *("-shared", "-fPIC", "-pthread", "-fvisibility=hidden", "-Wl,-Bsymbolic"),
]


def ensure_library(
    release: Release, tree: Path, cache: Path, system: str, flags: Sequence[str] = ()
) -> Path:
    """Return the compiled library, reusing one made from the same sources, compiler and flags."""
    compiler = _compiler()
    compile_flags = [
        *_COMMON_FLAGS,
        *_PLATFORM_DEFINES[system],
        *_from_environment("ARCHFLAGS", "CPPFLAGS", "CFLAGS"),
        *flags,
    ]
    link_flags = [*_link_flags(release, system), *_from_environment("ARCHFLAGS", "LDFLAGS"), *flags]
    sources = _sources(tree, system)
    recipe = (
        release.digest,
        sources,
        compiler,
        _run(tree, *compiler, "--version"),
        _run(tree, *compiler, "-dumpmachine"),
        os.environ.get("MACOSX_DEPLOYMENT_TARGET"),
        compile_flags,
        link_flags,
        [path.read_bytes() for path in sorted(_GLUE.glob("*.h"))],
    )
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    library = cache / f"libuv-{release.version}-{key}.so"
    if library.exists():
        return library

    print(f"compiling libuv {release.version}", flush=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:

        def compile_one(source: str) -> str:
            target = os.path.join(scratch, source.replace("/", "-") + ".o")
            glue = _GLUE / f"{Path(source).stem}.h"
            glue_flags = ["-include", str(glue)] if glue.exists() else []
            _run(tree, *compiler, *compile_flags, *glue_flags, "-c", source, "-o", target)
            return target

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_one, sources))
        linked = Path(scratch, library.name)
        _run(tree, *compiler, *objects, *link_flags, "-o", str(linked))
        linked.replace(library)
    return library


def ensure_preload(
    folder: Path, includes: Sequence[Path], cache: Path, flags: Sequence[str] = ()
) -> Path:
    """Return the library that `--exec` preloads, made from the C files in `folder`."""
    sources = sorted(path.name for path in folder.glob("*.c"))
    command = [
        *_compiler(),
        *_PRELOAD_FLAGS,
        *_from_environment("ARCHFLAGS", "CPPFLAGS", "CFLAGS", "LDFLAGS"),
        *flags,
        *sources,
        "-ldl",
    ]
    recipe = hashlib.sha256(repr((command, _run(folder, *_compiler(), "--version"))).encode())
    headers = {path for place in includes for path in place.rglob("*.h")}
    for path in sorted({*folder.glob("*.c"), *headers}):
        recipe.update(path.read_bytes())
    library = cache / f"preload-{recipe.hexdigest()[:16]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            linked = Path(scratch, library.name)
            places = [f"-I{place.resolve()}" for place in includes]
            _run(folder, *command, *places, "-o", str(linked))
            linked.replace(library)
    return library


def _compiler() -> list[str]:
    return _from_environment("CC") or shlex.split(sysconfig.get_config_var("CC"))[:1]


def _from_environment(*names: str) -> list[str]:
    return [word for name in names for word in shlex.split(os.environ.get(name, ""))]


def _sources(tree: Path, system: str) -> list[str]:
    wanted = {*_UNIX_SOURCES.split(), *_PLATFORM_SOURCES[system].split()}
    paths = [*tree.glob("src/*.c"), *(p for p in tree.glob("src/unix/*.c") if p.stem in wanted)]
    return sorted(path.relative_to(tree).as_posix() for path in paths)


def _link_flags(release: Release, system: str) -> list[str]:
    """Give the copy a name of its own, and bind its inner calls to itself."""
    soname = f"libpylibuv-uv-{release.version}.so"
    if system == "darwin":
        return ["-dynamiclib", f"-Wl,-install_name,@rpath/{soname}"]
    return ["-shared", f"-Wl,-soname,{soname}", "-Wl,-Bsymbolic", "-pthread", "-ldl", "-lrt"]


def _run(folder: Path, *command: str) -> str:
    try:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    except OSError as error:
        raise BundleError(
            f"The C compiler {command[0]!r} could not be run: {error.strerror}. "
            "Install gcc or clang, or name your compiler in CC."
        ) from error
    if result.returncode:
        raise BundleError(f"A library did not compile.\n$ {shlex.join(command)}\n{result.stderr}")
    return result.stdout
