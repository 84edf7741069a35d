# A reset is an error in a tick, and a close that says so.
import errno

from pylibuv import node


def on_connection(peer):
    server.close()
    peer.once("data", lambda data: peer.reset_and_destroy())


def on_listening():
    client = node.net.connect(server.address()[1], "127.0.0.1")

    def on_error(error):
        print("error", errno.errorcode[error.errno].removeprefix("WSA"))
        node.set_immediate(lambda: print("immediate"))

    client.write("x")
    client.on("end", lambda: print("never"))
    client.on("error", on_error)
    client.on("close", lambda had_error: print("close", +had_error))


server = node.net.create_server(on_connection)
server.listen(0, "127.0.0.1", on_listening)
