"""Transforms, and what is built on them, in passes: the time of a plain copy of the field.

The field is a product of three random vectors, so SciPy makes each result from those, and the
service compares every point with their product. A Poisson solution is put through its stencil.
"""

from functools import partial

import numpy as np
import scipy.fft
import scipy.signal

from measuring import benchmark, heading, judged, median_ms, row, serving, share_of_gpu, size_name

WIDE = [768, 384, 480]
CASES = [
    (WIDE, "f64"),
    (WIDE, "f32"),
    ([640, 336, 600], "f64"),
    ([735, 405, 441], "f64"),
    ([512] * 3, "f64"),
]
PLANES = [[4096, 4096, 1], [8192, 8192, 1], [16384, 16384, 1]]
# cuFFTMp 12.1 on four ranks under MPS on an H100, forward / inverse. Its inverse is not scaled.
CUFFTMP_MS = [
    ([512] * 3, "c128", "6.07 / 6.06"),
    ([512] * 3, "f64", "3.16 / 3.37"),
    (WIDE, "f64", "4.28 / 4.51"),
]
COMPLEX = {"f32": "c64", "f64": "c128"}


def product_of(vectors):
    """An expression and its `let`."""
    let, factors = {}, []
    for axis, vector in zip("xyz", vectors):
        let[f"r{axis}"] = {"axis": axis, "values": vector.real.tolist()}
        factors.append(f"r{axis}")
        if np.iscomplexobj(vector):
            let[f"i{axis}"] = {"axis": axis, "values": vector.imag.tolist()}
            factors[-1] = f"(r{axis} + 1j * i{axis})"
    return " * ".join(factors), let


class Field:
    """The field u, and the operations that are timed on it. Each gives its passes."""

    def __init__(self, api, gdims, dtype, pdims, copy_ms_per_byte, **settings):
        api.clear()
        self.api, self.gdims, self.dtype = api, gdims, dtype
        self.tolerance = 1e-5 if dtype in ("f32", "c64") else 1e-13
        self.pass_ms = copy_ms_per_byte * np.prod(gdims) * int(dtype[1:]) / 8
        self.vectors = [np.random.default_rng(n).standard_normal(n) for n in gdims]
        api.create_grid("g", gdims=gdims, pdims=pdims)
        for name in "uw":
            api.create_field(name, grid="g", dtype=dtype, **settings)
        expr, let = product_of(self.vectors)
        api.run("compute", expr=expr, let=let, out="u", grid="g")

    def timed(self, operation, **body):
        return median_ms(self.api, operation, trials=5, **body) / self.pass_ms

    def largest(self, expr, **body):
        return self.api.run("reduce", expr=f"abs({expr})", op="max", **body)["value"]

    def check(self, name, vectors):
        expr, let = product_of(vectors)
        size = np.prod([abs(vector).max() for vector in vectors])
        assert self.largest(f"{name} - {expr}", let=let) <= self.tolerance * size

    def made(self, operation, functions, **body):
        passes = self.timed(operation, field="u", out="v", **body)
        self.check("v", [function(vector) for function, vector in zip(functions, self.vectors)])
        return passes

    def forget(self, passes):
        self.api.delete("/v1/fields/v")
        return passes

    def there_and_back(self):
        first = scipy.fft.fft if self.dtype[0] == "c" else scipy.fft.rfft
        forward = self.made("fft", [first, scipy.fft.fft, scipy.fft.fft])
        inverse = self.timed("fft", field="v", out="w", direction="inverse")
        self.check("w", self.vectors)
        return self.forget([forward, inverse])

    def along(self, axis):
        functions = [scipy.fft.fft if dim == axis else np.array for dim in range(3)]
        return self.forget(self.made("fft", functions, axes=[axis]))

    def cosines(self, kind):
        function = partial(getattr(scipy.fft, kind[:3]), type=int(kind[3]))
        return [self.forget(self.made("fft", [function] * 3, kinds=kind))]

    def poisson(self, is_channel):
        """In the stencil, each axis has the conductances below and above a cell, over its width."""
        faces = [np.linspace(0, 2 * np.pi, n + 1) for n in self.gdims]
        body, rules, terms, let = {"operator": "fd2"}, ["periodic"] * 3, [], {}
        if is_channel:
            faces[2] = np.tanh(2 * np.linspace(-1, 1, self.gdims[2] + 1))
            body |= {"boundary": [*rules[:2], "neumann"], "faces": {"z": faces[2].tolist()}}
            rules[2] = "symmetric"
        passes, heaviest = self.timed("poisson", field="u", out="w", **body), 0
        for dim, axis in enumerate("xyz"):
            widths = np.diff(faces[dim])
            for side in (-1, 1):
                factor = f"{axis}{side + 1}"
                weights = 2 / (widths + np.roll(widths, -side)) / widths
                heaviest = max(heaviest, weights.max())
                if rules[dim] == "periodic":  # even, and a plane's lists would outgrow a request
                    factor = float(weights.mean())
                else:
                    let[factor] = {"axis": axis, "values": weights.tolist()}
                terms.append(f"{factor} * (w{[side * (d == dim) for d in range(3)]} - w)")
        mean = np.prod([np.average(v, weights=np.diff(f)) for v, f in zip(self.vectors, faces)])
        size = self.largest("w") * heaviest
        residual = self.largest(f"{' + '.join(terms)} - u + {mean}", let=let, boundary=rules)
        assert residual <= 10 * self.tolerance * size
        return [passes]

    def spectrum(self, name="u", lanes=1, **body):
        total = self.api.run("spectrum", fields=name, **body)["total"]
        expected = lanes * np.prod([np.mean(vector**2) for vector in self.vectors]) / 2
        assert abs(total - expected) <= 10 * self.tolerance * expected
        return [self.timed("spectrum", fields=name, **body)]

    def vector_spectrum(self):
        self.api.create_field("v", grid="g", dtype=f"{self.dtype}x3")
        self.api.run("fill", field="v", pattern="constant", value=0.5)
        assert abs(self.api.run("spectrum", fields="v")["energy"][0] - 0.375) <= self.tolerance
        return self.forget([self.timed("spectrum", fields="v")])

    def resampled(self, method, ratio):
        """Over the passes that are needed: one for all axes, or for `spectral` one for each."""

        def resample(vector):
            old, new = len(vector), int(len(vector) * ratio)
            if method == "spectral":
                return scipy.signal.resample(vector, new)
            positions = (np.arange(new) + 0.5) * old / new - 0.5
            return np.interp(positions, np.arange(old), vector, period=old)

        gdims = [int(n * ratio) for n in self.gdims]
        body = {"method": method, "gdims": gdims, "boundary": "periodic"}
        passes = self.forget(self.made("resample", [resample] * 3, **body))
        self.api.delete("/v1/grids/g.sized")
        sizes = ratio ** np.array([0, 3] if method == "linear" else [0, 1, 1, 2, 2, 3])
        return [passes / (sizes.sum() / 2)]


def measure(field_with, gdims, dtype):
    """Each row's name, its target and its figures."""
    field = field_with(gdims, dtype)
    yield "Real `fft` / its inverse", 3.7, field.there_and_back()
    yield "`dct2`", 3.8, field.cosines("dct2")
    yield "`poisson`, periodic", 6, field.poisson(False)
    yield "`poisson`, a stretched channel", 6, field.poisson(True)
    yield "`spectrum`", 3.2, field.spectrum()
    yield "`spectrum` of three lanes", 10, field.vector_spectrum()
    yield "`spectrum` along x at each z", 0.9, field.spectrum(axes="x", keep="z")
    linear = field.resampled("linear", 0.5) + field.resampled("linear", 1.25)
    yield "Linear `resample` to a half / to 5/4, over the passes needed", 1.5, linear
    yield "Spectral `resample` to 5/4, likewise", 1.5, field.resampled("spectral", 1.25)
    field = field_with(gdims, dtype, halo=1)
    yield "Real `fft` / its inverse, with halos", 3.7, field.there_and_back()
    yield "`poisson`, periodic, with halos", 6, field.poisson(False)
    yield "`dst1`, of one point less", 6, field_with([n - 1 for n in gdims], dtype).cosines("dst1")
    field = field_with(gdims, COMPLEX[dtype])
    yield "Complex `fft` / its inverse", 3.4, field.there_and_back()
    yield "Complex `fft` along x / y / z", 1.25, [field.along(axis) for axis in range(3)]


def print_table(api, title, pdims, cases, copy_ms_per_byte):
    def field_with(gdims, dtype, **settings):
        return Field(api, gdims, dtype, pdims, copy_ms_per_byte, **settings)

    names = [f"{size_name(gdims)} {dtype}" for gdims, dtype in cases]
    heading(f"Passes on {title}", "Operation", "Target", *names)
    for cells in zip(*[list(measure(field_with, *case)) for case in cases]):
        name, most, _ = cells[0]
        row(name, most, *(" / ".join(judged(f, most=most) for f in cell[2]) for cell in cells))


def print_planes(api, copy_ms_per_byte):
    """The longer of these lines go in strands, or through cuFFT."""
    heading("Passes on planes", "Grid", "`fft`", "Inverse", "`poisson`", "`spectrum`", "`dct2`")
    for gdims in PLANES:
        field = Field(api, gdims, "f64", [1, 1], copy_ms_per_byte)
        passes = field.there_and_back() + field.poisson(False) + field.spectrum()
        row(size_name(gdims), *(f"{each:.2f}" for each in passes + field.cosines("dct2")))


def against_cufftmp(api, copy_ms_per_byte):
    heading("`fft` / its inverse on that 2x2, ms", "Grid", "pencild", "cuFFTMp")
    for gdims, dtype, theirs in CUFFTMP_MS:
        field = Field(api, gdims, dtype, [2, 2], copy_ms_per_byte)
        ours = (f"{passes * field.pass_ms:.2f}" for passes in field.there_and_back())
        row(f"{size_name(gdims)} {dtype}", " / ".join(ours), theirs)


def print_tables(machine, _baselines):
    with serving(machine, 1) as api:
        case = benchmark(api, gdims=WIDE, dtype="f64", warmup=1, trials=7)
        copy_ms_per_byte = case["copy_ms"] / (8 * np.prod(WIDE))
        print_table(api, "one rank", [1, 1], CASES, copy_ms_per_byte)
        print_planes(api, copy_ms_per_byte)
    for percent in (100, 25):
        with share_of_gpu(percent), serving(machine, 4) as api:
            print_table(api, f"2x2, with {percent}% each", [2, 2], CASES, copy_ms_per_byte)
            against_cufftmp(api, copy_ms_per_byte)
