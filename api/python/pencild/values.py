"""Single values between Python or NumPy and the service's JSON."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

NOT_FINITE = ("nan", "inf", "-inf")
NAME_KEYS = ("out", "grid", "name")  # where "nan" would be a name


def plain(value: Any, special: Callable[[Any], Any] = lambda value: value) -> Any:
    """What json.dumps takes. `special` may first replace each value, at any depth."""
    if type(value) in (int, str) or (type(value) is float and math.isfinite(value)):
        return value
    if type(value) is list:  # these two come first, since a request may hold a million of them
        return [plain(item, special) for item in value]
    value = special(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, complex):
        return plain([value.real, value.imag])
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.dtype | type):
        return np.dtype(value).name
    if isinstance(value, Mapping):
        return {key: plain(item, special) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [plain(item, special) for item in value]
    raise TypeError(f"a request holds numbers, text, lists and dicts, not {type(value).__name__}")


def with_floats(value: Any) -> Any:
    """A reply's "nan", "inf" and "-inf" as numbers."""
    if isinstance(value, dict):
        return {key: v if key in NAME_KEYS else with_floats(v) for key, v in value.items()}
    if isinstance(value, list):
        return [item if type(item) in (int, float) else with_floats(item) for item in value]
    return float(value) if isinstance(value, str) and value in NOT_FINITE else value


def element_type(name: str) -> tuple[np.dtype[Any], int]:
    """NumPy's type and the lanes, for a name such as f32x3."""
    scalar, _, lanes = name.partition("x")
    return np.dtype(f"{scalar[0]}{int(scalar[1:]) // 8}"), int(lanes or 1)


def elements(values: Any, type_name: str) -> Any:
    """Nested lists as an array, or one number as a scalar. A complex number comes as [re, im]."""
    if isinstance(values, np.ndarray):
        return values
    dtype, _ = element_type(type_name)
    if dtype.kind == "c":
        return np.array(values, f"f{dtype.itemsize // 2}").view(dtype)[..., 0][()]
    return np.array(values, dtype)[()]


def has_masked_values(value: object) -> bool:
    """np.asarray would drop the mask of such an array, as netCDF4 gives them, without a word."""
    return isinstance(value, np.ma.MaskedArray) and bool(np.any(value.mask))
