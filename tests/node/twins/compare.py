"""Run generated twins in real Node and in pylibuv, and show where they differ.

python tests/node/twins/compare.py --node NODE24 --count 2000
python tests/node/twins/compare.py --node NODE24 --count 200 --record
python tests/node/twins/compare.py --node NODE18 --libuv 1.44 --count 500
"""

import argparse
import contextlib
import difflib
import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from generate import twins

HERE = Path(__file__).resolve().parent
RECORDING = HERE / "node24.json"


def clocked_environment(folder):
    """An environment that preloads clock.c, compiled into `folder`."""
    library = Path(folder, "clock.so")
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, "-shared", "-fPIC", HERE / "clock.c", "-o", library], check=True)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NODE_")}
    environment["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {library}".strip()
    return environment


def run_in_node(node, seed, folder, environment):
    """The lines that the program prints, and last its exit code."""
    program = twins(seed)
    script = Path(folder, "twin.mjs" if program.is_module else "twin.js")
    script.write_text(program.javascript)
    done = subprocess.run(
        [node, script], env=environment, capture_output=True, text=True, timeout=30
    )
    return [*done.stdout.splitlines(), f"code {done.returncode}"]


def run_in_pylibuv(seeds, libuv, environment):
    """The same for each seed, all in one child."""
    command = [sys.executable, __file__, "--serve", "--libuv", libuv]
    done = subprocess.run(
        command, env=environment, input=json.dumps(seeds), stdout=subprocess.PIPE, text=True
    )
    done.check_returncode()
    return json.loads(done.stdout)


def run_here(seed, libuv):
    from pylibuv import node, uv

    program = twins(seed)
    code = 0
    with uv.Loop(libuv) as loop, contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            node.run(
                lambda: exec(program.python, {}),
                loop=loop,
                module_semantics="esm" if program.is_module else "commonjs",
            )
        except SystemExit as ending:
            code = ending.code
        except Exception:
            code = 1
    return [*output.getvalue().splitlines(), f"code {code}"]


def differences(seeds, expected, found):
    """A diff for each program whose output differs."""
    return [
        "\n".join(difflib.unified_diff(theirs, ours, f"Node, seed {seed}", "pylibuv", lineterm=""))
        for seed, theirs, ours in zip(seeds, expected, found, strict=True)
        if theirs != ours
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--node", default="node", help="the Node binary")
    parser.add_argument("--libuv", default="1.50")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--record", action="store_true", help=f"rewrite {RECORDING.name}")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        json.dump([run_here(seed, args.libuv) for seed in json.load(sys.stdin)], sys.stdout)
        return 0

    seeds = list(range(args.first, args.first + args.count))
    if args.libuv.startswith("1.44"):  # Node 18 reports a failed module later than Node 24
        seeds = [seed for seed in seeds if not twins(seed).is_module]
    with tempfile.TemporaryDirectory() as folder:
        environment = clocked_environment(folder)
        expected = [run_in_node(args.node, seed, folder, environment) for seed in seeds]
        found = differences(seeds, expected, run_in_pylibuv(seeds, args.libuv, environment))
    if args.record:
        entries = (
            f'"{seed}": {json.dumps(lines)}' for seed, lines in zip(seeds, expected, strict=True)
        )
        RECORDING.write_text("{\n" + ",\n".join(entries) + "\n}\n")
    print(*found, sep="\n\n")
    print(f"{len(found)} of {len(seeds)} programs differ; {sum(map(len, expected))} lines compared")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
