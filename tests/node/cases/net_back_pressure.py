# A write that the kernel cannot take returns false, and drain comes ahead of its callback.
import os
import shutil
import tempfile

from pylibuv import node

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))
place = "//./pipe/" + os.path.basename(folder) if os.name == "nt" else folder


def on_connection(peer):
    server.close()
    sizes = []

    def start_reading():
        print("peer starts to read")
        peer.on("data", lambda data: sizes.append(len(data)))

    node.set_timeout(start_reading, 20)
    peer.on("end", lambda: print("received", sum(sizes)))


def on_listening():
    client = node.net.connect(server.address())

    def on_connect():
        print("small", +client.write("x"))
        print("big", +client.write(bytes(32 << 20), lambda error: print("written")))
        print("queued", client.writable_length)

    def on_drain():
        print("drain", client.writable_length)
        client.end()

    client.on("connect", on_connect).on("drain", on_drain)


server = node.net.create_server(on_connection)
server.listen(place + "/socket", on_listening)
