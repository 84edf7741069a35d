# Data and the end wait while a socket is paused, and flow from the tick after resume.
import os
import shutil
import tempfile

from pylibuv import node

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))
place = "//./pipe/" + os.path.basename(folder) if os.name == "nt" else folder


def on_connection(peer):
    server.close()

    def go_on():
        node.next_tick(lambda: print("tick before"))
        peer.resume()
        node.next_tick(lambda: print("tick after"))
        node.Promise.resolve().then(lambda _: print("promise"))

    peer.pause()
    peer.on("data", lambda data: print("data", data.decode()))
    peer.on("resume", lambda: print("resume"))
    peer.on("end", lambda: print("end"))
    node.set_timeout(go_on, 100)


def on_listening():
    client = node.net.connect(server.address())
    client.end("held")


server = node.net.create_server(on_connection)
server.listen(place + "/socket", on_listening)
