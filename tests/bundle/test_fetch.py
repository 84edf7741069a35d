"""Where libuv's sources come from, and what stops a bad copy."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pylibuv import uv
from tools.bundle.fetch import ARCHIVES_VARIABLE, ensure_sources
from tools.bundle.lock import BundleError, read_lock, source_digest

pytestmark = [
    pytest.mark.unsanitized,
]

ROOT = Path(__file__).parents[2]
TAMPERED = {"src/version.c": "int tampered;\n"}


@pytest.fixture
def vendor(tmp_path):
    (tmp_path / "vendor").mkdir()
    return tmp_path / "vendor"


@pytest.fixture
def cache(tmp_path):
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


@pytest.fixture
def archives(tmp_path, monkeypatch):
    folder = tmp_path / "my [archives]"
    folder.mkdir()
    monkeypatch.setenv(ARCHIVES_VARIABLE, str(folder))
    return folder


def files_in(tree):
    return sorted(path.relative_to(tree).as_posix() for path in tree.rglob("*") if path.is_file())


def refusal(*args):
    with pytest.raises(BundleError) as caught:
        ensure_sources(*args)
    return str(caught.value)


def test_the_lock_and_the_binding_name_the_same_releases():
    locked = tuple(release.version for release in read_lock(ROOT / "vendor/libuv"))
    assert locked == uv.BUNDLED_VERSIONS


def test_upstream_archive_gives_the_sources_and_the_licence(release, vendor, cache, upstream):
    tree = ensure_sources(release, vendor, cache)
    assert tree == vendor / "1.99.1"
    assert files_in(tree) == ["LICENSE", "include/uv.h", "src/version.c"]
    assert upstream.requests == ["/libuv-v1.99.1.tar.gz"]


def test_sources_are_downloaded_once_per_user(release, vendor, cache, upstream):
    ensure_sources(release, vendor, cache)
    shutil.rmtree(ensure_sources(release, vendor, cache))
    assert source_digest(ensure_sources(release, vendor, cache)) == release.digest
    assert len(upstream.requests) == 1


@pytest.mark.parametrize(
    "name",
    ["libuv-v1.99.1.tar.gz", "libuv-1.99.1.tar.gz", "v1.99.1.tar.gz"]
    + ["libuv1_1.99.1.orig.tar.gz"],
)
def test_archive_folder_needs_no_download(release, vendor, cache, upstream, archives, pack, name):
    pack(archives / name, top="any-name")
    pack(archives / "libuv-v11.99.1.tar.gz", TAMPERED)
    assert source_digest(ensure_sources(release, vendor, cache)) == release.digest
    assert upstream.requests == []


def test_release_missing_from_the_folder_is_downloaded(release, vendor, cache, upstream, archives):
    ensure_sources(release, vendor, cache)
    assert len(upstream.requests) == 1


def test_archive_folder_that_does_not_exist(release, vendor, cache, archives):
    archives.rmdir()
    assert f"{ARCHIVES_VARIABLE} is {str(archives)!r}" in refusal(release, vendor, cache)


@pytest.mark.parametrize("changes", [TAMPERED, {"src/added.c": ""}, {"include/uv.h": ""}])
def test_wrong_digest_leaves_nothing_behind(release, vendor, cache, upstream, pack, changes):
    pack(upstream.archive, changes)
    message = refusal(release, vendor, cache)
    assert f"from {upstream.url} have the wrong digest" in message
    assert f"locked: {release.digest}" in message
    assert ARCHIVES_VARIABLE in message
    assert os.listdir(vendor) == os.listdir(cache) == []


def test_wrong_digest_in_the_archive_folder(release, vendor, cache, archives, pack):
    archive = pack(archives / "libuv-v1.99.1.tar.gz", TAMPERED)
    message = refusal(release, vendor, cache)
    assert f"from {archive} have the wrong digest" in message
    assert f"Replace it with a copy of {release.url}" in message


def test_edited_sources_are_refused_and_kept(release, vendor, cache):
    edited = ensure_sources(release, vendor, cache) / "src/version.c"
    edited.write_text("my experiment")
    assert "Delete that folder" in refusal(release, vendor, cache)
    assert edited.read_text() == "my experiment"


@pytest.mark.parametrize("kept", [0, 20, 150])
def test_truncated_download(release, vendor, cache, upstream, kept):
    upstream.archive.write_bytes(upstream.archive.read_bytes()[:kept])
    assert "is not a readable archive" in refusal(release, vendor, cache)
    assert os.listdir(vendor) == os.listdir(cache) == []


def test_archive_cannot_write_outside_its_folder(release, vendor, cache, upstream, pack, tmp_path):
    pack(upstream.archive, {"src/../../../escaped": "", "src/../../../../escaped": ""})
    ensure_sources(release, vendor, cache)
    assert list(tmp_path.rglob("escaped")) == []


def test_unreachable_source_says_what_to_do(release, vendor, cache, refusing_url):
    message = refusal(dataclasses.replace(release, url=refusing_url), vendor, cache)
    assert "libuv 1.99.1 could not be fetched" in message
    assert "refused" in message
    assert f"Download {refusing_url} into a folder, set {ARCHIVES_VARIABLE}" in message


def test_upstream_has_lost_the_archive(release, vendor, cache, upstream):
    upstream.archive.unlink()
    assert "404" in refusal(release, vendor, cache)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "this machine has no apt-get"),
        ("echo file:/ubuntu/", "apt uses no Debian mirror"),
        (
            '[ "$1" = indextargets ] && echo file:/debian/ || { echo E: down >&2; exit 100; }',
            "down",
        ),
        ("echo file:/debian/", "trixie no longer has this release"),
    ],
)
def test_upstream_follows_debian(
    release, vendor, cache, upstream, tmp_path, monkeypatch, script, reason
):
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "apt-get").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "apt-get").chmod(0o755)
    release = dataclasses.replace(release, debian_suite="trixie")

    hidden = upstream.archive.rename(tmp_path / "hidden")
    assert reason in refusal(release, vendor, cache)
    hidden.rename(upstream.archive)
    assert source_digest(ensure_sources(release, vendor, cache)) == release.digest


def test_digest_command(release, upstream, tmp_path):
    def digest(archive):
        command = [sys.executable, "-m", "tools.bundle", archive]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert digest(upstream.archive).stdout.strip() == release.digest
    assert "is not a readable archive" in digest(tmp_path / "absent").stderr
