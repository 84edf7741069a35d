"""From an I/O callback, the immediate always comes first."""

from pylibuv import node


def on_stat(error, result):
    node.set_timeout(print, 0, "timeout")
    node.set_immediate(print, "immediate")


node.fs.stat(__file__, on_stat)
