# A write made while connecting calls back inside the connect event, in its listener's place.
from pylibuv import node


def on_connection(peer):
    server.close()
    peer.resume()


def on_listening():
    client = node.net.connect(server.address()[1], "127.0.0.1")
    client.on("connect", lambda: print("listener before"))
    client.write("a", lambda error: print("first written"))
    client.write("b", lambda error: print("second written"))
    client.on("connect", lambda: print("listener after"))
    client.on("ready", lambda: print("ready"))
    client.end(cb=lambda error: print("ended"))


server = node.net.create_server(on_connection)
server.listen(0, "127.0.0.1", on_listening)
