# A new file is a rename and then a change; a watcher's close is a tick.
import shutil
import tempfile

from pylibuv import node

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))


def on_change(kind, name):
    print(kind, name)
    if kind == "change":
        node.set_immediate(lambda: print("immediate"))
        node.Promise.resolve().then(lambda _: print("promise"))
        watcher.close()


watcher = node.fs.watch(folder, on_change)
watcher.on("close", lambda: print("close"))
with open(folder + "/new", "w") as file:
    file.write("x")
