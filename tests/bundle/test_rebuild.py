"""The real `setup.py` on a miniature project, with a compiler that notes what it is given."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.unsanitized


class Project:
    def __init__(self, folder, release):
        self.folder = folder / "a project"
        self.log = folder / "compiled"
        shutil.copytree(ROOT / "tools", self.folder / "tools")
        shutil.copy(ROOT / "setup.py", self.folder)
        self.write("pyproject.toml", '[project]\nname = "pylibuv"\nversion = "0"\n')
        for package in ("", "/uv", "/node"):
            self.write(f"src/pylibuv{package}/__init__.py", "")
        self.write("src/pylibuv/uv/_uv.pyx", 'include "part.pyx"\n')
        self.write("src/pylibuv/uv/part.pyx", "ANSWER = 1\n")
        self.write("src/pylibuv/node/_sched.pyx", "")
        self.lock(release.digest, release.url)
        compiler = folder / "cc"
        compiler.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> "{self.log}"\nexec cc "$@"\n')
        compiler.chmod(0o755)
        self.environment = {
            "CC": str(compiler),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "PYLIBUV_BUILD": "quick",
            "PYTHONPATH": "src",
        }

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def lock(self, digest, url):
        entry = f'version = "1.99.1"\ndigest = "{digest}"\nurl = "{url}"\n'
        self.write("vendor/libuv/lock.toml", f"[[release]]\n{entry}")

    def python(self, *args, **variables):
        environment = os.environ | self.environment | variables
        return subprocess.run(
            [sys.executable, *args],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
        )

    def compiled_by_build(self):
        self.log.write_text("")
        done = self.python("setup.py", "build_ext", "--inplace")
        assert done.returncode == 0, done.stderr
        return sorted(Path(w).name for w in self.log.read_text().splitlines() if w.endswith(".c"))

    def build_error(self, **variables):
        done = self.python("setup.py", "build_ext", "--inplace", **variables)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        return done.stderr

    def answer(self):
        return self.python("-c", "from pylibuv.uv._uv import ANSWER; print(ANSWER)").stdout.strip()


@pytest.fixture
def project(tmp_path, release):
    return Project(tmp_path, release)


@pytest.mark.long
def test_editing_a_pyx_recompiles_its_extension_alone(project):
    assert project.compiled_by_build() == ["pylibuv.node._sched.c", "pylibuv.uv._uv.c", "version.c"]
    assert project.answer() == "1"
    libs = project.folder / "src/pylibuv/uv/libs"
    names = ["LICENSE-1.99.1", "libpylibuv-uv-1.99.1.so", "libuv-1.99.1.so"]
    assert sorted(os.listdir(libs)) == names

    project.write("src/pylibuv/uv/part.pyx", "ANSWER = 2\n")
    assert project.compiled_by_build() == ["pylibuv.uv._uv.c"]
    assert project.answer() == "2"
    assert project.compiled_by_build() == []


def test_wrong_digest_stops_the_build(project, release):
    project.lock("0" * 64, release.url)
    assert "have the wrong digest" in project.build_error()


def test_unreachable_source_stops_the_build(project, release, refusing_url):
    project.lock(release.digest, refusing_url)
    assert "set PYLIBUV_LIBUV_ARCHIVES to that folder" in project.build_error()


def test_missing_compiler_stops_the_build(project):
    assert "Install gcc or clang" in project.build_error(CC="no-such-compiler")


def test_unknown_profile_lists_the_known_ones(project):
    assert "choose from release, quick" in project.build_error(PYLIBUV_BUILD="fast")
