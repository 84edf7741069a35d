"""Each call of `fs` meets each obstacle in a path, and ends as it does in real Node."""

import errno
import itertools
import json
import os

import pytest

from pylibuv import node
from support import native

NAMES = "new folder full file to-file to-folder dangling loop " + "x" * 300
PATHS = [name + rest for name in NAMES.split() for rest in ("", "/", "/a", "/a/b", "/.", "/../c")]
PATHS += ["", "new//a///b", "new/../file/a"]
CALLS = {
    "mkdir -p": ("mkdir(path, {recursive: true})", lambda fs, path: fs.mkdir(path, recursive=True)),
    "write": ("writeFile(path, 'x')", lambda fs, path: fs.write_file(path, "x")),
    "read": ("readFile(path)", lambda fs, path: fs.read_file(path)),
    "rename": ("rename('folder', path)", lambda fs, path: fs.rename("folder", path)),
    **{
        name: (f"{name}(path)", lambda fs, path, name=name: getattr(fs, name)(path))
        for name in ("mkdir", "stat", "lstat", "readdir", "rmdir", "unlink")
    },
}
SCRIPT = """
    const fs = require("fs").promises, results = [];
    (async () => {
      for (const [folder, path] of JSON.parse(process.argv[1])) {
        process.chdir(folder);
        results.push(await fs.CALL.then(() => "ok", (error) => error.code));
      }
      console.log(JSON.stringify(results));
    })();
"""


def obstacles(folder):
    for name in "folder", "full/inner":
        (folder / name).mkdir(parents=True)
    (folder / "file").touch()
    links = {"to-file": "file", "to-folder": "folder", "dangling": "nowhere", "loop": "loop"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    return str(folder)


def our_outcomes(call, cases):
    async def main():
        for folder, path in cases:
            os.chdir(folder)
            ending = call(node.fs.promises, path)
            results.append(await ending.then(lambda _: "ok", lambda e: errno.errorcode[e.errno]))

    results = []
    node.run(main)
    return results


@pytest.mark.live
@pytest.mark.parametrize("name", CALLS)
def test_as_node(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = (obstacles(tmp_path / str(number)) for number in itertools.count())
    ours, theirs = ([(next(folders), path) for path in PATHS] for _ in range(2))
    script = SCRIPT.replace("CALL", CALLS[name][0])
    command = os.environ["PYLIBUV_TEST_NODE"], "-e", script, json.dumps(theirs)
    expected = json.loads(native.run_tool(*command, timeout=60))
    got = our_outcomes(CALLS[name][1], ours)
    assert dict(zip(PATHS, got, strict=True)) == dict(zip(PATHS, expected, strict=True))


def test_a_recursive_mkdir_gives_the_errors_that_node_gave(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = {
        "file": "EEXIST",
        "file/a/b": "ENOTDIR",
        "dangling": "ENOENT",
        "dangling/a": "ENOTDIR",
        "loop": "ELOOP",
        "to-folder/a/b": "ok",
    }
    folder = obstacles(tmp_path / "all")
    got = our_outcomes(CALLS["mkdir -p"][1], [(folder, path) for path in expected])
    assert got == list(expected.values())
