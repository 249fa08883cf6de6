"""Resampling, against np.pad with np.interp, and scipy.signal.resample."""

import itertools

import numpy as np
import pytest
import scipy.signal

from harness import model
from harness.arrays import assert_same_bits
from harness.scenarios import snapshot
from harness.signals import FLOATS, assert_close, noise, noisy_field
from harness.walls import widened

RULES = ["periodic", "symmetric", "reflect", "edge", 1.5, {"wall": -0.5}]
MARGIN = 6


def beyond(line, rule):
    if isinstance(rule, dict):
        return 2 * rule["wall"] - np.pad(line, MARGIN, "symmetric")
    if isinstance(rule, str):
        return np.pad(line, MARGIN, rule.replace("periodic", "wrap"))
    return np.pad(line, MARGIN, constant_values=rule)


def interpolated_line(line, positions, rules):
    padded = np.r_[beyond(line, rules[0])[:MARGIN], beyond(line, rules[1])[MARGIN:]]
    padded[MARGIN:-MARGIN] = line
    return np.interp(positions, np.arange(len(padded)) - MARGIN, padded)


def interpolated(u, gdims, positions, boundary):
    u = widened(u)
    for dim, (n, m) in enumerate(zip(u.shape, gdims)):
        at = positions.get("xyz"[dim], (np.arange(m) + 0.5) * n / m - 0.5)
        u = np.apply_along_axis(interpolated_line, dim, u, at, boundary[dim])
    return u


def by_scipy(u, gdims):
    if np.iscomplexobj(u):  # old versions lose a mode when they take a complex line to two points
        return by_scipy(u.real, gdims) + 1j * by_scipy(u.imag, gdims)
    for dim, points in enumerate(gdims):
        u = scipy.signal.resample(widened(u), points, axis=dim)
    return u


def random_target(api, rng, u, dtype):
    """A size, and the keys that ask for it."""
    gdims = [model.pick(rng, [n, 2 * n, 1, int(rng.integers(1, 16))]) for n in u.shape[:3]]
    way = model.pick(rng, ["gdims", "itself", "grid", "out"])
    if way in ("gdims", "itself"):
        return gdims, {"gdims": gdims, "out": "v" if way == "gdims" else "u"}
    noisy_field(api, rng, "w", dtype, gdims)
    return gdims, {"out": "w"} if way == "out" else {"out": "v", "grid": "w"}


@pytest.mark.prefers_ranks(1, 4)
def test_linear_with_any_rules_positions_and_layouts(api, rng):
    for _ in range(30):
        u, settings = noisy_field(api, rng, "u", model.pick(rng, [*FLOATS, "f64", "f32x2"]))
        gdims, keys = random_target(api, rng, u, settings["dtype"])
        boundary = [[model.pick(rng, RULES) for _ in range(2)] for _ in range(3)]
        positions = {
            name: rng.uniform(-5, n + 4, m)
            for name, n, m in zip("xyz", u.shape, gdims)
            if rng.random() < 0.4
        }
        result = api.run("resample", field="u", positions=positions, boundary=boundary, **keys)
        assert (result["gdims"], result["method"]) == (gdims, "linear")
        expected = interpolated(u, gdims, positions, boundary)
        assert_close(api.download(keys["out"]), expected, (settings, keys, boundary))
        if keys["out"] != "u":
            assert_same_bits(api.download("u"), u)
        api.clear()


@pytest.mark.prefers_ranks(1, 3)
def test_spectral_in_any_layouts(api, rng):
    for _ in range(30):
        u, settings = noisy_field(api, rng, "u")
        gdims, keys = random_target(api, rng, u, settings["dtype"])
        api.run("resample", field="u", method="spectral", **keys)
        error = np.abs(api.download(keys["out"]) - by_scipy(u, gdims)).max()
        assert error < (1e-5 if u.real.dtype == np.float32 else 1e-12), (settings, keys)
        api.clear()


@pytest.mark.parametrize("dtype", ["f64", "c128"])
def test_spectral_between_all_small_sizes(api, rng, dtype):
    for n, m in itertools.product([1, 2, 3, 4, 6], repeat=2):
        u = noise(rng, [n] * 3, dtype)
        api.upload("u", u)
        api.run("resample", field="u", gdims=m, method="spectral")
        np.testing.assert_allclose(api.download("u"), by_scipy(u, [m] * 3), atol=1e-12)
        api.clear()


@pytest.mark.parametrize("dtype", ["f64", "c128"])
def test_spectral_on_lines_too_long_for_a_tile(api, rng, dtype):
    u, gdims = noise(rng, [15013, 3, 2], dtype), [20000, 3, 2]
    api.upload("u", u)
    api.run("resample", field="u", gdims=gdims, method="spectral")
    np.testing.assert_allclose(api.download("u"), by_scipy(u, gdims), atol=1e-12)


def test_whole_positions_copy_bits_and_need_no_boundary(api, rng):
    u = noise(rng, [5, 4, 3], "f64")
    u[1, 1, 1], u[3, 0, 2], u[2, 2, 0] = np.nan, np.inf, -0.0
    api.upload("u", u)
    api.run("resample", field="u", positions={"x": [4, 0, 2, 3]})
    assert_same_bits(api.download("u"), u[[4, 0, 2, 3]])


def test_components_share_a_new_grid_like_their_old_one(api, rng):
    api.create_grid("g", gdims=8, mem_order="zxy", remainder="last")
    for name in "uv":
        api.upload(name, noise(rng, [8] * 3, "f32"), grid="g")
        assert api.run("resample", field=name, gdims=4)["grid"] == "g.sized"
    old, new = api.get("/v1/grids/g"), api.get("/v1/grids/g.sized")
    model.assert_has(new, {key: old[key] for key in ("pdims", "mem_order", "remainder")})


def test_modes_along_other_axes_stay_modes(api, rng):
    u = noise(rng, [6, 4, 5], "f64")
    api.upload("u", u)
    api.run("fft", field="u", axes=["x", "y"])
    api.run("resample", field="u", gdims=[4, 4, 9], boundary="edge")
    api.run("fft", field="u", axes=["x", "y"], direction="inverse")
    assert_close(api.download("u"), interpolated(u, [6, 4, 9], {}, [["edge"] * 2] * 3))


def test_refusals_change_nothing(api):
    api.upload("u", np.ones((4, 4, 4)))
    api.upload("small", np.ones((2, 2, 2), np.float32))
    api.upload("whole", np.ones((4, 4, 4), np.int32))
    api.run("fft", field="u", out="modes", axes="z")
    before, spectral = snapshot(api), {"method": "spectral", "gdims": 8}
    for request, param, mentions in [
        ({}, "gdims", ["grid"]),
        ({"gdims": 2, "grid": "small"}, "gdims", ["both"]),
        ({"gdims": [2, 0, 2]}, "gdims", ["y"]),
        ({"gdims": 2**31 - 1, "boundary": 0}, "gdims", []),
        ({"gdims": [4, 8, 4]}, "boundary", ['"u"', "along y", "low"]),
        ({"gdims": 8, "boundary": [0, 0, [0, None]]}, "boundary", ["along z", "high"]),
        ({"gdims": 2, "positions": {"z": [0, 1, 2]}}, "positions", ["3 numbers", "2 new"]),
        ({"positions": {"z": [0, 1e300]}, "boundary": "edge"}, "positions", ["1e15"]),
        ({"positions": {"z": []}}, "positions", ["numbers"]),
        ({"gdims": 2, "method": "cubic"}, "method", ["spectral"]),
        ({**spectral, "positions": {"z": list(range(8))}}, "positions", ["linear"]),
        ({**spectral, "boundary": "edge"}, "boundary", ["periodic"]),
        ({"gdims": 3, "out": "small"}, "out", ["[2,2,2]"]),
        ({"out": "small"}, "out", ["f32"]),
        ({"field": "whole", "gdims": 2}, "field", ["i32"]),
        ({"field": "modes", "gdims": 2}, "field", ["along z", "inverse"]),
    ]:
        api.post("resample", **{"field": "u", **request}).refused(422, param, mentions)
    api.post("resample", field="u", grid="nobody").refused(404, "grid")
    api.post("resample", field="u", gdims=20000, boundary=0).refused(507)
    assert snapshot(api) == before
