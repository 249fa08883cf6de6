"""Values at every point, which behave like a NumPy array and stay on the ranks.

A field is an expression, and an expression that is stored is a field, so the two live together.
"""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import arithmetic, transfers, writes
from .address import FilePath
from .bodies import Remote
from .channel import route
from .client import Client
from .errors import Document, NotFound
from .formula import ArrayInput, FieldInput, Node, Writer, operands_first
from .indexing import AXIS_NAMES, Axes, Axis, axis_names, box_of
from .transfers import Array
from .values import element_type, plain

# NumPy's functions that call the method of that name.
METHODS = {name: name for name in ("sum", "min", "max", "mean", "var", "std", "any", "all")}
METHODS |= {"amin": "min", "amax": "max"}
ATTRIBUTES = ("shape", "ndim", "size", "real", "imag")


def _unary(function: str) -> Callable[[Expression], Expression]:
    return lambda self: self._apply(function, self)


def _binary(function: str, is_reflected: bool = False) -> Callable[[Expression, Any], Expression]:
    def method(self: Expression, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return NotImplemented
        return self._apply(function, *((other, self) if is_reflected else (self, other)))

    return method


class Expression(Remote):
    """A formula of fields. Nothing runs until it is reduced, computed, indexed or made an array.

    It reads the values that its fields have at that time.
    """

    def __init__(self, service: Client, node: Node, spans: writes.Spans) -> None:
        self.service, self._url, self._node = service, service.url, node
        self._built_in = spans

    def _spans(self) -> writes.Spans:
        return self._built_in

    def __repr__(self) -> str:
        writer = Writer([self._node])
        parts = writer.write(self._node).splitlines()
        for name, value in writer.let.items():
            is_array = isinstance(value, dict)
            parts.append(
                f"{name}: values along {value['axis']}" if is_array else f"{name}: {value}"
            )
        return f"<pencild.Expression {'; '.join(parts)}>"

    @property
    def shape(self) -> tuple[int, ...]:
        shapes = []
        for source in {node.input for node in operands_first([self._node])}:
            if isinstance(source, FieldInput):
                shapes.append(Field(self.service, source.name).shape[:3])
            elif isinstance(source, ArrayInput):
                shapes.append(tuple(len(source.values) if a == source.axis else 1 for a in "xyz"))
        return np.broadcast_shapes(*shapes)

    @property
    def ndim(self) -> int:
        return len(AXIS_NAMES)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    # Building.

    def _apply(self, function: str, *operands: object) -> Expression:
        nodes = []
        for operand in operands:
            if not isinstance(operand, Expression):
                nodes.append(arithmetic.constant(operand))
            else:
                nodes.append(operand._node_at(self._url))
        spans = writes.join(each._spans() for each in operands if isinstance(each, Expression))
        return Expression(self.service, arithmetic.apply(function, *nodes), spans)

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", True)
    __mod__, __rmod__ = _binary("remainder"), _binary("remainder", True)
    __pow__, __rpow__ = _binary("power"), _binary("power", True)
    __and__, __rand__ = _binary("bitwise_and"), _binary("bitwise_and", True)
    __or__, __ror__ = _binary("bitwise_or"), _binary("bitwise_or", True)
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("absolute"), _unary("invert")
    conj = _unary("conjugate")

    @property
    def real(self) -> Expression:
        return self._apply("real", self)

    @property
    def imag(self) -> Expression:
        return self._apply("imag", self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **how: Any) -> Expression:
        if method != "__call__" or how or ufunc.__name__ not in arithmetic.KNOWN:
            form = f".{method}" if method != "__call__" else "".join(f" with {k}=" for k in how)
            raise _refusal(ufunc.__name__ + form)
        return self._apply(ufunc.__name__, *inputs)

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: tuple[Any, ...], keys: Document
    ) -> Any:
        name = function.__name__
        if name == "where" and len(args) == 3:
            return self._apply(name, *args)
        if args and args[0] is self and name in METHODS:
            return getattr(self, METHODS[name])(*args[1:], **keys)
        if len(args) == 1 and not keys and name in ATTRIBUTES:
            return getattr(self, name)
        raise _refusal(name)

    def __bool__(self) -> NoReturn:
        raise TypeError("a field has no truth value; use .any() or .all(), and & for `and`")

    def __iter__(self) -> NoReturn:
        raise TypeError("a loop would download all of the field; take slices, or np.asarray(...)")

    # Running.

    def _subject(self) -> Document:
        """The key by which a request names these values."""
        return {"expr": self}

    def compute(self, out: str | Field, **keys: Any) -> Field:
        """Stores the values in the field `out`, which is created if missing, and gives it."""
        return Field(self.service, self.service.run("compute", expr=self, out=out, **keys)["out"])

    def __getitem__(self, index: object) -> Any:
        """Computes all points into a temporary field, and downloads that box of it."""
        box_of(index, self.shape)  # a mistake should not cost a pass over the fields
        with self.service.temporary_name() as name:
            values = self.compute(name, dtype="u8" if self._node.is_condition else None)[index]
        return values.view(bool) if self._node.is_condition else values

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a field is on the ranks, so an array of it is always a copy")
        return np.asarray(self[...], dtype)

    def histogram(self, bins: Any = None, **keys: Any) -> Document:
        """The result of the operation, with `counts` and `edges` as arrays."""
        return self.service.run("histogram", **self._subject(), bins=bins, **keys)

    def reduce(
        self,
        op: str = "sum",
        axis: Axes = None,
        *,
        keepdims: bool = False,
        out: str | Field | None = None,
        **keys: Any,
    ) -> Any:
        """A NumPy scalar or array, or with `out` that field. A vector's lanes stay apart."""
        axes = axis_names(keys.pop("axes", axis), self.ndim)
        request: Document = {**self._subject(), "op": op, "axes": axes, **keys}
        if out is not None:
            return Field(self.service, self.service.run("reduce", **request, out=out)["out"])
        dropped = tuple(AXIS_NAMES.index(name) for name in axes)
        if len(axes) > 1:
            value = self.service.run("reduce", **request)["value"]
            return np.expand_dims(value, dropped) if keepdims else value
        with self.service.temporary_name() as name:  # a plane may be too large for JSON
            self.service.run("reduce", **request, out=name)
            plane = Field(self.service, name).download()
        return plane if keepdims else plane.squeeze(dropped)

    def sum(self, axis: Axes = None, **keys: Any) -> Any:
        return self.reduce("sum", axis, **keys)

    def min(self, axis: Axes = None, **keys: Any) -> Any:
        return self.reduce("min", axis, **keys)

    def max(self, axis: Axes = None, **keys: Any) -> Any:
        return self.reduce("max", axis, **keys)

    def mean(self, axis: Axes = None, **keys: Any) -> Any:
        return self.reduce("mean", axis, **keys)

    def any(self, axis: Axes = None, **keys: Any) -> Any:
        return _as_truth(self._apply("not_equal", self, 0).max(axis, **keys))

    def all(self, axis: Axes = None, **keys: Any) -> Any:
        return _as_truth(self._apply("not_equal", self, 0).min(axis, **keys))

    def var(
        self,
        axis: Axes = None,
        *,
        keepdims: bool = False,
        out: str | Field | None = None,
        ddof: float = 0,
        **keys: Any,
    ) -> Any:
        """In two passes, so that a large mean costs no digits."""
        if keys.get("scope") == "rank":
            raise ValueError("a variance is about one mean of all ranks; leave scope out")
        with self.service.temporary_name() as name:
            mean = self.mean(axis, out=name, **keys)
            squares = abs(self - mean) ** 2
            if ddof:
                count = self.size // mean.size
                squares *= count / (count - ddof) if count > ddof else math.inf
            return squares.mean(axis, keepdims=keepdims, out=out, **keys)

    def std(self, axis: Axes = None, **keys: Any) -> Any:
        variance = self.var(axis, **keys)
        if isinstance(variance, Field):
            return variance._apply("sqrt", variance).compute(variance)
        return np.sqrt(variance)


def _as_truth(reduced: Any) -> Any:
    """A field keeps its 0 and 1."""
    return reduced if isinstance(reduced, Field) else reduced != 0


class Field(Expression):
    """Indexing downloads a box, arithmetic builds an Expression, and operations are methods.

    It holds only the name, so `shape` and `dtype` follow what operations make of the field.
    """

    def __init__(self, service: Client, name: str) -> None:
        super().__init__(service, Node("{0}", input=FieldInput(name)), {})
        self.name = self._name = name
        self._route = route("fields", name)
        self._got_in = writes.current_span(self._url, name)

    def _spans(self) -> writes.Spans:
        return {self.name: (self._got_in, writes.current_span(self._url, self.name))}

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

    @property
    def coordinates(self) -> dict[str, Array]:
        """The position of each point, under "x", "y" or "z", for the axes that have them."""
        lists = self.describe().get("coordinates", {})
        return {axis: np.array(values, float) for axis, values in lists.items()}

    @property
    def time(self) -> float | None:
        time = self.describe().get("time")
        return None if time is None else float(time)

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
        return Expression(
            self.service, Node(text, input=FieldInput(self.name, rules)), self._spans()
        )

    def lane(self, number: int) -> Expression:
        """One component of a vector field."""
        return self.shift(lane=number)

    def coordinate(self, axis: Axis) -> Expression:
        """Each point's position along that axis."""
        (name,) = axis_names(axis, len(AXIS_NAMES))
        node = Node(f"coordinate({name})", input=FieldInput(self.name), is_coordinate=True)
        return Expression(self.service, node, self._spans())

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


def _refusal(function: str) -> TypeError:
    return TypeError(
        f"NumPy's {function} does not run on the ranks; "
        "to run it here, download a slice, or all with np.asarray(...)"
    )
