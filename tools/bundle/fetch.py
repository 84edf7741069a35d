"""Fills `vendor/libuv/<version>/` with sources that match the lock."""

import os
import shutil
import subprocess
import tarfile
import tempfile
import urllib.error
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath

from .lock import SOURCE_FOLDERS, BundleError, Release, source_digest

ARCHIVES_VARIABLE = "PYLIBUV_LIBUV_ARCHIVES"
_KEPT = (*SOURCE_FOLDERS, "LICENSE", "LICENSE-extra")
_NETWORK_TIMEOUT = 60


class _Unavailable(Exception):
    """One source of an archive failed; the next may work."""


def ensure_sources(release: Release, vendor: Path, cache: Path) -> Path:
    """Return the folder that holds the checked sources of `release`, fetching them if need be."""
    tree = vendor / release.version
    if tree.exists():
        _check(release, tree, tree, "Delete that folder and build again to fetch a clean copy.")
    elif archive := _supplied_archive(release):
        _install(release, archive, tree, archive, f"Replace it with a copy of {release.url}.")
    elif (cached := cache / f"libuv-{release.version}-{release.digest[:16]}.tar.gz").exists():
        _install(release, cached, tree, cached, "Delete that file and build again.")
    else:
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            archive, origin = _download(release, Path(scratch))
            _install(release, archive, tree, origin, _supply_advice(release))
            archive.replace(cached)
    return tree


def _supply_advice(release: Release) -> str:
    return (
        f"Download {release.url} into a folder, set {ARCHIVES_VARIABLE} to that folder, "
        "and build again."
    )


def _supplied_archive(release: Release) -> Path | None:
    folder = os.environ.get(ARCHIVES_VARIABLE)
    if not folder:
        return None
    if not os.path.isdir(folder):
        raise BundleError(
            f"{ARCHIVES_VARIABLE} is {folder!r}, which is not a folder. "
            "Set it to a folder of libuv source archives, or unset it."
        )
    # Debian's own packaging of a release has a similar name, and a revision after the version.
    patterns = (f"*[-_v]{release.version}.tar.gz", f"*_{release.version}.orig.tar.gz")
    return next((path for pattern in patterns for path in sorted(Path(folder).glob(pattern))), None)


def _download(release: Release, scratch: Path) -> tuple[Path, str]:
    failures = []
    for origin, download in (("Debian", _from_debian), (release.url, _from_upstream)):
        try:
            return download(release, scratch), origin
        except _Unavailable as failure:
            failures.append(f"  {origin}: {failure}\n")
    raise BundleError(
        f"The sources of libuv {release.version} could not be fetched.\n"
        f"{''.join(failures)}{_supply_advice(release)}"
    )


def _from_upstream(release: Release, scratch: Path) -> Path:
    archive = scratch / "upstream.tar.gz"
    try:
        with urllib.request.urlopen(release.url, timeout=_NETWORK_TIMEOUT) as response:
            archive.write_bytes(response.read())
    except (OSError, HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()  # it is also the response
        raise _Unavailable(error) from error
    return archive


def _from_debian(release: Release, scratch: Path) -> Path:
    """Ask the machine's own mirror, with private apt state: no root, and no system change."""
    suite = release.debian_suite
    if suite is None:
        raise _Unavailable("the lock names no suite with this release")
    if not shutil.which("apt-get"):
        raise _Unavailable("this machine has no apt-get")
    for folder in ("lists/partial", "cache", "parts"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "sources.list").write_text(f"deb-src {_debian_mirror(scratch)} {suite} main\n")
    # The system's hooks would clean or refresh its own caches.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success", "Post-Invoke-Stats")
    (scratch / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    private = [
        f"--config-file={scratch / 'apt.conf'}",
        f"-oDir::Etc::sourcelist={scratch / 'sources.list'}",
        f"-oDir::Etc::sourceparts={scratch / 'parts'}",
        f"-oDir::State::lists={scratch / 'lists'}",
        f"-oDir::Cache={scratch / 'cache'}",
    ]
    _apt_get(scratch, *private, "update")
    _apt_get(scratch, *private, "source", "--download-only", f"libuv1/{suite}")
    archive = scratch / f"libuv1_{release.version}.orig.tar.gz"
    if not archive.exists():
        raise _Unavailable(f"{suite} no longer has this release")
    return archive


def _debian_mirror(scratch: Path) -> str:
    targets = _apt_get(scratch, "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    for mirror in targets.split():
        if mirror.rstrip("/").endswith("/debian"):
            return mirror
    raise _Unavailable("apt uses no Debian mirror")


def _apt_get(folder: Path, *arguments: str) -> str:
    try:
        result = subprocess.run(
            ["apt-get", *arguments],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=3 * _NETWORK_TIMEOUT,
        )
    except subprocess.TimeoutExpired as error:
        raise _Unavailable("the mirror did not answer in time") from error
    if result.returncode:
        raise _Unavailable(" ".join(result.stderr.split()))
    return result.stdout


def _install(release: Release, archive: Path, tree: Path, origin: object, advice: str) -> None:
    """Unpack `archive` as `tree`, which appears whole and checked or not at all."""
    with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
        unpacked = Path(scratch, release.version)
        try:
            unpack(archive, unpacked)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise BundleError(
                f"The copy of libuv {release.version} from {origin} is not a readable archive.\n"
                f"{advice}"
            ) from error
        _check(release, unpacked, origin, advice)
        unpacked.rename(tree)


def unpack(archive: Path, tree: Path) -> None:
    """Write the archive's sources and licences, as plain files, under `tree`."""
    with tarfile.open(archive) as tar:
        for member in tar:
            parts = PurePosixPath(member.name).parts[1:]
            if member.isfile() and parts and parts[0] in _KEPT and ".." not in parts:
                contents = tar.extractfile(member)
                assert contents is not None
                target = tree.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(contents.read())


def _check(release: Release, tree: Path, origin: object, advice: str) -> None:
    digest = source_digest(tree)
    if digest != release.digest:
        raise BundleError(
            f"The sources of libuv {release.version} from {origin} have the wrong digest.\n"
            f"  locked: {release.digest}\n  found:  {digest}\n{advice}"
        )
