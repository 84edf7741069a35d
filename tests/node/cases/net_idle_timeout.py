# A timeout leaves the socket open, and comes again only after more traffic.
from pylibuv import node


def on_connection(peer):
    server.close()
    peer.pipe(peer)


def on_listening():
    client = node.net.connect(server.address()[1], "127.0.0.1")
    steps = [(1, lambda: client.write("still open")), (2, client.end)]

    def on_timeout():
        count, step = steps.pop(0)
        print("timeout", count)
        step()

    client.on("connect", lambda: client.set_timeout(150, lambda: print("callback, once")))
    client.on("data", lambda data: print("data", data.decode()))
    client.on("timeout", on_timeout)
    client.on("close", lambda had_error: print("close"))


server = node.net.create_server(on_connection)
server.listen(0, "127.0.0.1", on_listening)
