"""Cosine transforms, Poisson solves and spectra: over the real FFT on a GPU, or over FFTW-MPI.

All of these are linear and act along one axis at a time. So a result is verified by weighing all
its points with a product of three random vectors, and the input with what each axis's matrix makes
of those.
"""

import numpy as np
import pytest

from harness.walls import banded, cosine, second_derivative, second_difference
from measuring import grid_name, heading, judged, median_ms, output_of, row, serving
from science_tables import ROUNDS, print_rounds

CHANNEL = ["periodic", "periodic", "neumann"]


class Cube:
    """The field u, of random f64, and the operations that are timed on it. Each gives its ms."""

    def __init__(self, api, points, **grid):
        self.api, self.points = api, points
        api.create_grid("g", gdims=points, **grid)
        api.create_field("u", grid="g", dtype="f64")
        api.run("fill", field="u", pattern="random")
        self.u = self.download("u")
        self.vectors = np.random.default_rng(0).standard_normal((3, points))

    def download(self, name):
        """In the field's own order, z first, which is the quickest."""
        return np.frombuffer(self.api.download_bytes(name, format="raw")).reshape([self.points] * 3)

    def weighed(self, array, matrices):
        x, y, z = (
            v @ matrices[dim] if dim in matrices else v for dim, v in enumerate(self.vectors)
        )
        return array @ x @ y @ z

    def timed(self, operation, **body):
        return median_ms(self.api, operation, field="u", out="v", **body)

    def real_fft(self):
        return median_ms(self.api, "fft", field="u", out="modes")

    def cosines(self, axes=(0, 1, 2)):
        ms, matrix = (
            self.timed("fft", kinds="dct2", axes=axes),
            cosine(np.eye(self.points), "dct2", 0),
        )
        expected = self.weighed(self.u, dict.fromkeys(axes, matrix))
        assert self.weighed(self.download("v"), {}) == pytest.approx(expected, rel=1e-9)
        self.api.delete("/v1/fields/v")
        return ms

    def poisson(self, boundary, is_stretched=False):
        faces = [np.linspace(0, 2 * np.pi, self.points + 1)] * 3
        request = {"boundary": boundary}
        if is_stretched:
            faces[2] = np.tanh(2 * np.linspace(-1, 1, self.points + 1))
            request["faces"] = {"z": faces[2]}
        ms, solution = self.timed("poisson", **request), self.download("v")
        matrix_of = second_difference if is_stretched else second_derivative
        found = sum(self.weighed(solution, {d: matrix_of(faces[d], boundary[d])}) for d in range(3))
        mean = np.average(self.u.mean((1, 2)), weights=np.diff(faces[2]))
        expected = self.weighed(self.u, {}) - mean * self.vectors.sum(1).prod()
        assert found == pytest.approx(expected, rel=1e-6)
        return ms

    def solve(self, axis, bands, periodic=False):
        ms = self.timed("solve", axis=axis, bands=bands, periodic=periodic)
        found = self.weighed(self.download("v"), {axis: banded(bands, self.points, periodic)})
        assert found == pytest.approx(self.weighed(self.u, {}), rel=1e-9)
        return ms

    def spectrum(self, **body):
        total = self.api.run("spectrum", fields="u", **body)["total"]
        assert total == pytest.approx(np.vdot(self.u, self.u) / self.u.size / 2, rel=1e-9)
        return median_ms(self.api, "spectrum", fields="u", **body)


def on_gpu(machine, points=512):
    heading(f"{points}³ f64 on one GPU", "Operation", "Target", "ms", "Over the real FFT")
    with serving(machine, 1) as api:
        cube = Cube(api, points)
        unit = cube.real_fft()
        for name, most, ms in [
            ("Real `fft`", None, unit),
            ("`dct2` along all three axes", 2.5, cube.cosines()),
            ("`dct2` along x", None, cube.cosines([0])),
            ("`dct2` along z", None, cube.cosines([2])),
            ("`poisson`, periodic", 2.4, cube.poisson(["periodic"] * 3)),
            ("`poisson`, a channel stretched in z", 2.6, cube.poisson(CHANNEL, is_stretched=True)),
            ("`poisson`, a uniform channel, `spectral`", 2.6, cube.poisson(CHANNEL)),
            ("`poisson`, walls on all sides, `spectral`", None, cube.poisson(["neumann"] * 3)),
            ("`spectrum`", 1.25, cube.spectrum()),
            ("`spectrum` along x at each z", None, cube.spectrum(axes="x", keep="z")),
        ]:
            row(name, f"≤ {most}" if most else "", f"{ms:.2f}", judged(ms / unit, most=most))


def solves_on_gpu(machine, points=512):
    heading(f"`solve` of {points}³ f64, in passes (at most 2.2 with three bands)", "Bands", *"xyz")
    with serving(machine, 1) as api:
        cube = Cube(api, points)
        copy = cube.timed("copy")
        for bands, most in (([1, 3, 1], 2.2), ([1, 2, 9, 2, 1], None)):
            for periodic in (False, True):
                passes = (cube.solve(axis, bands, periodic) / copy for axis in range(3))
                row(
                    f"{len(bands)}{', periodic' * periodic}",
                    *(judged(p, most=most) for p in passes),
                )


def on_cpu(machine):
    heading("256³ f64 `dct2` on two CPU ranks", "Ranks", "ms", "FFTW-MPI", "Ratio (at most 1)")
    for pdims in ([1, 2], [2, 1]):
        with serving(machine, 2) as api:
            cube = Cube(api, 256, pdims=pdims)
            rounds = [
                (cube.cosines(), float(output_of(machine, "fftw_fft", 256, "dct2", ranks=2)))
                for _ in range(ROUNDS)
            ]
        print_rounds(grid_name(pdims), rounds, 1)


def print_tables(machine, _baselines):
    if machine.device == "cuda":
        on_gpu(machine)
        solves_on_gpu(machine)
    elif (machine.build_dir / "fftw_fft").exists():
        on_cpu(machine)
