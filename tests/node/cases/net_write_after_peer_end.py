# Our side ends a tick after the peer's end; a write from then on is an error.
import errno

from pylibuv import node


def on_connection(peer):
    server.close()
    peer.resume().end()


def on_listening():
    client = node.net.connect(server.address()[1], "127.0.0.1")

    def on_end():
        print("end, write", +client.write("in time"))
        node.Promise.resolve().then(lambda _: client.write("late", show("write")))

    def show(name):
        return lambda error: print(name, errno.errorcode[error.errno])

    client.on("end", on_end)
    client.on("finish", lambda: print("never"))
    client.on("error", show("error"))
    client.on("close", lambda had_error: print("close", +had_error))


server = node.net.create_server(on_connection)
server.listen(0, "127.0.0.1", on_listening)
