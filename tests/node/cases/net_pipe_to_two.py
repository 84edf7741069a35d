# A socket that is piped to two keeps feeding one after the other has closed.
from pylibuv.node import net


def relay(source):
    first, second = (net.connect(sinks.address()[1], "127.0.0.1") for _ in range(2))
    source.pipe(first)
    source.pipe(second)
    first.on("connect", first.destroy).on("close", lambda _: source.write("go"))
    second.on("close", lambda _: (sinks.close(), front.close()))


def start():
    client = net.connect(front.address()[1], "127.0.0.1")
    client.on("data", lambda _: client.end("hello"))


sinks = net.create_server(lambda peer: peer.on("data", lambda data: print(data.decode())))
front = net.create_server(relay)
sinks.listen(0, "127.0.0.1")
front.listen(0, "127.0.0.1", start)
