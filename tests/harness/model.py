"""A field as the API describes it, in NumPy: who owns what, and what each buffer holds."""

import itertools

import numpy as np

from harness.arrays import DTYPES, ORDERS, assert_same_bytes, random_bits, raw_bytes


def triple(value):
    return list(value) if isinstance(value, list | tuple) else [value] * 3


def process_grids(ranks):
    return [[rows, ranks // rows] for rows in range(1, ranks + 1) if ranks % rows == 0]


def split_counts(points, shared, parts, remainder):
    each, extra = divmod(shared, parts)
    counts = {
        "first": [each + (part < extra) for part in range(parts)],
        "last": [each + (part >= parts - extra) for part in range(parts)],
        "spread": [shared * (part + 1) // parts - shared * part // parts for part in range(parts)],
    }[remainder]
    counts[max(part for part in range(parts) if counts[part])] += points - shared
    return counts


def coordinates(grid, rank):
    rows, cols = grid["pdims"]
    return [rank % rows, rank // rows] if grid.get("rank_order") == "col" else [*divmod(rank, cols)]


def pencil(grid, axis, rank, halo=0, padding=0):
    """A rank's pencil on a grid whose `gdims` and `pdims` are written out."""
    gdims = grid["gdims"]
    start, count = [0, 0, 0], list(gdims)
    split_dims = [dim for dim in range(3) if "xyz"[dim] != axis]
    for dim, parts, part in zip(split_dims, grid["pdims"], coordinates(grid, rank)):
        shared = grid.get("gdims_dist", gdims)[dim]
        counts = split_counts(gdims[dim], shared, parts, grid.get("remainder", "first"))
        start[dim], count[dim] = sum(counts[:part]), counts[part]
    shape = [c + 2 * h + p for c, h, p in zip(count, triple(halo), triple(padding))]
    order = grid.get("mem_order", ["xyz"] * 3)["xyz".index(axis)]
    size = shape[0] * shape[1] * shape[2]
    return {"start": start, "count": count, "shape": shape, "order": order, "size": size}


def box(start, count):
    return tuple(slice(s, s + c) for s, c in zip(start, count))


def assert_has(actual, expected, context=""):
    """The keys of `expected` have those values."""
    assert {key: actual.get(key) for key in expected} == expected, context


class Field:
    """Every rank's buffer, indexed [x, y, z], with `array` in the owned cells and zeros around."""

    def __init__(self, grid, array, axis="x", halo=0, padding=0):
        self.grid, self.axis, self.halo = grid, axis, triple(halo)
        ranks = range(grid["pdims"][0] * grid["pdims"][1])
        self.pencils = [pencil(grid, axis, rank, halo, padding) for rank in ranks]
        self.buffers = [
            np.zeros((*p["shape"], *array.shape[3:]), array.dtype) for p in self.pencils
        ]
        self.set_owned(array)

    def set_owned(self, array):
        for own, buffer in zip(self.pencils, self.buffers):
            buffer[box(self.halo, own["count"])] = array[box(own["start"], own["count"])]

    def scramble(self, rng, dtype, api, name):
        """Puts the same random bits in every cell, here and in the service's field."""
        for rank, own in enumerate(self.pencils):
            self.buffers[rank] = random_bits(rng, own["shape"], dtype)
            api.upload(name, raw_bytes(self.buffers[rank], own["order"]), f"pencils/{rank}")

    def owner(self, rank, dim, point):
        """The rank that owns that plane, of those in line with `rank` along `dim`."""
        if "xyz"[dim] == self.axis:
            return rank
        fixed = 1 - "xyz".replace(self.axis, "").index("xyz"[dim])
        (found,) = (
            other
            for other, own in enumerate(self.pencils)
            if coordinates(self.grid, other)[fixed] == coordinates(self.grid, rank)[fixed]
            and 0 <= point - own["start"][dim] < own["count"][dim]
        )
        return found

    def update_halos(self, periodic=False, axes="xyz", sides="both"):
        """Three passes, one plane at a time."""
        for dim, rank in itertools.product(range(3), range(len(self.pencils))):
            own, width, points = self.pencils[rank], self.halo[dim], self.grid["gdims"][dim]
            low = [*range(width)] if sides != "high" else []
            high = [width + own["count"][dim] + i for i in range(width)] if sides != "low" else []
            plane = [slice(c + 2 * h) for c, h in zip(own["count"], self.halo)]
            for index in low + high if "xyz"[dim] in axes else []:
                point = own["start"][dim] - width + index
                if triple(periodic)[dim] or 0 <= point < points:
                    owner = self.owner(rank, dim, point % points)
                    plane[dim] = point % points - self.pencils[owner]["start"][dim] + width
                    source = self.buffers[owner][tuple(plane)]
                    plane[dim] = index
                    self.buffers[rank][tuple(plane)] = source

    def assert_held_by(self, api, name, context=""):
        for rank, (own, buffer) in enumerate(zip(self.pencils, self.buffers)):
            expected = raw_bytes(buffer, own["order"])
            assert_same_bytes(api.buffer(name, rank), expected, f"rank {rank} of {name} {context}")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_widths(rng, widest):
    return rng.integers(0, widest + 1, 3).tolist() if rng.random() < 0.7 else [0, 0, 0]


def random_dtype(rng):
    return pick(rng, DTYPES if rng.random() < 0.5 else ["u8", "f16", "f32", "f64", "c128"])


def random_slice(rng, gdims):
    """The keys of a request, and the same as NumPy's index."""
    if rng.random() < 0.3:
        return {}, ...
    start = rng.integers(0, gdims) * (rng.random() < 0.7)
    stride = rng.integers(1, 5, 3) if rng.random() < 0.6 else np.ones(3, int)
    keys, count = {"start": start.tolist(), "stride": stride.tolist()}, -((start - gdims) // stride)
    if rng.random() < 0.6:
        count = rng.integers(1, count + 1)
        keys["count"] = count.tolist()
    return keys, tuple(map(slice, start, start + count * stride, stride))


def random_grid(rng, ranks, largest=(3, 12, 40)):
    """Any settings. Some axes are short enough to leave pencils empty; some span several tiles."""
    gdims = [int(rng.integers(1, pick(rng, largest) + 1)) for _ in range(3)]
    grid = {
        "gdims": gdims,
        "pdims": pick(rng, process_grids(ranks)),
        "rank_order": pick(rng, ["row", "col"]),
        "remainder": pick(rng, ["first", "last", "spread"]),
        "mem_order": [pick(rng, ORDERS) for _ in range(3)],
    }
    if rng.random() < 0.3:
        grid["gdims_dist"] = [int(rng.integers(1, points + 1)) for points in gdims]
    return grid
