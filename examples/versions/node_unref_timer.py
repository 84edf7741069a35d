"""The last immediate leaves an unref'd timer that is due."""

import time

from pylibuv import node


def last_immediate():
    print("immediate")
    node.set_timeout(lambda: print("timeout"), 1).unref()
    time.sleep(0.005)


node.set_immediate(last_immediate)
