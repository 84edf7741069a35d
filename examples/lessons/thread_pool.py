"""File calls run on other threads, and their callbacks on the loop's, in poll."""

import threading

from pylibuv import node


def on_read(error, data):
    print("read, on the main thread:", threading.current_thread() is threading.main_thread())


node.fs.read_file(__file__, on_read)
print("read_file returned")
