"""Poisson problems with walls, against dense solves."""

import itertools

import numpy as np
import pytest

from harness import model
from harness.arrays import assert_same_bits
from harness.scenarios import snapshot
from harness.signals import FLOATS, assert_close, noise, noisy_field, tolerance
from harness.walls import WALLS, dense_poisson, second_difference, stretched

KINDS = dict(zip(map(str, WALLS), ["fourier", "dct2", "dst2", "dct4", "dst4"]))


def solve_and_compare(api, f, out, request, context):
    faces = [
        request.get("faces", {}).get(name, np.linspace(0, length, points + 1))
        for name, length, points in zip("xyz", request["lengths"], f.shape)
    ]
    operator = request.get("operator", "fd2")
    expected, mean = dense_poisson(f, faces, request["boundary"], operator, request.get("shift", 0))
    result = api.run("poisson", field="f", out=out, **request)
    context, error = (context, request), 20 * tolerance(f)
    assert np.abs(api.download(out) - expected).max() <= error * max(1, abs(expected).max()), (
        context
    )
    assert abs(complex(*np.ravel(result["mean_removed"])) - mean) <= error, context
    assert result["operator"] == operator
    assert result["lengths"] == pytest.approx([np.ptp(positions) for positions in faces])


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("way", ["spectral", "fd2", "stretched"])
def test_every_combination_of_walls(api, rng, way):
    f = noise(rng, [5, 4, 3], "f64") + 1
    api.upload("f", f)
    for boundary in itertools.product(WALLS, repeat=3):
        request = {"boundary": boundary, "lengths": [3, 2, 2.5]}
        walled = [dim for dim in range(3) if boundary[dim] != "periodic"]
        if way != "stretched":
            request["operator"] = way
        elif walled:
            dim = model.pick(rng, walled)
            request["faces"] = {"xyz"[dim]: stretched(rng, f.shape[dim])}
        else:
            continue
        solve_and_compare(api, f, "u", request, way)
    assert_same_bits(api.download("f"), f)


@pytest.mark.prefers_ranks(1, 3)
def test_random_layouts_sizes_and_types(api, rng):
    for _ in range(30):
        shape = rng.permutation(
            [model.pick(rng, sizes) for sizes in ([1, 2], [1, 3, 6], [7, 8, 19])]
        )
        f, settings = noisy_field(api, rng, "f", model.pick(rng, FLOATS), shape.tolist())
        boundary = [model.pick(rng, WALLS + WALLS[:2] * 3) for _ in range(3)]
        request = {"boundary": boundary, "lengths": rng.uniform(0.5, 1.5, 3) * shape}
        dim = rng.integers(3)
        if boundary[dim] != "periodic":
            request["faces"] = {"xyz"[dim]: stretched(rng, shape[dim])}
        else:
            request["operator"] = model.pick(rng, ["spectral", "fd2"])
        request["shift"] = model.pick(rng, [0, 0, 0.3, 40])
        before, out = api.get("/v1/fields/f"), model.pick(rng, "fu")
        solve_and_compare(api, f, out, request, settings)
        assert api.get(f"/v1/fields/{out}") == {**before, "name": out}
        api.clear()


@pytest.mark.ranks(4)
@pytest.mark.parametrize("shared", [2, 5, 130])
def test_walls_on_slabs_that_are_empty_or_uneven(api, rng, shared):
    api.create_grid("g", gdims=[2, 2, 130], gdims_dist=[2, 2, shared], pdims=[1, 4])
    for wall in [*WALLS[1:], "neumann", "neumann"]:
        f = noise(rng, [2, 2, 130], model.pick(rng, ["f64", "c128"])) + 1
        api.upload("f", f, grid="g")
        boundary = [model.pick(rng, WALLS[:2]), "periodic", wall]
        request = {
            "boundary": boundary,
            "lengths": [30, 20, 1],
            "faces": {"z": stretched(rng, 130) / 20},
        }
        solve_and_compare(api, f, "f", request, shared)
        api.delete("/v1/fields/f")


@pytest.mark.prefers_ranks(1, 4)
def test_a_tall_channel_with_very_thin_cells_at_its_walls(api, rng):
    """The faces take a long command, and the waves along x are too long for a plain elimination."""
    faces = np.tanh(4 * np.linspace(-1, 1, 302))
    widths, lengths = np.diff(faces), [1e7, 3, 1]
    u = noise(rng, [70, 6, 301], "f64")
    u -= np.average(u.mean((0, 1)), weights=widths)
    wave = np.cos(2 * np.pi * np.arange(70) / 70)[:, None, None] * np.ones(u.shape)
    request = {"boundary": ["periodic", "periodic", "neumann"], "faces": {"z": faces}}

    along_x = second_difference(np.linspace(0, 1e7, 71), "periodic")
    api.upload("f", np.einsum("ai,ijk->ajk", along_x, wave))
    api.run("poisson", field="f", lengths=lengths, **request)
    np.testing.assert_allclose(api.download("f"), wave, atol=1e-10)

    matrices = [
        second_difference(np.linspace(0, 6, 71), "periodic"),
        second_difference(np.linspace(0, 3, 7), "periodic"),
        second_difference(faces, "neumann"),
    ]
    f = sum(np.moveaxis(np.tensordot(m, u, (1, dim)), 0, dim) for dim, m in enumerate(matrices))
    api.upload("f", f + 3)
    result = api.run("poisson", field="f", lengths=[6, 3, 1], **request)
    assert result["mean_removed"] == pytest.approx(3, abs=1e-8)
    np.testing.assert_allclose(api.download("f"), u, atol=1e-9)


@pytest.mark.prefers_ranks(1, 4)
def test_the_solution_for_a_transform_is_the_solutions_transform(api, rng):
    for _ in range(15):
        f, settings = noisy_field(api, rng, "f", model.pick(rng, ["f64", "c128"]))
        boundary = [model.pick(rng, WALLS + WALLS[:2] * 3) for _ in range(3)]
        axes = rng.permutation(3).tolist()
        request = {"boundary": boundary, "operator": model.pick(rng, ["spectral", "fd2"])}
        if boundary[axes[2]] != "periodic" and request["operator"] == "fd2":
            request["faces"] = {"xyz"[axes[2]]: stretched(rng, f.shape[axes.pop()])}
        step = {"axes": axes, "norm": model.pick(rng, ["backward", "ortho", "forward"])}
        api.run("fft", field="f", out="modes", kinds=[KINDS[str(w)] for w in boundary], **step)
        means = [
            api.run("poisson", field=name, **request)["mean_removed"] for name in ("f", "modes")
        ]
        assert complex(*np.ravel(means[1])) == pytest.approx(
            complex(*np.ravel(means[0])), abs=1e-12
        )
        api.run("fft", field="modes", direction="inverse", **step)
        found, expected = api.download("modes"), api.download("f")
        np.testing.assert_allclose(found, expected, atol=1e-10, err_msg=str((settings, request)))
        api.clear()


def test_one_word_is_a_wall_on_every_side(api):
    x, y, z = np.meshgrid(*((np.arange(n) + 0.5) / n for n in (8, 6, 5)), indexing="ij")
    u = np.sin(np.pi * x) * np.sin(2 * np.pi * y) * np.sin(np.pi * z)
    api.upload("f", -6 * np.pi**2 * u)
    assert api.run("poisson", field="f", boundary="dirichlet", lengths=1)["mean_removed"] == 0
    assert_close(api.download("f"), u)


def test_refusals_change_nothing(api):
    api.upload("f", np.ones((4, 4, 2)))
    api.run("fft", field="f", out="modes", kinds="dct2", axes="z")
    before, walls = snapshot(api), {"boundary": "neumann"}
    for request, param, mentions in [
        ({"boundary": "wall"}, "boundary", ["dirichlet"]),
        ({"boundary": ["neumann", "dirichlet"]}, "boundary", ["array of 3"]),
        (
            {"boundary": ["periodic", ["periodic", "neumann"], "neumann"]},
            "boundary",
            ["y", "one end"],
        ),
        ({"faces": {"z": [0, 1, 3]}}, "faces", ["periodic", "boundary"]),
        ({"faces": {"z": [0, 1]}, **walls}, "faces", ["2 positions", "give 3"]),
        ({"faces": {"z": [0, 1, 1]}, **walls}, "faces", ["1 and 2", "rise"]),
        ({"faces": {"z": [0, 1, 1e200]}, **walls}, "faces", ["1e100"]),
        ({"faces": {"z": [0, 1, "2"]}, **walls}, "faces", ["numbers"]),
        ({"faces": {"w": [0, 1, 2]}, **walls}, "faces", ["axis"]),
        ({"faces": [0, 1, 2], **walls}, "faces", ["axis"]),
        ({"faces": {"z": [0, 1, 2], "x": [0, 1, 2, 3, 4]}, **walls}, "faces", ["one axis"]),
        ({"faces": {"z": [0, 1, 2]}, "operator": "spectral", **walls}, "operator", ["fd2"]),
        ({"shift": -1}, "shift", ["at least 0"]),
        ({"shift": "1"}, "shift", ["number"]),
        ({"field": "modes"}, "boundary", ["dct2", "fourier"]),
        ({"field": "modes", "faces": {"z": [0, 1, 2]}, **walls}, "faces", ["inverse"]),
    ]:
        api.post("poisson", **{"field": "f", **request}).refused(422, param, mentions)
    assert snapshot(api) == before
