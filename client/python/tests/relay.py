"""A TCP relay on loopback, which breaks a connection at a chosen byte."""

import select
import socket
import socketserver
import threading
import time
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.target_port = int(target.rsplit(":", 1)[1])
        self.allowance = {}
        self.cuts = 0
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def cut_once(self, direction, after_bytes):
        self.allowance = {direction: after_bytes}


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", relay.target_port)) as server,
        ):
            routes = {client: ("to server", server), server: ("to client", client)}
            while True:
                for source in select.select(list(routes), [], [])[0]:
                    direction, sink = routes[source]
                    if not (data := source.recv(1 << 16)):
                        return
                    allowance = relay.allowance.get(direction)
                    sink.sendall(data[:allowance])
                    if allowance is None:
                        continue
                    relay.allowance[direction] -= len(data)
                    if len(data) >= allowance:
                        relay.allowance = {}
                        relay.cuts += 1
                        time.sleep(0.5)  # gRPC drops unread messages when a connection breaks.
                        return
