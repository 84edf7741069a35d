"""A socket's `close` has a phase of its own, after immediates and before timers."""

from pylibuv import node


def on_connection(peer):
    peer.on("close", lambda had_error: print("close"))
    peer.destroy()
    server.close()
    node.set_timeout(print, 0, "timeout")
    node.set_immediate(print, "immediate")
    node.next_tick(print, "next_tick")


def connect():
    node.net.connect(server.address()[1], "127.0.0.1").on("data", print)


server = node.net.create_server(on_connection).listen(0, "127.0.0.1", connect)
