"""Prints the digest that `vendor/libuv/lock.toml` needs for a libuv source archive."""

import argparse
import tarfile
import tempfile
from pathlib import Path

from .fetch import unpack
from .lock import source_digest

parser = argparse.ArgumentParser(prog="python -m tools.bundle", description=__doc__)
parser.add_argument("archive", type=Path, help="such as libuv-v1.50.0.tar.gz")
archive = parser.parse_args().archive

with tempfile.TemporaryDirectory() as scratch:
    try:
        unpack(archive, Path(scratch))
    except (OSError, EOFError, tarfile.TarError):
        parser.error(f"{archive} is not a readable archive")
    if not Path(scratch, "include/uv.h").exists():
        parser.error(f"{archive} does not hold libuv's sources")
    print(source_digest(Path(scratch)))
