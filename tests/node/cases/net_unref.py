# Sockets that are unref'd let the program end, and their timeouts hold nothing.
from pylibuv import node


def on_connection(peer):
    server.close()
    peer.unref().set_timeout(60000)
    peer.on("close", lambda had_error: print("never"))
    print("connection")


def on_listening():
    client = node.net.connect(server.address()[1], "127.0.0.1")
    client.unref().resume()
    node.process.on("exit", lambda code: print("exit, destroyed", +client.destroyed))


server = node.net.create_server(on_connection)
server.listen(0, "127.0.0.1", on_listening)
