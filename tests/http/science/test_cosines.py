"""Cosine and sine transforms, against SciPy's."""

import itertools

import numpy as np
import pytest

from harness import model
from harness.arrays import ORDERS, assert_same_bits
from harness.scenarios import snapshot
from harness.signals import FLOATS, assert_close, noise, noisy_field
from harness.walls import COSINES, transformed

NORMS = ["backward", "ortho", "forward"]


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("kind", COSINES)
def test_every_kind_and_norm_both_ways(api, rng, kind):
    shapes = [(8, 6, 4), (7, 5, 9), (2, 3, 2) if kind == "dct1" else (1, 2, 1)]
    for shape, norm in itertools.product(shapes, NORMS):
        u = noise(rng, shape, model.pick(rng, FLOATS))
        api.upload("u", u)
        api.run("fft", field="u", out="modes", kinds=kind, norm=norm)
        modes = api.download("modes")
        assert modes.dtype == u.dtype
        assert_close(modes, transformed(u, [kind] * 3, norm=norm), (shape, norm))
        api.run("fft", field="u", kinds=kind, norm=norm, direction="inverse")
        expected = transformed(u, [kind] * 3, norm=norm, inverse=True)
        assert_close(api.download("u"), expected, (shape, norm))
        api.clear()


@pytest.mark.prefers_ranks(1, 4)
def test_random_mixtures_in_random_layouts(api, rng):
    for _ in range(35):
        u, settings = noisy_field(api, rng, "u")
        choices = model.pick(rng, [COSINES, COSINES + ["fourier"] * 6, ["dct2", "dst2", "fourier"]])
        kinds = [model.pick(rng, choices) for _ in range(3)]
        kinds = ["dst1" if (kind, n) == ("dct1", 1) else kind for kind, n in zip(kinds, u.shape)]
        axes = rng.permutation(3)[: model.pick(rng, [1, 2, 3, 3])].tolist()
        options, out = {"axes": axes, "norm": model.pick(rng, NORMS)}, model.pick(rng, "uv")
        context = (settings, kinds, options)
        api.run("fft", field="u", out=out, kinds=kinds, **options)
        modes, expected = api.download(out), transformed(u, kinds, **options)
        assert np.iscomplexobj(modes) == np.iscomplexobj(expected), context
        assert_close(modes, expected, context)
        if out != "u":
            assert_same_bits(api.download("u"), u)
        if rng.random() < 0.5:
            api.run("transpose", field=out, to=model.pick(rng, "xyz"))
        job = api.post("fft", field=out, out="back", direction="inverse", **options).json
        assert "warning" not in job, context
        assert_close(api.download("back"), u, context)
        assert_same_bits(api.download(out), modes)
        assert "basis" not in api.get("/v1/fields/back")
        api.clear()


@pytest.mark.ranks(1)
@pytest.mark.parametrize("dtype", ["f64", "c64"])
def test_every_set_of_axes_in_every_memory_order(api, rng, dtype):
    u, kinds = noise(rng, [9, 4, 6], dtype), ["dct2", "dst2", "dct2"]
    for order in ORDERS:
        api.create_grid("g", gdims=u.shape, mem_order=order)
        api.upload("u", u, grid="g")
        for axes in [[0], [1], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2]]:
            api.run("fft", field="u", out="v", kinds=kinds, axes=axes)
            assert_close(api.download("v"), transformed(u, kinds, axes), (order, axes))
            api.run("fft", field="v", axes=axes, direction="inverse")
            assert_close(api.download("v"), u, (order, axes))
        api.clear()


@pytest.mark.prefers_ranks(1, 2)
@pytest.mark.parametrize("shape", [(130, 66, 69), (40009, 3, 2), (3, 2, 40009)])
def test_arrays_of_many_tiles(api, rng, shape):
    for dtype, kinds in [("f64", ["dct2"] * 3), ("c64", ["dst4", "dst3", "dct1"])]:
        u = noise(rng, shape, dtype)
        api.upload(dtype, u)
        api.run("fft", field=dtype, kinds=kinds)
        assert_close(api.download(dtype), transformed(u, kinds))
        api.run("fft", field=dtype, direction="inverse")
        assert_close(api.download(dtype), u)


@pytest.mark.ranks(1)
@pytest.mark.parametrize("axis", range(3))
def test_lines_of_every_sort_of_length(api, rng, axis):
    """A GPU has its own FFT for even lengths up to a limit, with a stage for each of the factors
    8, 4, 2, 7, 5 and 3. It leaves the others to cuFFT."""
    for points in [4, 22, 30, 56, 64, 98, 105, 106, 360, 512, 1458, 2048, 2100, 4096, 4116]:
        for kind in ("dct2", model.pick(rng, COSINES)):
            u = noise(rng, np.roll([points, 7, 3], axis), model.pick(rng, FLOATS))
            step = {"field": "u", "axes": axis, "norm": model.pick(rng, NORMS)}
            api.upload("u", u)
            api.run("fft", kinds=kind, **step)
            context = (points, kind, u.dtype, step)
            assert_close(
                api.download("u"), transformed(u, [kind] * 3, [axis], step["norm"]), context
            )
            api.run("fft", direction="inverse", **step)
            assert_close(api.download("u"), u, context)
            api.clear()


def test_a_channel_is_transformed_and_comes_back_in_steps(api, rng):
    u = noise(rng, [8, 6, 5], "f64")
    api.upload("u", u)
    api.run("fft", field="u", kinds=["fourier", "fourier", "dct2"])
    expected = {"basis": ["halved", "fourier", "dct2"], "real_nx": 8, "dtype": "c128"}
    model.assert_has(api.get("/v1/fields/u"), expected)
    api.run("fft", field="u", axes=["x", "y"], direction="inverse")
    expected = {"basis": ["points", "points", "dct2"], "dtype": "f64", "grid": "u"}
    model.assert_has(api.get("/v1/fields/u"), expected)
    api.run("fft", field="u", axes="z", direction="inverse")
    assert_close(api.download("u"), u)


def test_a_nan_stays_in_its_line(api, rng):
    u = noise(rng, [12, 6, 4], "f64")
    u[3, 2, 1] = np.nan
    api.upload("u", u)
    for axis in range(3):
        api.run("fft", field="u", out="v", kinds="dct2", axes=axis)
        expected = transformed(u, ["dct2"] * 3, [axis])
        np.testing.assert_allclose(api.download("v"), expected, atol=1e-12)


def test_an_inverse_that_undoes_nothing_warns(api, rng):
    api.upload("u", noise(rng, [4, 4, 4], "f64"))
    api.run("fft", field="u", kinds="dct2", axes="z")
    for out, keys, word in [("a", {}, "points"), ("b", {"axes": "z", "kinds": "dst2"}, "dst2")]:
        job = api.post("fft", field="u", out=out, direction="inverse", **keys).json
        assert word in job["warning"]


def test_refusals_change_nothing(api):
    api.upload("u", np.ones((4, 1, 4)))
    api.upload("c", np.ones((4, 1, 4), complex))
    before = snapshot(api)
    for request, param, mentions in [
        ({"field": "u", "kinds": "dct5"}, "kinds", ["dct4"]),
        ({"field": "u", "kinds": "halved"}, "kinds", ["fourier"]),
        ({"field": "u", "kinds": ["dct2", "dct2"]}, "kinds", ["3"]),
        ({"field": "u", "kinds": "dct1"}, "kinds", ["two points", "y"]),
        ({"field": "u", "kinds": "dct2", "out": "c"}, "out", ["f64"]),
        (
            {"field": "c", "kinds": "dct2", "direction": "inverse", "real_nx": 6},
            "real_nx",
            ["dct2"],
        ),
    ]:
        api.post("fft", **request).refused(422, param, mentions)
    assert snapshot(api) == before
