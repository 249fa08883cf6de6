"""Values at every point, which behave like a NumPy array and stay on the ranks.

A field is an expression, and an expression that is stored is a field, so the two live together.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import arithmetic, labelled, transfers, writes
from .address import FilePath
from .bodies import Remote
from .channel import route
from .client import Client, Lease
from .errors import Document, NotFound
from .formula import ArrayInput, FieldInput, Node, Writer, operands_first
from .indexing import AXIS_NAMES, Axes, Axis, axis_names, box_of
from .shifting import shifted
from .transfers import Array
from .values import element_type, plain

# NumPy's functions that call the method of that name.
METHODS = {name: name for name in ("sum", "min", "max", "mean", "var", "std", "any", "all")}
METHODS |= {"amin": "min", "amax": "max", "clip": "clip"}
METHODS |= dict.fromkeys(("round", "round_", "around"), "round")
SKIPPING = {f"nan{name}": name for name in ("sum", "min", "max", "mean", "var", "std")}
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
    def dtype(self) -> np.dtype[Any]:
        inputs = {node.input for node in operands_first([self._node])}
        names = {source.name for source in inputs if isinstance(source, FieldInput)}
        return arithmetic.type_of(self._node, {n: Field(self.service, n).dtype for n in names})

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

    def astype(self, dtype: DTypeLike, **_how: Any) -> Expression:
        """Only to its own type, for which xarray asks."""
        if np.dtype(dtype) != self.dtype:
            raise TypeError(
                "an expression has the type of its fields; use .compute(name, dtype=...)"
            )
        return self

    def clip(self, a_min: Any = None, a_max: Any = None) -> Expression:
        raised = self if a_min is None else self._apply("maximum", self, a_min)
        return raised if a_max is None else self._apply("minimum", raised, a_max)

    def round(self, decimals: int = 0) -> Expression:
        scale = 10.0 ** abs(operator.index(decimals))
        if decimals == 0:
            return self._apply("rint", self)
        if decimals > 0:
            return self._apply("rint", self * scale) / scale
        return self._apply("rint", self / scale) * scale

    def shift(self, x: int = 0, y: int = 0, z: int = 0, *, boundary: Any = None) -> Expression:
        """The value so many points away: `u.shift(x=-1)` at i is u at i - 1.

        `boundary` says what lies beyond the edges, such as "periodic", 0 or {"wall": 0}, for each
        field and array in it that has no rule yet. Without any, the request's holds.
        """
        offsets = [operator.index(offset) for offset in (x, y, z)]
        return Expression(
            self.service, shifted(self._node, offsets, plain(boundary)), self._spans()
        )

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
        if name == "result_type":
            return np.result_type(*(a.dtype if isinstance(a, Expression) else a for a in args))
        if name == "zeros_like" and len(args) == 1 and not keys:  # xarray's sums need it
            return self._apply("where", self != 0, self.dtype.type(0), self.dtype.type(0))
        if args and args[0] is self and name in METHODS:
            return getattr(self, METHODS[name])(*args[1:], **keys)
        if args and args[0] is self and name in SKIPPING:
            return getattr(self, SKIPPING[name])(*args[1:], **keys, skip_nan=True)
        if len(args) == 1 and not keys and name in ATTRIBUTES:
            return getattr(self, name)
        raise _refusal(name)

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy() if isinstance(self, Field) else self  # a formula cannot be changed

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
        """Computes only that box, into a temporary field, and downloads it."""
        shape = self.shape
        box = box_of(index, shape)
        if 0 in box.count:
            return np.empty(box.count, self.dtype)[box.rest]
        keys = {} if box.count == shape else box.query
        with self.service.temporary_name() as name:
            field = self.compute(name, dtype="u8" if self._node.is_condition else None, **keys)
            values = field.download()[box.rest]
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
        value = self.service.run("reduce", **request)["value"]
        dropped = tuple(AXIS_NAMES.index(name) for name in axes)
        return np.expand_dims(value, dropped) if keepdims else value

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
        if ddof and keys.get("skip_nan"):
            raise ValueError(
                "with skip_nan, leave ddof out, and scale by the count of ~np.isnan(u)"
            )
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

    def __init__(self, service: Client, name: str, lease: Lease | None = None) -> None:
        self._input = FieldInput(name, lease=lease)
        super().__init__(service, Node("{0}", input=self._input), {})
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

    def to_xarray(self, chunks: Any = None) -> Any:
        """A DataArray with its coordinates and time. With `chunks`, dask downloads on demand."""
        return labelled.data_array(self, self.describe(), chunks)

    # Parts of expressions.

    def shift(
        self, x: int = 0, y: int = 0, z: int = 0, *, boundary: Any = None, lane: int | None = None
    ) -> Expression:
        """As for any expression, and of a vector field perhaps one `lane`."""
        return Expression.shift(
            self if lane is None else self.lane(lane), x, y, z, boundary=boundary
        )

    def lane(self, number: int) -> Expression:
        """One component of a vector field."""
        node = Node(f"lane({{0}}, {operator.index(number)})", input=self._input)
        return Expression(self.service, node, self._spans())

    def coordinate(self, axis: Axis) -> Expression:
        """Each point's position along that axis."""
        (name,) = axis_names(axis, len(AXIS_NAMES))
        node = Node(f"coordinate({name})", input=self._input, is_coordinate=True)
        return Expression(self.service, node, self._spans())

    # Operations.

    def _subject(self) -> Document:
        return {"field": self}

    def transpose(self, to: Axis, **keys: Any) -> Document:
        """Makes `to` the axis that each rank holds whole. Unlike in NumPy, indices stay."""
        if isinstance(to, tuple | list):
            raise _refusal("transpose")
        return self.service.run("transpose", field=self, to=to, **keys)

    def copy(self, **keys: Any) -> Any:
        """A second field with these values, which lasts until nothing here refers to it any more.

        With any keys it is the operation of that name.
        """
        if keys:
            return self.service.run("copy", field=self, **keys)
        lease = Lease(self.service)
        self.service.run("copy", field=self, out=lease.name)
        return Field(self.service, lease.name, lease)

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
