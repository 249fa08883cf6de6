"""HTTP with one service: connections, refusals and retries.

Any request may be sent twice. Operations carry an Idempotency-Key for that, and the other routes
of the API do nothing more when they are repeated.
"""

import contextlib
import functools
import json
import math
import os
import socket
import ssl
import time
import traceback
import urllib.parse
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import httpx
import numpy as np
from numpy.typing import NDArray

from .address import Address, FilePath
from .attachments import ATTACHED_TYPE, job_with_arrays
from .errors import Document, NotFound, Problem, Unreachable, problem_from

T = TypeVar("T")
Verify = bool | FilePath | ssl.SSLContext

CONNECT_SECONDS = 10.0
ANSWER_SECONDS = 60.0  # for requests that the service answers at once
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.02, 1.0
MOST_IDLE_LINES = 8
LONG_BODY_BYTES = 1 << 22  # from here on, reading the socket directly is worth a new connection
GATEWAY_STATUSES = (502, 503, 504)


def quote(part: str) -> str:
    """With dots too, since httpx would resolve ".." against the route."""
    return urllib.parse.quote(part).replace(".", "%2E")


def route(collection: str, name: str) -> str:
    if not isinstance(name, str) or not name or "/" in name:
        raise ValueError(f"{name!r} is no name; use letters, digits, '_', '.' and '-'")
    return f"/v1/{collection}/{quote(name)}"


def refusal(status: int, body: bytes) -> Problem:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return problem_from(json.loads(body))
    detail = "the reply is not pencild's; check the address, and any proxy on the way"
    return Problem({"status": status, "code": "foreign_reply", "detail": detail})


class _Line:
    """One connection, used by one request at a time, and never again after one that broke off.

    An exception that arrives inside httpx's pool, as Ctrl-C can, may leave a lock held or a dead
    request at the head of its queue. So no pool is shared, and even closing does not go through it.

    It is a bare transport: httpx's client would add a third to the time of a request, for cookies,
    redirects and $http_proxy, which is for the internet and would see the token.
    """

    def __init__(self, transport: httpx.HTTPTransport) -> None:
        self.transport = transport
        self.sockets: list[socket.socket] = []  # the latest one

    def watch(self, event: str, facts: Document) -> None:
        if event.startswith(("connection.connect_", "connection.start_tls")) and event.endswith(
            ".complete"
        ):
            self.sockets[:] = [facts["return_value"].get_extra_info("socket")]
            _tune(self.sockets[0])

    def close(self) -> None:
        for connected in self.sockets:
            connected.close()


class Channel:
    def __init__(self, address: Address, verify: Verify, retry_seconds: float) -> None:
        self.address, self.retry_seconds = address, retry_seconds
        # A socket's address does not say whether it has TLS, but a certificate to trust does.
        has_certificate = address.socket_path and not isinstance(verify, bool)
        self.is_tls = bool(address.url.startswith("https:") or has_certificate)
        self._tls = _tls_context(verify if self.is_tls else False)
        self._is_closed = False
        # Says how the service ended, if it is known to have. Retrying is then of no use.
        self.how_it_ended: Callable[[], str | None] = lambda: None
        self._pid = os.getpid()
        self._idle: list[_Line] = []
        self._origin = (
            f"http{'s' * self.is_tls}://localhost" if address.socket_path else address.url
        )

    def _new_line(self) -> _Line:
        path = self.address.socket_path
        return _Line(httpx.HTTPTransport(uds=path, verify=self._tls, trust_env=False))

    def _credentials(self) -> dict[str, str]:
        token = self.address.token
        return {"Authorization": f"Bearer {token.reveal()}"} if token else {}

    def _take_idle_line(self) -> _Line | None:
        if self._pid != os.getpid():  # after a fork, two processes would read each other's replies
            self._idle, self._pid = [], os.getpid()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def close(self) -> None:
        self._is_closed = True
        while line := self._take_idle_line():
            line.close()

    @contextlib.contextmanager
    def exchange(
        self,
        method: str,
        path: str,
        *,
        query: Document | None = None,
        headers: dict[str, str] | None = None,
        content: bytes | Iterator[bytes] | None = None,
        timeout: float | None = ANSWER_SECONDS,
        sockets: list[socket.socket] | None = None,
    ) -> Iterator[httpx.Response]:
        """One attempt, up to the head of a reply that is no refusal.

        With `sockets` the request gets a new connection, whose socket is put there.
        """
        if self._is_closed:
            raise ValueError(f"the connection to {self.address.url} has been closed")
        line = (sockets is None and self._take_idle_line()) or self._new_line()
        if sockets is not None:
            line.sockets = sockets
        timeouts = {"connect": CONNECT_SECONDS, "read": timeout, "write": timeout, "pool": timeout}
        try:
            request = httpx.Request(
                method,
                _parsed(self._origin + path + _query_string(query)),
                headers=self._credentials() | (headers or {}),
                content=content,
                extensions={"timeout": timeouts, "trace": line.watch},
            )
            with contextlib.closing(line.transport.handle_request(request)) as response:
                refused = not response.is_success and refusal(response.status_code, response.read())
                if not refused:
                    yield response
        except BaseException:
            line.close()
            raise
        if sockets is None and len(self._idle) < MOST_IDLE_LINES and not self._is_closed:
            self._idle.append(line)
        else:
            line.close()
        if refused:
            raise refused

    def persist(self, attempt: Callable[[], T], seconds: float | None = None) -> T:
        """Repeats `attempt` while the network fails or the service is busy."""
        deadline, pause = math.inf, FIRST_PAUSE_SECONDS
        while True:
            failure: Exception
            try:
                return attempt()
            except Problem as problem:
                if not _is_passing(problem):
                    raise
                failure = problem
            except (httpx.TransportError, ConnectionError, TimeoutError, ssl.SSLError) as error:
                # Raised below, without httpx's frames, whose variables hold the token.
                cause = str(error) or type(error).__name__
                if "CERTIFICATE_VERIFY_FAILED" in cause:
                    cause += '; to trust its certificate, give verify="cert.pem"'
                failure = Unreachable(f"pencild does not answer at {self.address.url}: {cause}")
            except BaseException as interruption:
                _forget_variables_of_httpx(interruption)
                raise
            if ending := self.how_it_ended():
                raise Unreachable(ending)
            patience = self.retry_seconds if seconds is None else seconds
            deadline = min(deadline, time.monotonic() + patience)
            if time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def request(
        self,
        method: str,
        path: str,
        body: Document | None = None,
        *,
        retry_seconds: float | None = None,
        **how: Any,
    ) -> Document:
        """JSON both ways. `how` is for exchange()."""
        content = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        attempts = 0

        def attempt() -> Document:
            nonlocal attempts
            attempts += 1
            try:
                with self.exchange(method, path, content=content, **how) as response:
                    return read_document(response)
            except NotFound:
                if method == "DELETE" and attempts > 1:
                    return {}  # the attempt whose reply was lost has deleted it
                raise

        return self.persist(attempt, retry_seconds)


def read_document(response: httpx.Response) -> Document:
    kind = response.headers.get("Content-Type", "")
    if kind == ATTACHED_TYPE:
        return job_with_arrays(_read_bytes(response))
    text = b"".join(_chunks(response))
    if response.status_code == 204:
        return {}
    if "json" not in kind:
        raise refusal(response.status_code, b"")
    document: Document = json.loads(text)
    return document


def _chunks(response: httpx.Response) -> Iterator[bytes]:
    """No request offers to take a compressed reply, so there is nothing to decode."""
    return iter(cast(httpx.SyncByteStream, response.stream))


def receive_directly(response: httpx.Response, memory: memoryview) -> Iterator[int]:
    """Fills the memory with more of a body of known length, and gives each count of bytes.

    httpx copies each byte four times, which halves the rate. With a chunk it has handed over all
    that it has read, so the rest can come straight from its socket.
    """
    connection = response.extensions["network_stream"].get_extra_info("socket")
    while memory:
        if not (count := connection.recv_into(memory)):
            raise ConnectionError("the download broke off")
        memory = memory[count:]
        yield count


def _read_bytes(response: httpx.Response) -> NDArray[np.uint8]:
    length = response.headers.get("Content-Length")
    if length is None:  # a proxy sends it in chunks
        return np.frombuffer(bytearray().join(_chunks(response)), np.uint8)
    body = np.empty(int(length), np.uint8)
    view, done = body.data, 0
    for chunk in _chunks(response):  # which raises if they end early
        view[done : done + len(chunk)] = chunk
        done += len(chunk)
        if len(view) - done >= LONG_BODY_BYTES:
            done += sum(receive_directly(response, view[done:]))
            break
    return body


def _forget_variables_of_httpx(error: BaseException | None) -> None:
    """Some hold the token, which a debugger or a test runner would print with the traceback."""
    while error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__", "").startswith(("httpx.", "httpcore.", "h11.")):
                with contextlib.suppress(RuntimeError):  # it is still running
                    frame.clear()
        error = error.__context__


def _is_passing(problem: Problem) -> bool:
    if problem.code == "foreign_reply":
        return problem.status in GATEWAY_STATUSES
    return problem.status == 503 and problem.code != "shutting_down"


@functools.lru_cache(maxsize=256)
def _parsed(url: str) -> httpx.URL:
    return httpx.URL(url)


def _query_string(query: Document | None) -> str:
    given = {key: _query_text(value) for key, value in (query or {}).items() if value is not None}
    return f"?{urllib.parse.urlencode(given)}" if given else ""


def _query_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _tune(connected: socket.socket) -> None:
    if connected.family in (socket.AF_INET, socket.AF_INET6):
        # Older httpx leaves Nagle's algorithm on, which holds each body back for 40 ms.
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A transfer may wait hours for its turn, so only the kernel can tell that a node is gone.
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, int(ANSWER_SECONDS))


def _tls_context(verify: Verify) -> ssl.SSLContext:
    if isinstance(verify, ssl.SSLContext):
        return verify
    if verify is not False:
        return ssl.create_default_context(cafile=None if verify is True else os.fspath(verify))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
