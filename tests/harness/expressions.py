"""Random expressions, each with its value as NumPy works it out, on fields that lie anyhow."""

import numpy as np

from harness import model
from harness.arrays import lane_shape, scalar_of

PAD_MODES = {"periodic": "wrap", "symmetric": "symmetric", "reflect": "reflect", "edge": "edge"}


def shifted_along(array, dim, offset, rule):
    if offset == 0:
        return array
    points = array.shape[dim]
    mode = PAD_MODES[rule] if isinstance(rule, str) else "symmetric"
    # NumPy before 1.25 wraps wrongly where the two widths differ, so they are the same.
    source = np.pad(np.arange(points), abs(offset), mode)[abs(offset) + offset :][:points]
    taken = array.take(source, dim)
    if isinstance(rule, str):
        return taken
    wanted = np.arange(points).reshape([-1 if d == dim else 1 for d in range(3)]) + offset
    number = array.dtype.type
    beyond = number(2 * rule["wall"]) - taken if isinstance(rule, dict) else number(rule)
    return np.where((wanted < 0) | (wanted >= points), beyond, taken)


def shifted(array, offsets, boundary):
    """`boundary` has a [low, high] pair for each axis."""
    for dim, offset in enumerate(offsets):
        array = shifted_along(array, dim, offset, boundary[dim][offset > 0])
    return array


def random_boundary(rng):
    def rule():
        number = float(rng.integers(-8, 9)) / 4
        return model.pick(rng, [*PAD_MODES, "periodic", number, {"wall": number}])

    return [[rule()] * 2 if rng.random() < 0.5 else [rule(), rule()] for _ in range(3)]


def random_values(rng, shape, dtype):
    shape, scalar = (*shape, *lane_shape(dtype)), scalar_of(dtype)
    if scalar.kind in "iu":
        return rng.integers(-100 if scalar.kind == "i" else 0, 100, shape).astype(scalar)
    values = rng.standard_normal((2, *shape))
    return (values[0] + 1j * values[1] if scalar.kind == "c" else values[0]).astype(scalar)


def random_layout(rng):
    return {
        "axis": model.pick(rng, "xyz"),
        "halo": model.random_widths(rng, 1),
        "padding": model.random_widths(rng, 2),
    }


def grid_like(rng, ranks, gdims):
    grid = {**model.random_grid(rng, ranks), "gdims": list(gdims)}
    if grid.pop("gdims_dist", None):
        grid["gdims_dist"] = [int(rng.integers(1, points + 1)) for points in gdims]
    return grid


# IEEE rounds each of these exactly, so the results have NumPy's bits.
EXACT = [
    *[(f"({{}} {symbol} {{}})", function) for symbol, function in
      [("+", np.add), ("-", np.subtract), ("*", np.multiply), ("/", np.divide)] * 2],
    ("({} % {})", np.mod),
    ("(-{})", np.negative),
    ("({})**2", np.square),
    ("abs({})", np.abs),
    ("sqrt(abs({}))", lambda a: np.sqrt(np.abs(a))),
    ("floor({})", np.floor),
    ("sign({})", np.sign),
    ("minimum({}, {})", np.minimum),
    ("maximum({}, {})", np.maximum),
    ("({} <= {})", np.less_equal),
    ("where({} > {}, {}, {})", lambda a, b, c, d: np.where(a > b, c, d)),
    ("(({} < {}) & ~({} >= 0.5) | ({} == 0))", lambda a, b, c, d: (a < b) & ~(c >= 0.5) | (d == 0)),
]  # fmt: skip


class Scene:
    """Three fields, a fourth that is repeated, an array and a number. `u` lies on the grid `g`."""

    def __init__(self, api, rng, largest=(3, 12, 40), **backends):
        self.rng, self.grid = rng, model.random_grid(rng, api.ranks, largest)
        self.shape = tuple(self.grid["gdims"])
        self.real = model.pick(rng, [np.float32, np.float64, np.float64])
        dtypes = ["f32", "f32", "f16", "f32x3"]
        if self.real is np.float64:
            dtypes += ["f64"] * 6 + ["i16", "u8", "i64", "u32", "f64x2"]
        self.arrays, self.layout = {}, random_layout(rng)
        api.create_grid("g", **self.grid, **backends)
        for name in ("u", "v", "w", "m"):
            dtype = f"f{np.finfo(self.real).bits}" if name == "u" else model.pick(rng, dtypes)
            shape = [1 if name == "m" and rng.random() < 0.6 else n for n in self.shape]
            grid, layout = "g", self.layout
            if name == "m" or (name != "u" and rng.random() < 0.3):
                grid, layout = name, random_layout(rng)
                api.create_grid(name, **grid_like(rng, api.ranks, shape), **backends)
            api.create_field(name, grid=grid, dtype=dtype, **layout)
            self.arrays[name] = random_values(rng, shape, dtype)
            api.upload(name, self.arrays[name])
        dim = rng.integers(3)
        self.arrays["a"] = rng.standard_normal(
            [n if d == dim else 1 for d, n in enumerate(self.shape)]
        )
        self.number = rng.standard_normal()
        array = {"axis": "xyz"[dim], "values": self.arrays["a"].ravel()}
        self.keys = {
            "let": {"a": array, "k": self.number},
            "boundary": random_boundary(rng),
            "boundaries": {"v": random_boundary(rng), "a": random_boundary(rng)},
        }

    def read(self, name):
        rng, text, array = self.rng, name, self.arrays[name]
        widest = model.pick(rng, [0, 1, 1, 3, 16])
        offsets = (rng.integers(-widest, widest + 1, 3) * (rng.random(3) < 0.6)).tolist()
        if widest:
            text += str(offsets)
        if array.ndim == 4:
            lane = rng.integers(array.shape[3])
            text, array = f"lane({text}, {lane})", array[..., lane]
        boundary = self.keys["boundaries"].get(name, self.keys["boundary"])
        return text, shifted(
            np.broadcast_to(array.astype(self.real), self.shape), offsets, boundary
        )

    def leaf(self):
        choice, dim = self.rng.integers(12), self.rng.integers(3)
        points = self.shape[dim]
        if choice < 8:
            return self.read("uuvvwwma"[choice])
        if choice < 10:
            return [("k", self.number), ("0.3", 0.3)][choice - 8]
        values = np.arange(points) if choice == 10 else np.rint(np.fft.fftfreq(points, 1 / points))
        values = values.reshape([-1 if d == dim else 1 for d in range(3)]).astype(self.real)
        return f"{'index' if choice == 10 else 'mode'}({'xyz'[dim]})", values

    def term(self, depth):
        if depth == 0 or self.rng.random() < 0.15:
            return self.leaf()
        pattern, function = model.pick(self.rng, EXACT)
        texts, values = zip(*(self.term(depth - 1) for _ in range(pattern.count("{}"))))
        with np.errstate(all="ignore"):
            if all(isinstance(value, float) for value in values):
                return pattern.format(*texts), float(function(*map(np.float64, values)))
            if "where" in pattern or "&" in pattern:  # a comparison of numbers alone is in f64
                texts, values = zip(*(self.at_points(*term) for term in zip(texts, values)))
            result = function(*(np.asarray(value, self.real) for value in values))
        return pattern.format(*texts), result.astype(self.real)

    def at_points(self, text, value):
        return (
            (f"({text} + 0 * index(x))", self.real(value + 0))
            if isinstance(value, float)
            else (text, value)
        )

    def expression(self, depth=3):
        """It names `u` first, and so has that field's points and precision."""
        (first, a), (second, b) = self.read("u"), self.term(depth)
        with np.errstate(all="ignore"):
            return f"{first} + {second}", a + np.asarray(b, self.real)
