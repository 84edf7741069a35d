# An abort destroys a socket with an error, and closes a server.
from pylibuv import node


def talk():
    client = node.net.connect(server.address()[1], "127.0.0.1", signal=talking.signal)
    client.on("connect", lambda: (talking.abort(), print("destroyed", +client.destroyed)))
    client.on("error", lambda error: print(type(error).__name__))
    client.on("close", lambda had_error: (print("close", +had_error), serving.abort()))


serving, talking = node.AbortController(), node.AbortController()
server = node.net.create_server(lambda peer: peer.resume())
server.on("close", lambda: print("server closed"))
server.listen(0, "127.0.0.1", talk, signal=serving.signal)
