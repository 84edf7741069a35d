"""Running the `pylibuv` command."""

import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
COMMAND = [sys.executable, "-m", "pylibuv"]


def run(*words, **options):
    """The finished command, with its output as text."""
    options.setdefault("input", "")
    return subprocess.run(
        [*COMMAND, *words], capture_output=True, text=True, timeout=100, **options
    )


def start(*words, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *words], text=True, **pipes, **options)


def write(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return path
