"""NumPy's indices and axis numbers, as the service's boxes and axis names."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Axis = int | str
Axes = Axis | Sequence[Axis] | None

AXIS_NAMES = ("x", "y", "z")


@dataclass
class Box:
    """The points to download, and the index that makes the result of them."""

    points: list[range]  # rising, along x, y and z
    rest: tuple[Any, ...]

    @property
    def count(self) -> tuple[int, ...]:
        return tuple(map(len, self.points))

    @property
    def query(self) -> dict[str, Any]:
        return {
            "start": [along.start for along in self.points],
            "stride": [along.step if len(along) > 1 else 1 for along in self.points],
            "count": self.count,
        }


def box_of(index: object, shape: tuple[int, ...]) -> Box:
    box, axis = Box([], ()), 0
    for item in _spelled_out(index, len(shape)):
        if item is None or item is ...:
            box.rest += (item,)
            continue
        taken = _taken(item, axis, shape[axis])
        if axis == len(AXIS_NAMES):  # a point's lanes travel together
            box.rest += (item,)
        else:
            box.points.append(taken if taken.step > 0 else taken[::-1])
            forward_or_back = slice(None, None, 1 if taken.step > 0 else -1)
            box.rest += (forward_or_back if isinstance(item, slice) else 0,)
        axis += 1
    return box


def _spelled_out(index: object, ndim: int) -> list[Any]:
    """With an item for every axis. An ellipsis stays, since it makes an array of a scalar."""
    items = list(index) if isinstance(index, tuple) else [index]
    ellipses = [place for place, item in enumerate(items) if item is ...]
    given = sum(item is not None and item is not ... for item in items)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if given > ndim:
        raise IndexError(f"there are {given} indices for {ndim} axes")
    place = ellipses[0] if ellipses else len(items)
    return [*items[:place], *[slice(None)] * (ndim - given), *items[place:]]


def _taken(item: object, axis: int, points: int) -> range:
    if isinstance(item, slice):
        return range(points)[item]
    if isinstance(item, bool) or not isinstance(item, int | np.integer):
        raise IndexError(
            f"a field takes integers and slices as indices, not {type(item).__name__}; "
            "download a box and index that, or select with np.where"
        )
    if not -points <= int(item) < points:
        raise IndexError(f"index {item} is out of bounds for axis {axis} with size {points}")
    return range(int(item) % points, int(item) % points + 1)


def axis_names(axes: Axes, ndim: int = 3) -> list[str]:
    """Takes 0, -1, "z", "xy" or a sequence of numbers and letters. None is all three."""
    if axes is None:
        return list(AXIS_NAMES)
    names = []
    for axis in axes if isinstance(axes, Sequence) else [axes]:
        if isinstance(axis, str):
            number = AXIS_NAMES.index(axis.lower()) if axis.lower() in AXIS_NAMES else ndim
        else:
            number = operator.index(axis) + (ndim if axis < 0 else 0)
        if not 0 <= number < len(AXIS_NAMES) or AXIS_NAMES[number] in names:
            raise ValueError(f"axis is {axes!r}; give 0, 1 or 2, or x, y or z, each at most once")
        names.append(AXIS_NAMES[number])
    return names
