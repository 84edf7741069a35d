"""Run it with and without --module-semantics esm."""

from pylibuv import node

node.next_tick(print, "next_tick")
node.Promise.resolve("promise").then(print)
print("sync")
