"""Two clients already wait when a server starts to accept."""

import socket

from pylibuv import node
from pylibuv.node import net


def on_connection(peer):
    peers.append(peer)
    print(f"client{len(peers)}")
    peer.destroy()
    if len(peers) == 1:
        node.set_immediate(print, "immediate")
    else:
        server.close()


def connect_both():
    clients.extend(socket.create_connection(server.address()) for _ in range(2))


clients, peers = [], []
server = net.create_server(on_connection)
server.listen(0, "127.0.0.1", connect_both)
