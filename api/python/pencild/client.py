"""The requests of a service that its fields and expressions make too."""

import contextlib
import urllib.parse
import uuid
from collections.abc import Iterator
from typing import Any

from .address import Address
from .bodies import body_of
from .channel import Channel, Verify, quote, route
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
        return self._channel.request(
            method.upper(),
            path.partition("?")[0],
            None if body is None else body_of(body, self.url),
            query=dict(urllib.parse.parse_qsl(path.partition("?")[2])) | body_of(query, self.url),
            headers={"Idempotency-Key": uuid.uuid4().hex},
            timeout=None,  # it may wait its turn behind jobs
        )

    def run(
        self, operation: str, /, *, idempotency_key: str | None = None, **keys: Any
    ) -> Document:
        """Runs an operation and gives its result. Ctrl-C cancels it.

        With the same `idempotency_key`, a later call gets this job instead of a new one.
        """
        submission = Submission(self._channel, operation, body_of(keys, self.url), idempotency_key)
        return submission.run(self.progress)

    def submit(self, operation: str, /, *, idempotency_key: str | None = None, **keys: Any) -> Job:
        """Queues an operation, without waiting for it."""
        submission = Submission(self._channel, operation, body_of(keys, self.url), idempotency_key)
        return submission.send(self.progress)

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
