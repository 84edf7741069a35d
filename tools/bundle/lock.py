"""The pinned libuv releases, and the digest that identifies their sources."""

import hashlib
import tomllib
from dataclasses import dataclass
from pathlib import Path

SOURCE_FOLDERS = ("include", "src")


class BundleError(Exception):
    """Something could not be fetched, translated or compiled. The message says what to do."""


@dataclass(frozen=True)
class Release:
    version: str
    digest: str
    url: str
    debian_suite: str | None = None


def read_lock(vendor: Path) -> list[Release]:
    """Return the releases pinned in the folder `vendor`, the default one first."""
    lock = tomllib.loads((vendor / "lock.toml").read_text(encoding="utf-8"))
    return [Release(**entry) for entry in lock["release"]]


def source_digest(tree: Path) -> str:
    """Digest the names and contents of the files that get compiled, however they were packed."""
    names = sorted(
        path.relative_to(tree).as_posix()
        for folder in SOURCE_FOLDERS
        for path in (tree / folder).rglob("*")
        if path.is_file()
    )
    listing = "".join(
        f"{hashlib.sha256((tree / name).read_bytes()).hexdigest()}  {name}\n" for name in names
    )
    return hashlib.sha256(listing.encode()).hexdigest()
