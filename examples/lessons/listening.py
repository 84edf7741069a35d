"""`listening` comes in a tick, so a listener added after `listen` still hears it."""

from pylibuv import node


def on_listening():
    print("listening")
    server.close()


server = node.net.create_server().listen(0, "127.0.0.1")
server.on("listening", on_listening)
print("listen returned")
