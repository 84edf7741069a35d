"""Work cut into immediates lets the loop turn between the pieces."""

import time

from pylibuv import node


def work(chunk):
    if chunk == 1:
        node.set_timeout(print, 1, "timeout")
    time.sleep(0.005)
    print("chunk", chunk)
    if chunk < 3:
        node.set_immediate(work, chunk + 1)


node.set_immediate(work, 1)
