"""Qt hosts the loop. Without a screen: QT_QPA_PLATFORM=offscreen python guest/qt.py"""

import chatter
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from pylibuv.embed.qt import QtAdaptor

app = QApplication([])
with chatter.make_loop() as loop, QtAdaptor(loop):
    QTimer.singleShot(50, lambda: chatter.start(loop, app.quit))
    app.exec()
