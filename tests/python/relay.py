"""A TCP relay on loopback, which counts a client's bytes and breaks its connections on demand."""

import contextlib
import socket
import socketserver
import threading
import urllib.parse


class Relay(socketserver.ThreadingTCPServer):
    """Each number in `cuts["up"]` or `cuts["down"]` lets so many more bytes through in that
    direction, and then ends the connection and calls `on_cut`. `sent` has the client's bytes."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.service_port = urllib.parse.urlsplit(url).port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.cuts, self.on_cut = {"up": [], "down": []}, lambda: None
        self.sent, self.received_bytes = bytearray(), 0
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _address):
        with socket.create_connection(("127.0.0.1", self.service_port)) as service:
            for end in (client, service):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self.carry, args=("down", service, client))
            replies.start()
            self.carry("up", client, service)
            replies.join()

    def carry(self, direction, source, destination):
        cuts = self.cuts[direction]
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if cuts and len(data) > cuts[0]:
                    self.forward(direction, data[: cuts.pop(0)], destination)
                    self.on_cut()
                    break
                if cuts:
                    cuts[0] -= len(data)
                self.forward(direction, data, destination)
        for end in (source, destination):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def forward(self, direction, data, destination):
        if direction == "up":
            self.sent += data
        else:
            self.received_bytes += len(data)
        destination.sendall(data)
