"""Which results are likely to be large, and so travel through a field, as an array.

JSON takes about a microsecond for each number, and a field a few requests more.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import Document
from .indexing import AXIS_NAMES, axis_names
from .transfers import Array

FEW_NUMBERS = 1 << 12
DEFAULT_BINS = 64


@dataclass
class Fetch:
    key: str  # of the result
    indices: list[int]  # the field's axis for each index of the array
    dtype: type | None = None

    def array_of(self, field: Array) -> Array:
        unused = [axis for axis in range(len(AXIS_NAMES)) if axis not in self.indices]
        ordered = field.transpose(*unused, *self.indices, *range(len(AXIS_NAMES), field.ndim))
        return np.asarray(ordered[(0,) * len(unused)], self.dtype)


def fetch_for(operation: str, body: Document) -> Fetch | None:
    """None if the reply should hold the result, or if the service is to refuse the request."""
    try:
        return None if "out" in body else _fetch_for(operation, body)
    except (TypeError, ValueError):
        return None


def _fetch_for(operation: str, body: Document) -> Fetch | None:
    if operation == "spectrum":
        kept = _numbers(body.get("keep") or [])
        return _laid_out("energy", kept, 1, False) if kept else None
    kept = [axis for axis in range(len(AXIS_NAMES)) if axis not in _numbers(body.get("axes"))]
    if operation == "reduce" and len(kept) == 2:
        return _laid_out("value", kept, 0, isinstance(body.get("expr"), list))
    if operation != "histogram":
        return None
    is_joint = isinstance(body.get("expr"), list) and len(body["expr"]) == 2
    bins = body.get("bins")
    each = (
        bins if is_joint and isinstance(bins, list) and len(bins) == 2 else [bins] * (1 + is_joint)
    )
    if not kept and math.prod(map(_count_of, each)) <= FEW_NUMBERS:
        return None
    fetch = _laid_out("counts", kept, 1 + is_joint, isinstance(body.get("weights"), list))
    if fetch and not body.get("weights") and not body.get("density"):
        fetch.dtype = np.int64
    return fetch


def _numbers(axes: Any) -> list[int]:
    return sorted(AXIS_NAMES.index(name) for name in axis_names(axes))


def _count_of(bins: Any) -> int:
    return len(bins) if isinstance(bins, list) else int(bins or DEFAULT_BINS)


def _laid_out(key: str, kept: list[int], inner: int, has_list: bool) -> Fetch | None:
    """Shells or bins, and then a list, run along the axes that are not kept."""
    free = [axis for axis in range(len(AXIS_NAMES)) if axis not in kept]
    if inner + has_list > len(free):
        return None
    return Fetch(key, free[inner : inner + has_list] + kept + free[:inner])
