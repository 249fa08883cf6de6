"""The requests of a service that its fields and expressions make too."""

import contextlib
import os
import urllib.parse
import uuid
import weakref
from collections.abc import Iterator
from typing import Any

from . import writes
from .address import Address
from .bodies import body_of
from .channel import Channel, quote, route
from .connection import Verify
from .errors import Document, NotFound, Problem
from .jobs import Job, Submission
from .progress import Progress


class Client:
    def __init__(
        self, address: Address, verify: Verify, progress: Progress, retry_seconds: float
    ) -> None:
        self.url, self.progress = address.url, progress
        self._channel = Channel(address, verify, retry_seconds)
        self._offered: dict[str, bool] = {}
        try:  # so that a wrong address or token shows here, and at once
            self._channel.request("GET", "/v1/dtypes", retry_seconds=0)
        except BaseException:
            self._channel.close()
            raise

    def request(
        self, method: str, path: str, body: Document | None = None, **query: Any
    ) -> Document:
        """Any route that speaks JSON, such as ("DELETE", "/v1/jobs", before="now")."""
        if not path.startswith("/") or path.startswith("//"):  # the token goes to no other host
            raise ValueError(f"path is {path!r}; give a route, such as /v1/cluster")
        method, (path, _, given) = method.upper(), path.partition("?")
        body = None if body is None else body_of(body, self.url)
        try:
            return self._channel.request(
                method,
                path,
                body,
                query=dict(urllib.parse.parse_qsl(given)) | body_of(query, self.url),
                headers={"Idempotency-Key": uuid.uuid4().hex},
                timeout=None,  # it may wait its turn behind jobs
            )
        finally:
            writes.note_operation(self.url, path.removeprefix("/v1/"), body)
            if method == "DELETE" and path.startswith("/v1/fields/"):
                writes.note_write(self.url, urllib.parse.unquote(path.removeprefix("/v1/fields/")))

    def run(
        self, operation: str, /, *, idempotency_key: str | None = None, **keys: Any
    ) -> Document:
        """Runs an operation and gives its result. Ctrl-C cancels it.

        With the same `idempotency_key`, a later call gets this job instead of a new one.
        """
        with self._submission(operation, body_of(keys, self.url), idempotency_key) as submission:
            return submission.run(self.progress)

    def submit(self, operation: str, /, *, idempotency_key: str | None = None, **keys: Any) -> Job:
        """Queues an operation, without waiting for it."""
        with self._submission(operation, body_of(keys, self.url), idempotency_key) as submission:
            return submission.send(self.progress)

    @contextlib.contextmanager
    def _submission(self, operation: str, body: Document, key: str | None) -> Iterator[Submission]:
        try:
            yield Submission(self._channel, operation, body, key)
        finally:  # an operation that failed or was interrupted may have written too
            writes.note_operation(self.url, operation, body)

    def offers(self, operation: str) -> bool:
        """Whether the service has that operation, which may be newer than this package."""
        if operation not in self._offered:
            try:
                self._channel.request("GET", f"/v1/{quote(operation)}", retry_seconds=0)
                self._offered[operation] = False
            except Problem as problem:
                self._offered[operation] = problem.code == "method_not_allowed"  # it takes POST
        return self._offered[operation]

    @contextlib.contextmanager
    def temporary_name(self) -> Iterator[str]:
        """An unused name. A field or a grid that has it at the end is deleted."""
        name = f"tmp_{uuid.uuid4().hex}"
        try:
            yield name
        finally:
            for collection in ("fields", "grids"):
                with contextlib.suppress(NotFound):
                    self.request("DELETE", route(collection, name))


class Lease:
    """A temporary field's name. The field is deleted once nothing refers to this any more."""

    def __init__(self, client: Client) -> None:
        self.name = f"tmp_{uuid.uuid4().hex}"
        weakref.finalize(self, _delete_quietly, client._channel, self.name, os.getpid())


def _delete_quietly(channel: Channel, name: str, owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(Problem, ConnectionError, ValueError):  # or the service is gone
            channel.request("DELETE", route("fields", name), retry_seconds=0)
