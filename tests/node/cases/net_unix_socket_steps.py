# A Unix socket binds inside listen(), and a missing one fails ahead of immediates.
import errno
import os
import shutil
import tempfile

from pylibuv import node

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))
place = "//./pipe/" + os.path.basename(folder) if os.name == "nt" else folder


def on_listening():
    print("listening")
    server.close(lambda: print("closed"))
    server.close(lambda error: print("second close fails", +bool(error)))


server = node.net.create_server().listen(place + "/socket", on_listening)
print("bound", +(server.address() == place + "/socket"))
node.set_immediate(lambda: print("immediate"))
client = node.net.connect(place + "/missing")
client.on("error", lambda error: print("error", errno.errorcode[error.errno].removeprefix("WSA")))
client.on("close", lambda had_error: print("close", +had_error))
