"""Running a loop inside Qt's event loop. Needs PySide6."""

from PySide6.QtCore import QCoreApplication, QSocketNotifier, Qt, QTimer

from pylibuv import uv
from pylibuv.embed._capi import Guest

__all__ = ["QtAdaptor"]


class QtAdaptor:
    """Runs `loop` from this thread's Qt event loop, until either this or the loop is closed."""

    def __init__(self, loop: uv.Loop) -> None:
        if QCoreApplication.instance() is None:
            raise RuntimeError("make the QApplication before the QtAdaptor")
        self._guest = Guest(loop, self._stop_waiting)
        self._notifier = QSocketNotifier(self._guest.backend_fd, QSocketNotifier.Type.Read)
        self._notifier.activated.connect(self._step)
        self._timer = QTimer(singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._step)
        self._timer.start(0)

    def __enter__(self) -> "QtAdaptor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop running the loop, which stays open."""
        self._guest.close()

    def _stop_waiting(self) -> None:
        self._notifier.setEnabled(False)
        self._timer.stop()

    def _step(self) -> None:
        # A callback may open a dialog, whose own event loop must not come back here.
        self._stop_waiting()
        try:
            self._guest.step()
        finally:
            if not self._guest.closed:
                self._notifier.setEnabled(True)
                if (timeout := self._guest.backend_timeout) >= 0:
                    self._timer.start(timeout)
