"""A field of the service, by its name."""

from __future__ import annotations

import json
import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import transfers
from .address import FilePath
from .channel import route
from .errors import Document, NotFound
from .expression import Expression
from .formula import FieldInput, Node
from .indexing import Axis, box_of
from .transfers import Array
from .values import element_type, plain

if TYPE_CHECKING:
    from .service import Service


class Field(Expression):
    """Indexing downloads a box, arithmetic builds an Expression, and operations are methods.

    It holds only the name, so `shape` and `dtype` follow what operations make of the field.
    """

    def __init__(self, service: Service, name: str) -> None:
        super().__init__(service, Node("{0}", input=FieldInput(name)))
        self.name, self._route = name, route("fields", name)

    def __repr__(self) -> str:
        try:
            facts = self.service._channel.request("GET", self._route, retry_seconds=0)
        except (NotFound, ConnectionError, ValueError):  # deleted, or its service has ended
            return f"<pencild.Field {self.name}: gone>"
        size = "x".join(map(str, facts["gdims"]))
        return f"<pencild.Field {self.name}: {size} {facts['dtype']} in {facts['axis']} pencils>"

    def describe(self) -> Document:
        """Its settings and each rank's pencil."""
        return self.service._channel.request("GET", self._route)

    def _shape_and_type(self) -> tuple[tuple[int, ...], np.dtype[Any]]:
        facts = self.describe()
        dtype, lanes = element_type(facts["dtype"])
        return (*facts["gdims"], *([lanes] if lanes > 1 else [])), dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The points along x, y and z, and for a vector field then its lanes."""
        return self._shape_and_type()[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._shape_and_type()[1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    # Downloads.

    def __getitem__(self, index: object) -> Any:
        shape, dtype = self._shape_and_type()
        box = box_of(index, shape)
        if 0 in box.count:
            return np.empty((*box.count, *shape[3:]), dtype)[box.rest]
        return self._download("data", box.query)[box.rest]

    def download(self, out: Array | None = None, *, order: Literal["C", "F"] = "C") -> Array:
        """All points, into a new array of that order or into `out`, which may be a np.memmap."""
        if order not in ("C", "F"):
            raise ValueError(f"order is {order!r}; give 'C' or 'F'")
        return self._download("data", {"fortran_order": order == "F"}, out)

    def pencil(self, rank: int) -> Array:
        """That rank's buffer, with its halos and padding."""
        return self._download(f"pencils/{operator.index(rank)}", {})

    def _download(self, part: str, query: Document, out: Array | None = None) -> Array:
        return transfers.download(self.service._channel, f"{self._route}/{part}", query, out)

    # Parts of expressions.

    def shift(
        self, x: int = 0, y: int = 0, z: int = 0, *, boundary: Any = None, lane: int | None = None
    ) -> Expression:
        """The value so many points away: `u.shift(x=-1)` at i is u at i - 1.

        `boundary` says what lies beyond the edges, such as "periodic", 0 or {"wall": 0}. Without
        it, the `boundary` of the request holds.
        """
        text = "{0}[" + ",".join(str(operator.index(offset)) for offset in (x, y, z)) + "]"
        if lane is not None:
            text = f"lane({text}, {operator.index(lane)})"
        rules = json.dumps(plain(boundary)) if x or y or z else None
        return Expression(self.service, Node(text, input=FieldInput(self.name, rules)))

    def lane(self, number: int) -> Expression:
        """One component of a vector field."""
        return self.shift(lane=number)

    # Operations.

    def _subject(self) -> Document:
        return {"field": self}

    def transpose(self, to: Axis, **keys: Any) -> Document:
        """Makes `to` the axis that each rank holds whole. Unlike in NumPy, indices stay."""
        return self.service.run("transpose", field=self, to=to, **keys)

    def save(self, path: FilePath, **keys: Any) -> Document:
        """Writes a file under the service's --data-dir."""
        return self.service.run("save", field=self, path=path, **keys)

    def spectrum(self, **keys: Any) -> Document:
        return self.service.run("spectrum", fields=self, **keys)

    def __getattr__(self, name: str) -> Callable[..., Document]:
        """Any other operation, with this as its `field`."""
        if name.startswith("_") or name == "service" or not self.service.offers(name):
            raise AttributeError(f"a Field has no {name!r}, and the service no such operation")
        return partial(self.service.run, name, field=self)
