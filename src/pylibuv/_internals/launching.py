"""The private functions of the standard library with which the command starts a program.

They are apart from stdlib.py, since that imports asyncio, which is slow. They were checked on
Python 3.11 to 3.15, and a missing one raises AttributeError. Test: internals/test_stdlib.py.
"""

import runpy

# What the interpreter itself calls for `-m`. The public functions use a temporary `__main__`.
run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def interpreter_flags() -> list[str]:
    """The options that start a Python like this one, as multiprocessing finds them."""
    import subprocess

    return list(subprocess._args_from_interpreter_flags())  # type: ignore[attr-defined]
