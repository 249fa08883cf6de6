"""NumPy's functions and operands, as nodes of a formula."""

import math
from typing import Any

import numpy as np

from .formula import ArrayInput, FieldInput, Node, NumberInput, literal, operands_first
from .indexing import AXIS_NAMES
from .values import has_masked_values

# By the names of NumPy's ufuncs.
OPERATORS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "remainder": "{0} % {1}",
    "power": "{0} ** {1}",
    "negative": "-{0}",
    "positive": "+{0}",
    "square": "{0} ** 2",
    "reciprocal": "1 / {0}",
}
CONDITIONS = {
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "invert": "~{0}",
    "logical_and": "({0} != 0) & ({1} != 0)",
    "logical_or": "({0} != 0) | ({1} != 0)",
    "logical_not": "{0} == 0",
    "isfinite": "isfinite({0})",
    "isnan": "isnan({0})",
}
FUNCTIONS = {
    "absolute": "abs({0})",
    "conjugate": "conj({0})",
    "rint": "round({0})",
    "where": "where({0}, {1}, {2})",
    **{name: name + "({0}, {1})" for name in ("arctan2", "hypot", "minimum", "maximum")},
    **{name: name + "({0})" for name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tan")},
    **{name: name + "({0})" for name in ("arcsin", "arccos", "arctan", "sinh", "cosh", "tanh")},
    **{name: name + "({0})" for name in ("floor", "ceil", "sign", "real", "imag")},
}
KNOWN = {*OPERATORS, *CONDITIONS, *FUNCTIONS}


def apply(function: str, *operands: Node) -> Node:
    if function == "power" and isinstance(exponent := operands[1].input, NumberInput):
        operands = (operands[0], literal(float(exponent.text)))  # 2 and 0.5 have quicker ways
    if function in FUNCTIONS:
        picks = function in ("where", "minimum", "maximum")
        is_condition = picks and all(operand.is_condition for operand in operands[-2:])
        is_real = function in ("absolute", "real", "imag")
        return Node(FUNCTIONS[function], operands, is_condition=is_condition, is_real=is_real)
    template = CONDITIONS.get(function) or OPERATORS[function]
    return Node(template, operands, is_condition=function in CONDITIONS, is_operator=True)


def type_of(root: Node, fields: dict[str, np.dtype[Any]]) -> np.dtype[Any]:
    """What the service makes of a formula whose fields have these types."""
    is_complex: dict[Node, bool] = {}
    for node in operands_first([root]):
        is_complex[node] = node is _I or any(is_complex[each] for each in node.operands)
        if isinstance(node.input, FieldInput) and not node.is_coordinate:
            is_complex[node] = fields[node.input.name].kind == "c"
        is_complex[node] &= not (node.is_real or node.is_condition)
    if root.is_condition:
        return np.dtype(bool)
    is_single = all(dtype.char in "efF" for dtype in fields.values())
    return np.result_type("f4" if is_single else "f8", "c8" if is_complex[root] else "f4")


def constant(value: object) -> Node:
    """A number, or an array that varies along one axis when NumPy broadcasts it against x, y, z."""
    if has_masked_values(value):
        raise ValueError("the array has masked values; give array.filled(...)")
    array = np.asarray(float(value) if type(value) is int else value)
    if array.dtype.kind == "b":
        return apply("not_equal", constant(array.astype(float)), literal(0))
    if array.dtype.kind == "c":
        return apply("add", constant(array.real), apply("multiply", constant(array.imag), _I))
    if array.dtype.kind not in "iuf":
        raise TypeError(f"fields go with numbers and arrays of numbers, not with {array.dtype}")
    long_axes = [axis for axis in range(-array.ndim, 0) if array.shape[axis] != 1]
    if array.ndim > len(AXIS_NAMES) or len(long_axes) > 1:
        raise ValueError(
            f"an array in an expression varies along one axis, and this has shape {array.shape}; "
            "upload it, or keep a reduction on the ranks, as in u.mean(axis=0, out='name')"
        )
    values = tuple(array.astype(float).ravel().tolist())
    if not long_axes:
        is_finite = math.isfinite(values[0])
        return Node("{0}", input=NumberInput(repr(values[0]))) if is_finite else literal(values[0])
    if not np.isfinite(array).all():
        raise ValueError("an array in an expression must be finite; upload it as a field")
    return Node("{0}", input=ArrayInput(AXIS_NAMES[long_axes[0]], values))


_I = Node("1j")
