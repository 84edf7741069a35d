"""Puts a Ctrl-C into each call that pylibuv makes, one at a time, and then runs a program.

Usage: interrupt_each_call.py PACKAGE import|run PROGRAM. What is interrupted is the import of
PACKAGE, or a first run of PROGRAM. Each attempt is a forked child, whose exit code is printed.
"""

import _imp
import gc
import importlib
import inspect
import itertools
import os
import subprocess
import sys
import traceback

package, stage, program = sys.argv[1:]
NOT_INTERRUPTED = 100


def is_ours(frame):
    """Compiled code has no frame, so its calls seem to come from the importer or the program."""
    if frame.f_code.co_name == "_call_with_frames_removed":
        return frame.f_locals["f"] is _imp.exec_dynamic
    return frame.f_globals.get("__name__", "").partition(".")[0] in ("pylibuv", "program")


def import_package():
    importlib.import_module(package)


def run_program():
    exec(program, {"__name__": "program"})


def interrupt_in(action, chosen_call):
    """Whether `action` came as far as the call with that number."""
    calls = itertools.count()

    def profile(frame, event, argument):
        # Closing a generator counts as a call, but Python looks for no signal then.
        if event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            if is_ours(frame.f_back) and next(calls) == chosen_call:
                raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        action()
    except BaseException as error:
        # Python 3.11 wraps what `__set_name__` raises.
        if not isinstance(error.__cause__ or error, KeyboardInterrupt):
            raise
    finally:
        sys.setprofile(None)
    return next(calls) > chosen_call


def attempt(chosen_call):
    if not interrupt_in(import_package if stage == "import" else run_program, chosen_call):
        return NOT_INTERRUPTED
    gc.collect()
    run_program()
    gc.collect()
    return 0


def in_child(function, *args):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        os._exit(function(*args))
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def import_standard_modules():
    """Some of them, such as asyncio, cannot themselves be imported again after an interrupt."""
    command = [sys.executable, "-c", f"import sys, {package}; print(*sys.modules)"]
    for name in subprocess.check_output(command, text=True).split():
        if name.partition(".")[0] in sys.stdlib_module_names:
            importlib.import_module(name)


import_standard_modules()
if stage == "run":
    import_package()
gc.freeze()
for call in itertools.count():
    code = in_child(attempt, call)
    if code == NOT_INTERRUPTED:
        break
    print(code, flush=True)
    if code != 0:
        break
