import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_proxy_carries_both_directions_past_a_half_close():
    data = os.urandom(8 << 20)

    def reverse(server):
        with server.accept()[0] as peer, peer.makefile("rb") as file:
            peer.sendall(file.read()[::-1])

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as threads:
        command = [sys.executable, EXAMPLES / "proxy.py", str(server.getsockname()[1])]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as proxy:
            try:
                address = "127.0.0.1", int(proxy.stdout.readline())
                threads.submit(reverse, server)
                with socket.create_connection(address) as client, client.makefile("rb") as file:
                    client.sendall(data)
                    client.shutdown(socket.SHUT_WR)
                    assert file.read() == data[::-1]
            finally:
                proxy.terminate()
    assert proxy.returncode == 0


def test_only_work_on_the_loop_stops_its_beats():
    output = subprocess.check_output([sys.executable, EXAMPLES / "cpu_work.py"], text=True)
    rows = [[float(figure) for figure in line.split()[-2:]] for line in output.splitlines()[1:]]
    assert [round(took / beat) > 1 for took, beat in rows] == [False, True, True, True]
