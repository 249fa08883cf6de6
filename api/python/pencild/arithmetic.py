"""NumPy's functions and operands, as nodes of a formula."""

import math

import numpy as np

from .formula import ArrayInput, Node, NumberInput, literal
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
}
FUNCTIONS = {
    "absolute": "abs({0})",
    "conjugate": "conj({0})",
    "where": "where({0}, {1}, {2})",
    **{name: name + "({0}, {1})" for name in ("arctan2", "minimum", "maximum")},
    **{name: name + "({0})" for name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tan")},
    **{name: name + "({0})" for name in ("tanh", "floor", "sign", "real", "imag")},
}
KNOWN = {*OPERATORS, *CONDITIONS, *FUNCTIONS, "isnan"}


def apply(function: str, *operands: Node) -> Node:
    if function == "isnan":
        return apply("not_equal", operands[0], operands[0])
    if function == "power" and isinstance(exponent := operands[1].input, NumberInput):
        operands = (operands[0], literal(float(exponent.text)))  # 2 and 0.5 have quicker ways
    if function in FUNCTIONS:
        picks = function in ("where", "minimum", "maximum")
        is_condition = picks and all(operand.is_condition for operand in operands[-2:])
        return Node(FUNCTIONS[function], operands, is_condition=is_condition)
    template = CONDITIONS.get(function) or OPERATORS[function]
    return Node(template, operands, is_condition=function in CONDITIONS, is_operator=True)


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
