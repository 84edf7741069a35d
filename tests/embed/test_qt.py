"""The Qt adaptor. Each program has a process of its own, as Qt allows one application."""

import textwrap

import pytest

from support.child import output_of, run_python

pytestmark = pytest.mark.live

PRELUDE = """
from PySide6.QtCore import QCoreApplication, QEventLoop, QTimer
from pylibuv import node, uv
from pylibuv.embed.qt import QtAdaptor
"""


def program(body):
    start = "app = QCoreApplication([]); loop = uv.Loop(); adaptor = QtAdaptor(loop)\n"
    return f"{PRELUDE}{start}{textwrap.dedent(body)}\nloop.close()"


def test_what_a_slot_starts_wakes_qt():
    body = """
        node.attach(loop)
        QTimer.singleShot(10, lambda: node.set_timeout(lambda: (print("timeout"), app.quit())))
        app.exec()
    """
    assert output_of(program(body)) == ["timeout"]


def test_a_callback_may_run_a_dialogs_event_loop():
    body = """
        def open_dialog(timer):
            timer.start(lambda _: (print("timer"), timer.close(), app.quit()), 1)
            wake.send()
            dialog = QEventLoop()
            QTimer.singleShot(20, dialog.quit)
            dialog.exec()
            print("dialog closed")

        wake = uv.Async(loop, uv.Async.close)
        uv.Timer(loop).start(open_dialog, 0)
        app.exec()
    """
    assert output_of(program(body)) == ["dialog closed", "timer"]


def test_an_exception_is_shown_and_the_loop_goes_on():
    body = """
        uv.Timer(loop).start(lambda timer: (timer.close(), 1 / 0), 0)
        uv.Timer(loop).start(lambda timer: (timer.close(), print("later"), app.quit()), 20)
        app.exec()
    """
    done = run_python(program(body))
    assert (done.returncode, done.stdout) == (0, "later\n")
    assert done.stderr.count("ZeroDivisionError") == 1


@pytest.mark.parametrize("closed", ["loop", "adaptor"])
def test_qt_goes_on_quietly_after_closing(closed):
    body = f"""
        timer = uv.Timer(loop)
        timer.start(print, 60_000)
        QTimer.singleShot(5, lambda: (timer.close(), {closed}.close()))
        QTimer.singleShot(30, lambda: (print("quit"), app.quit()))
        app.exec()
    """
    assert output_of(program(body)) == ["quit"]


def test_the_adaptor_needs_no_reference():
    body = """
        import gc
        del adaptor
        gc.collect()
        uv.Timer(loop).start(lambda timer: (timer.close(), print("timer"), app.quit()), 1)
        app.exec()
    """
    assert output_of(program(body)) == ["timer"]


def test_the_application_comes_first():
    done = run_python(f"{PRELUDE}with uv.Loop() as loop: QtAdaptor(loop)")
    assert done.stderr.endswith("RuntimeError: make the QApplication before the QtAdaptor\n")
