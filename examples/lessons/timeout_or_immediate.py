"""From the main script, either may come first."""

from pylibuv import node

node.set_timeout(print, 0, "timeout")
node.set_immediate(print, "immediate")
