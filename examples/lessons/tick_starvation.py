"""Work cut into ticks does not: the loop waits for the whole chain."""

import time

from pylibuv import node


def work(chunk):
    if chunk == 1:
        node.set_timeout(print, 1, "timeout")
    time.sleep(0.005)
    print("chunk", chunk)
    if chunk < 3:
        node.next_tick(work, chunk + 1)


node.set_immediate(work, 1)
