# With allow_half_open a socket can answer after the peer's end.
from pylibuv import node


def on_connection(peer):
    server.close()

    def on_end():
        print("peer end, writable", +peer.writable)
        node.set_timeout(peer.end, 10, "late answer")

    peer.resume().on("end", on_end)


def on_listening():
    client = node.net.connect(server.address()[1], "127.0.0.1")
    client.end("question", lambda error: print("end callback"))
    client.on("finish", lambda: print("finish"))
    client.on("data", lambda data: print("data", data.decode()))
    client.on("end", lambda: print("end"))
    client.on("close", lambda had_error: print("close", +had_error))


server = node.net.create_server(on_connection, allow_half_open=True)
server.listen(0, "127.0.0.1", on_listening)
