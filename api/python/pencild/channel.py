"""HTTP with one service: connections, refusals and retries.

Any request may be sent twice. Operations carry an Idempotency-Key for that, and the other routes
of the API do nothing more when they are repeated.
"""

import contextlib
import http.client
import json
import math
import os
import time
import traceback
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPResponse
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .address import Address
from .attachments import ATTACHED_TYPE, job_with_arrays
from .connection import Connection, Verify, tls_context
from .errors import Document, NotFound, Problem, Unreachable, problem_from

T = TypeVar("T")

ANSWER_SECONDS = 60.0  # for requests that the service answers at once
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.02, 1.0
MOST_IDLE_CONNECTIONS = 8
RECEIVED_BYTES = 1 << 18  # at a time: what a break in the connection can cost
NETWORK_ERRORS = (OSError, http.client.HTTPException)
GATEWAY_STATUSES = (502, 503, 504)


def quote(part: str) -> str:
    """With dots too, since a proxy may resolve ".." against the route."""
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


class Channel:
    def __init__(self, address: Address, verify: Verify, retry_seconds: float) -> None:
        self.address, self.retry_seconds = address, retry_seconds
        # A socket's address does not say whether it has TLS, but a certificate to trust does.
        has_certificate = address.socket_path and not isinstance(verify, bool)
        is_tls = address.url.startswith("https:") or has_certificate
        self._tls = tls_context(verify) if is_tls else None
        self._is_closed = False
        # Says how the service ended, if it is known to have. Retrying is then of no use.
        self.how_it_ended: Callable[[], str | None] = lambda: None
        self._pid = os.getpid()
        self._idle: list[Connection] = []

    def _credentials(self) -> dict[str, str]:
        token = self.address.token
        return {"Authorization": f"Bearer {token.reveal()}"} if token else {}

    def _take_idle_connection(self) -> Connection | None:
        if self._pid != os.getpid():  # after a fork, two processes would read each other's replies
            self._idle, self._pid = [], os.getpid()
        with contextlib.suppress(IndexError):
            while (connection := self._idle.pop()).has_input():
                connection.close()
            return connection
        return None

    def close(self) -> None:
        self._is_closed = True
        while connection := self._take_idle_connection():
            connection.close()

    @contextlib.contextmanager
    def exchange(
        self,
        method: str,
        path: str,
        *,
        query: Document | None = None,
        headers: dict[str, str] | None = None,
        content: bytes | Iterable[bytes] | None = None,
        timeout: float | None = ANSWER_SECONDS,
    ) -> Iterator[HTTPResponse]:
        """One attempt, up to the head of a reply that is no refusal. Its body must be read whole.

        A connection is never used again after a request that broke off, as by Ctrl-C.
        """
        if self._is_closed:
            raise ValueError(f"the connection to {self.address.url} has been closed")
        connection = self._take_idle_connection() or Connection(self.address, self._tls)
        target = path + _query_string(query)
        try:
            with connection.ask(
                method, target, self._credentials() | (headers or {}), content, timeout
            ) as response:
                is_success = response.status // 100 == 2
                refused = None if is_success else refusal(response.status, response.read())
                if not refused:
                    yield response
                is_reusable = response.isclosed() and (is_success or not content)
        except BaseException:
            connection.close()
            raise
        has_room = len(self._idle) < MOST_IDLE_CONNECTIONS and not self._is_closed
        if is_reusable and connection.sock and has_room:
            self._idle.append(connection)
        else:
            connection.close()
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
            except NETWORK_ERRORS as error:
                # Raised below, without the frames whose variables hold the token.
                cause = str(error) or type(error).__name__
                if "CERTIFICATE_VERIFY_FAILED" in cause:
                    cause += '; to trust its certificate, give verify="cert.pem"'
                failure = Unreachable(f"pencild does not answer at {self.address.url}: {cause}")
            except BaseException as interruption:
                _forget_headers(interruption)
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


def read_document(response: HTTPResponse) -> Document:
    kind = response.headers.get("Content-Type", "")
    if kind == ATTACHED_TYPE:
        return job_with_arrays(_read_bytes(response))
    text = response.read()
    if response.status == 204:
        return {}
    if "json" not in kind:
        raise refusal(response.status, b"")
    document: Document = json.loads(text)
    return document


def receive(response: HTTPResponse, memory: memoryview) -> Iterator[int]:
    """Fills the memory with more of the body, and gives each count of bytes."""
    while memory:
        if not (count := response.readinto(memory[:RECEIVED_BYTES])):
            raise ConnectionError("the download broke off")
        memory = memory[count:]
        yield count


def _read_bytes(response: HTTPResponse) -> NDArray[np.uint8]:
    if response.length is None:  # a proxy sends it in chunks
        return np.frombuffer(bytearray(response.read()), np.uint8)
    body = np.empty(response.length, np.uint8)
    sum(receive(response, body.data))
    return body


def _forget_headers(error: BaseException | None) -> None:
    """They hold the token, which a debugger or a test runner would print with the traceback."""
    while error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__", "") in ("http.client", "ssl", Connection.__module__):
                with contextlib.suppress(RuntimeError):  # it is still running
                    frame.clear()
        error = error.__context__


def _is_passing(problem: Problem) -> bool:
    if problem.code == "foreign_reply":
        return problem.status in GATEWAY_STATUSES
    return problem.status == 503 and problem.code != "shutting_down"


def _query_string(query: Document | None) -> str:
    given = {key: _query_text(value) for key, value in (query or {}).items() if value is not None}
    return f"?{urllib.parse.urlencode(given)}" if given else ""


def _query_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
