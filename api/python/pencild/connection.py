"""One connection to a service, which carries one request at a time."""

import contextlib
import http.client
import os
import select
import socket
import ssl
import urllib.parse
from collections.abc import Iterable

from .address import Address, FilePath

Verify = bool | FilePath | ssl.SSLContext

CONNECT_SECONDS = 10.0
KEEP_ALIVE_SECONDS = 60
URL_PUNCTUATION = "/?%:@!$&'()*+,;="


class Connection(http.client.HTTPConnection):
    """It follows no redirect, and ignores $http_proxy, which is for the internet and would see
    the token."""

    def __init__(self, address: Address, tls: ssl.SSLContext | None) -> None:
        self.socket_path, self.tls = address.socket_path, tls
        url = urllib.parse.urlsplit("//localhost" if self.socket_path else address.url)
        self.default_port = http.client.HTTPS_PORT if tls else http.client.HTTP_PORT
        self.prefix = url.path  # behind a proxy
        super().__init__(url.hostname or "", url.port or self.default_port)

    def connect(self) -> None:
        if self.socket_path:
            self.sock = socket.socket(socket.AF_UNIX)
            self.sock.settimeout(CONNECT_SECONDS)
            self.sock.connect(self.socket_path)
        else:
            self.sock = socket.create_connection((self.host, self.port), CONNECT_SECONDS)
            _tune(self.sock)
        if self.tls:
            self.sock = self.tls.wrap_socket(self.sock, server_hostname=self.host)

    def has_input(self) -> bool:
        """While it is idle, that means that the other side has closed it."""
        waiting = select.poll()
        waiting.register(self.sock, select.POLLIN)
        return bool(waiting.poll(0))

    def ask(
        self,
        method: str,
        target: str,
        headers: dict[str, str],
        content: bytes | Iterable[bytes] | None,
        timeout: float | None,
    ) -> http.client.HTTPResponse:
        """Up to the head of the reply. Content in pieces needs its Content-Length in `headers`."""
        if not self.sock:
            self.connect()
        self.sock.settimeout(timeout)
        target = urllib.parse.quote(self.prefix + target, URL_PUNCTUATION)
        pieces = () if content is None or isinstance(content, bytes) else content
        # A refusal may come, and the service hang up, before all has been sent.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            self.request(method, target, content if isinstance(content, bytes) else None, headers)
            for piece in pieces:
                if not self.tls and self.has_input():  # over TLS the service cannot reply early
                    break
                self.send(piece)
        response = self.getresponse()
        if response.length is None and not response.chunked and not response.peek(1):
            raise ConnectionError("the reply broke off")  # http.client takes that for its end
        return response


def _tune(connected: socket.socket) -> None:
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A transfer may wait hours for its turn, so only the kernel can tell that a node is gone.
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, KEEP_ALIVE_SECONDS)


def tls_context(verify: Verify) -> ssl.SSLContext:
    if isinstance(verify, ssl.SSLContext):
        return verify
    if verify is not False:
        return ssl.create_default_context(cafile=None if verify is True else os.fspath(verify))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
