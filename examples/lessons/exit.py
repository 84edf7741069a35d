"""The loop ends when nothing that is ref'd is left."""

from pylibuv import node

node.process.on("before_exit", lambda code: print("before_exit"))
node.process.on("exit", lambda code: print("exit"))
node.set_interval(print, 60_000, "never").unref()
node.Promise(lambda resolve, reject: None).then(lambda _: print("never"))
node.set_timeout(print, 5, "the last timer")
