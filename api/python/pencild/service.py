"""A running service: its fields, operations, jobs and files."""

import os
import urllib.parse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import transfers, writes
from .address import FilePath, find_address, split_off_token
from .bodies import body_of
from .channel import quote, read_document, route
from .client import Client
from .connection import Verify
from .errors import Document, warn
from .expression import Expression, Field
from .jobs import Job
from .progress import Progress
from .values import has_masked_values, with_floats

AnyService = TypeVar("AnyService", bound="Service")

RETRY_SECONDS = 15.0


def connect(
    where: FilePath | None = None,
    *,
    token: str | None = None,
    verify: Verify = True,
    progress: Progress = None,
    retry_seconds: float = RETRY_SECONDS,
) -> "Service":
    """Reaches the service of a connection file or a URL; by default $PENCILD_CONNECTION_FILE's.

    A URL is http://HOST:PORT, https://HOST:PORT or unix:PATH, and needs `token`. For TLS, `verify`
    may be a file of certificates to trust. `progress` is True, False, or a function of what is done
    and the total; by default it shows in terminals and notebooks. A request is repeated for
    `retry_seconds` while the network fails or the service is busy.
    """
    where, secret = split_off_token(where, token)
    del token  # from the variables that a traceback may show
    return Service(find_address(where, secret), verify, progress, retry_seconds)


class Service(Client):
    """`service["u"]` is a field, and every operation is a method that returns its result.

    Threads may share one. Leaving a `with` block closes the connections, and the service runs on.
    """

    def __repr__(self) -> str:
        return f"<pencild.{type(self).__name__} at {self.url}>"

    def __enter__(self: AnyService) -> AnyService:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def shutdown(self) -> None:
        """Ends the service once its running job has finished. Its fields are lost."""
        self._channel.request("POST", "/v1/shutdown", retry_seconds=0)

    def dashboard_url(self) -> str:
        """The address that signs in to the dashboard. It has the token in it."""
        if self._channel.address.socket_path:
            raise ValueError("a browser cannot reach a Unix socket; listen on 127.0.0.1:0")
        return f"{self.url}/#token={urllib.parse.quote(self._channel.address.token.reveal(), '')}"

    def cluster(self) -> Document:
        """Ranks, memory, backends, versions and limits."""
        return self._channel.request("GET", "/v1/cluster")

    def decompose(self, **keys: Any) -> Document:
        """The geometry of a grid on any number of ranks."""
        return self._channel.request("POST", "/v1/decompose", body_of(keys, self.url))

    def files(self, path: FilePath = "") -> Document:
        """A folder's `entries`, or a file's `arrays`, under the service's --data-dir."""
        where = f"/v1/files/{quote(os.fspath(path))}".rstrip("/")
        listing = self._channel.request("GET", where)
        while (offset := listing.pop("next", None)) is not None:
            page = self._channel.request("GET", where, query={"offset": offset})
            listing = {**page, "entries": listing["entries"] + page["entries"]}
        return dict(with_floats(listing))

    # Grids and fields.

    def create_grid(self, name: str, /, **settings: Any) -> Document:
        return self.request("PUT", route("grids", name), settings)

    def delete_grid(self, name: str) -> None:
        self.request("DELETE", route("grids", name))

    def create_field(self, name: str, /, **settings: Any) -> Field:
        """A field of zeros on `grid`. One that exists with these settings keeps its values."""
        self.request("PUT", route("fields", name), settings)
        return Field(self, name)

    def upload(self, name: str, array: ArrayLike, **options: Any) -> Field:
        """Creates the field, or replaces its values. `array[i, j, k]` is the point x=i, y=j, z=k.

        The options are `grid`, for a new field; `index_order`; and `replace`, which makes the field
        anew, with the array's size and type.
        """
        if isinstance(array, Expression):
            raise TypeError("these values are on the ranks; use .compute(name), or np.asarray(...)")
        if has_masked_values(array):
            raise ValueError("the array has masked values; give array.filled(np.nan)")
        path = f"{route('fields', name)}/data"
        reply = transfers.upload(self._channel, path, np.asarray(array), body_of(options, self.url))
        writes.note_write(self.url, name)
        if "warning" in reply:
            warn(reply["warning"])
        return Field(self, name)

    def __getitem__(self, name: str) -> Field:
        def look_up() -> str | None:
            with self._channel.exchange("GET", route("fields", name)) as response:
                read_document(response)
                return response.headers.get("Data-ETag")

        writes.note_etag(self.url, name, self._channel.persist(look_up))
        return Field(self, name)

    def __delitem__(self, name: str) -> None:
        self.request("DELETE", route("fields", name))

    def __iter__(self) -> Iterator[str]:
        """The names of the fields."""
        return (field["name"] for field in self._channel.request("GET", "/v1/fields")["fields"])

    # Jobs.

    def job(self, job_id: str) -> Job:
        document = self._channel.request("GET", route("jobs", job_id))
        return Job(self._channel, document, self.progress)

    def jobs(self, op: str | None = None, state: str | None = None) -> Iterator[Job]:
        """Newest first, with those in the history."""
        query = {"op": op, "state": state}
        while True:
            page = self._channel.request("GET", "/v1/jobs", query=query)
            yield from (Job(self._channel, document, self.progress) for document in page["jobs"])
            if page["next"] is None:
                return
            query["before"] = page["next"]

    def __getattr__(self, name: str) -> Callable[..., Document]:
        if name.startswith("_") or not self.offers(name):
            raise AttributeError(f"the service has no operation {name!r}")
        return partial(self.run, name)
