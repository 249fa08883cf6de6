"""Banded solves on a GPU, cosine transforms over FFTW-MPI, and checks of those and of `poisson`.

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
        solves_on_gpu(machine)
    elif (machine.build_dir / "fftw_fft").exists():
        on_cpu(machine)
