"""Running a program in a Python of its own, for what could take the test process down."""

import subprocess
import sys
import textwrap


def run_python(source, *args, timeout=60, **options):
    """Run `source` with `python -c`, and return the finished process with its output as text."""
    command = [sys.executable, "-c", textwrap.dedent(source), *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def output_of(source, *args, **options):
    """The lines that `source` prints. It must exit with 0 and keep stderr empty."""
    done = run_python(source, *args, **options)
    assert (done.returncode, done.stderr) == (0, ""), done
    return done.stdout.splitlines()
