# A Unix socket binds inside listen(), and a missing one fails ahead of immediates.
import errno
import shutil
import tempfile

from pylibuv import node

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))


def on_listening():
    print("listening")
    server.close(lambda: print("closed"))
    server.close(lambda error: print("second close fails", +bool(error)))


server = node.net.create_server().listen(folder + "/socket", on_listening)
print("bound", +(server.address() == folder + "/socket"))
node.set_immediate(lambda: print("immediate"))
client = node.net.connect(folder + "/missing")
client.on("error", lambda error: print("error", errno.errorcode[error.errno]))
client.on("close", lambda had_error: print("close", +had_error))
