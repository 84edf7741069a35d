"""Translates an extension from Cython to C, once for each state of its sources."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from .lock import BundleError

_OPTIONS = ("-3", "-X", "auto_pickle=False,freethreading_compatible=True")


def ensure_translation(entry: Path, family: str, target: Path) -> None:
    """Make `target` the C translation of `entry`, a `src/pylibuv/<layer>/_name.pyx`.

    If the layer has a folder named `family`, its parts for that kind of system are found there.

    File times decide nothing: pip installs a fresh Cython for every build. With CYTHON_CACHE_DIR
    set, builds in other folders and for other Pythons share their translations through it.
    """
    folders = [entry.parents[2], *filter(Path.is_dir, [entry.with_name(family)])]
    options = [*_OPTIONS, *(f"-I{folder.as_posix()}" for folder in folders)]
    digest = _digest(entry, options)
    stamp = target.with_suffix(".digest")
    if target.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    if cache := os.environ.get("CYTHON_CACHE_DIR"):
        _translate_through(Path(cache, f"{entry.stem}-{digest}.c"), entry, options, target)
    else:
        _translate(entry, options, target)
    stamp.write_text(digest)


def _digest(entry: Path, options: list[str]) -> str:
    layer = entry.parent
    digest = hashlib.sha256(repr((version("Cython"), options)).encode())
    for path in sorted([*layer.rglob("*.pyx"), *layer.parent.rglob("*.pxd")]):
        digest.update(repr((path.as_posix(), path.read_bytes())).encode())
    return digest.hexdigest()


def _translate_through(cached: Path, entry: Path, options: list[str], target: Path) -> None:
    if cached.exists():
        shutil.copyfile(cached, target)
        return
    _translate(entry, options, target)
    cached.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
        os.replace(shutil.copy(target, scratch), cached)


def _translate(entry: Path, options: list[str], target: Path) -> None:
    print(f"translating {entry}", flush=True)
    # A process of its own, so that the extensions are translated side by side.
    command = [sys.executable, "-m", "cython", *options, "-o", target]
    if subprocess.run([*map(str, command), entry]).returncode:
        raise BundleError(f"Cython could not translate {entry}; its errors are above.")
