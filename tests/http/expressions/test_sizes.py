"""Pencils of many blocks, the memory that an expression takes, and norms near the ends of f64."""

import itertools
import math

import numpy as np
import pytest

from harness import model
from harness.signals import noise

ALL_AXES = [dims for count in (1, 2, 3) for dims in itertools.combinations(range(3), count)]


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("shape", [(1100, 9, 35), (5, 300, 270), (70, 66, 3)], ids=str)
def test_every_point_counts_once(api, rng, shape):
    """Whole numbers, so that the sums are exact."""
    api.create_grid("g", gdims=shape, axis_contiguous=True)
    api.create_field("u", grid="g", axis=model.pick(rng, "xyz"))
    api.upload("u", u := rng.integers(0, 10, shape).astype("f8"))
    for expr, values in [
        ("u + 1", u + 1),
        ("u[1,-2,1] + u", np.roll(u, (-1, 2, -1), (0, 1, 2)) + u),
    ]:
        keys = {"expr": expr, "boundary": "periodic"}
        api.run("compute", **keys, out="v")
        assert np.array_equal(api.download("v"), values)
        for dims in ALL_AXES:
            out = "sum" + "".join(map(str, dims))
            api.run("reduce", **keys, axes=dims, out=out)
            assert np.array_equal(api.download(out), values.sum(dims, keepdims=True)), dims
            if len(dims) > 1:
                counts = api.run("histogram", **keys, axes=dims, bins=[0, 4, 9, 20])["counts"]
                expected = [(np.digitize(values, [4, 9]) == i).sum(dims) for i in range(3)]
                assert counts == np.stack(expected, -1).tolist(), dims


@pytest.mark.prefers_ranks(1)
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_a_result_too_large_for_the_caches_keeps_to_its_cells(api, rng, dtype):
    grid = {"gdims": [601, 43, 41], "pdims": [1, api.ranks]}
    api.create_grid("g", **grid)
    api.create_field("u", grid="g", dtype=dtype, halo=1)
    u = noise(rng, grid["gdims"], dtype)
    field = model.Field(grid, u, halo=1)
    field.scramble(rng, dtype, api, "u")
    api.upload("u", u)
    api.run("compute", expr="u * u", out="u")
    field.set_owned(u * u)
    field.assert_held_by(api, "u")


def test_the_same_input_gives_the_same_bits(api, rng):
    api.upload("u", rng.normal(size=(61, 130, 63)))
    keys = {"expr": "u * u[0,1,1]", "boundary": "edge"}
    assert len({api.run("reduce", **keys)["value"] for _ in range(10)}) == 1


def test_products_complex_sums_and_a_value_for_each_rank(api, rng):
    api.create_grid("u", gdims=[5, 4, 2 * api.ranks], pdims=[1, api.ranks])
    api.upload("u", u := rng.uniform(0.5, 1.5, (5, 4, 2 * api.ranks)))
    assert api.run("reduce", expr="2 * u", op="prod")["value"] == pytest.approx(
        (2 * u).prod(), 1e-12
    )
    assert api.run("reduce", expr="u + 2j", op="mean")["value"] == pytest.approx(
        [u.mean(), 2], 1e-12
    )
    greatest = api.run("reduce", expr="-u", op="max", scope="rank")["value"]
    assert greatest == [-part.min() for part in np.split(u, api.ranks, 2)]


@pytest.mark.ranks(4)
def test_only_the_planes_beside_a_cut_take_memory(launch, ranks):
    """Workspaces only grow, so what is pooled afterwards is the most that was ever taken."""
    api = launch(ranks).client()
    api.create_grid("g", gdims=[32, 512, 512], pdims=[2, 2])
    for name in ("u", "w", "out"):
        api.create_field(name, grid="g")
    plane, pencil = 32 * 256 * 8, 32 * 256 * 256 * 8

    def extra():
        return max(worker["memory_pooled"] for worker in api.get("/v1/cluster")["workers"])

    at_rest, keys = extra(), {"boundary": "periodic"}
    api.run("compute", expr="u[16,0,0] * w", out="out", **keys)
    assert extra() - at_rest < plane
    api.run("compute", expr="u[0,0,1] * w", out="out", **keys)
    assert plane <= extra() - at_rest < 2 * plane
    expr = "(u + u[0,-1,0]) * (w + w[0,0,-1])"
    for axes in ["z", ["x", "y"], ["y", "z"], ["x", "y", "z"]]:
        api.run("reduce", expr=expr, axes=axes, op="max", **keys)
    api.run("histogram", expr=expr, **keys)
    assert extra() - at_rest <= pencil / 10


@pytest.mark.parametrize("size", [1e200, 1e-200, 8e307, 5e-324, 1e154, 1e-160, 1.0])
def test_norm2_is_right_wherever_it_fits(api, size):
    api.upload("u", np.full((1, 2, 2), size))
    for keys in ({"field": "u"}, {"expr": "-u"}):
        assert api.run("reduce", op="norm2", **keys)["value"] == pytest.approx(2 * size, 1e-15, 0)


def test_each_norm_of_a_profile_has_its_own_scale(api, rng):
    u = rng.standard_normal((7, 6, 7, 2)) * np.array([1e300, 1, 1e-300, 0, 1e170, 1, 1])[:, None]
    u[..., 1] = u[..., ::-1, 1]
    u[3, 2, 5, 0], u[1, 1, 6, 0] = np.inf, np.nan
    api.upload("u", u)
    expected = [[math.hypot(*u[:, :, k, lane].ravel()) for lane in range(2)] for k in range(7)]
    norms = api.run("reduce", field="u", op="norm2", axes=["x", "y"])["value"]
    np.testing.assert_allclose(np.array(norms, "f8"), expected, 1e-14)


@pytest.mark.heavy
@pytest.mark.extra
@pytest.mark.ranks(1)
def test_a_pencil_of_more_than_2_to_the_31_points(launch, ranks):
    api, gdims = launch(ranks).client(), (1301, 1297, 1291)
    api.create_grid("g", gdims=gdims)
    api.run("compute", expr="index(z) / 6", out="u", grid="g", dtype="u8")
    levels = np.arange(1291) // 6
    profile = api.run("reduce", expr="u[0,0,1]", boundary="periodic", op="mean", axes=["x", "y"])
    assert profile["value"] == np.roll(levels, -1).tolist()
    assert api.run("histogram", field="u", bins=[0, 300])["counts"] == [math.prod(gdims)]
