"""Banded solves along an axis, against SciPy's."""

import itertools

import numpy as np
import pytest
import scipy.linalg

from harness import model
from harness.arrays import assert_same_bits
from harness.scenarios import snapshot
from harness.signals import FLOATS, noise, noisy_field, tolerance
from harness.walls import banded, widened


def solve_and_compare(api, right_side, context, axis, bands, periodic, **request):
    matrix = banded(bands, right_side.shape[axis], periodic)
    lines = np.moveaxis(widened(right_side), axis, 0)
    q, r = scipy.linalg.qr(matrix)  # LAPACK's LU fails on some periodic systems
    expected = scipy.linalg.solve_triangular(r, q.T @ lines.reshape(len(q), -1)).reshape(
        lines.shape
    )
    out = api.run("solve", axis=axis, bands=bands, periodic=periodic, **request)["out"]
    found = api.download(out)
    error = np.finfo(found.dtype).eps + 1e-14 * np.linalg.cond(matrix)
    assert found.dtype == right_side.dtype
    assert np.abs(np.moveaxis(found, axis, 0) - expected).max() <= error * abs(expected).max(), (
        context,
        axis,
        bands,
        periodic,
    )


def random_bands(rng, points, periodic):
    """No diagonal dominates, so many need pivoting."""
    while True:
        choices = [0, rng.normal(), rng.normal(size=points), rng.normal(size=points)]
        bands = [choices[rng.integers(4)] * rng.normal() for _ in range(model.pick(rng, [3, 5]))]
        singular_values = scipy.linalg.svdvals(banded(bands, points, periodic))
        if singular_values[-1] > 1e-7 * singular_values[0]:
            return bands


@pytest.mark.prefers_ranks(1, 3, 4)
def test_random_systems_layouts_and_types(api, rng):
    for _ in range(30):
        axis, shape = int(rng.integers(3)), rng.integers(1, 9, 3).tolist()
        shape[axis] = model.pick(rng, [1, 2, 3, 4, 16, 17, 50, 131, 170])
        f, settings = noisy_field(api, rng, "f", model.pick(rng, FLOATS), shape)
        periodic, out = bool(rng.integers(2)), model.pick(rng, "fuv")
        if out == "v":  # it exists, in another layout
            noisy_field(api, rng, "v", api.get("/v1/fields/f")["dtype"], shape)
        bands = random_bands(rng, shape[axis], periodic)
        solve_and_compare(api, f, settings, axis, bands, periodic, field="f", out=out)
        if out != "f":
            assert_same_bits(api.download("f"), f)
        api.clear()


@pytest.mark.ranks(4)
@pytest.mark.parametrize("shared", [2, 5, 99, 100])
def test_pieces_that_are_empty_uneven_or_thinner_than_the_bands(api, rng, shared):
    api.create_grid("g", gdims=[3, 2, 100], gdims_dist=[3, 2, shared], pdims=[1, 4])
    f = noise(rng, [3, 2, 100], "f64")
    api.upload("f", f, grid="g")
    for periodic in [False, True] * 4:
        bands = random_bands(rng, 100, periodic)
        solve_and_compare(api, f, shared, 2, bands, periodic, field="f", out="u")


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize(
    ("bands", "periodic"),
    [
        ([1, 0, 1], False),  # a diagonal of zeros
        ([1, 1e-14, -1], False),  # elimination in order would lose every digit
        ([1, 0, 0], True),  # a shift, singular without its corner
        ([2, 1, 0], True),  # without its corner, the inverse grows as 2^n
        ([1, -1.7, 1], True),  # indefinite
        ([0, 0, 0, 0, 1], True),
        ([-1, -1, 1, 0.3, 0], True),  # row pivoting would let the corner's column grow
    ],
    ids=str,
)
def test_systems_that_plain_elimination_gets_wrong(api, rng, bands, periodic):
    f = noise(rng, [2, 3, 200], "f64")
    api.upload("f", f)
    solve_and_compare(api, f, None, 2, bands, periodic, field="f")


@pytest.mark.prefers_ranks(1, 4)
def test_equations_of_very_different_scales(api, rng):
    f, scales = noise(rng, [2, 2, 90], "f64"), 10 ** rng.uniform(-100, 100, 90)
    api.upload("f", f * scales)
    api.run("solve", field="f", axis="z", bands=[scales, 4 * scales, scales])
    expected = scipy.linalg.solve(banded([1, 4, 1], 90, False), f.reshape(4, 90).T)
    np.testing.assert_allclose(api.download("f").reshape(4, 90).T, expected, atol=tolerance(f))


@pytest.mark.prefers_ranks(1, 4)
def test_a_cumulative_sum_of_integers_is_exact(api, rng):
    counts = rng.integers(-1000, 1000, (40, 33, 70), dtype=np.int32)
    api.upload("counts", counts)
    for axis in range(3):
        result = api.run("solve", field="counts", axis="xyz"[axis], bands=[-1, 1, 0], out="sums")
        assert result["dtype"] == "f64"
        np.testing.assert_array_equal(api.download("sums"), counts.cumsum(axis))


@pytest.mark.prefers_ranks(1, 4)
def test_each_lane_of_a_vector_is_solved(api, rng):
    v = rng.normal(size=(37, 60, 60, 3))
    api.upload("v", v)
    for axis in range(3):
        solve_and_compare(api, v, None, axis, [1, 3, -1], axis == 1, field="v", out="w")


@pytest.mark.prefers_ranks(1, 4)
def test_the_right_side_may_be_an_expression_of_out_itself(api, rng):
    u = noise(rng, [6, 48, 5], "f64")
    api.upload("u", u)
    right_side = 0.75 * (np.roll(u, -1, 1) - np.roll(u, 1, 1))
    keys = {"expr": "a * (u[0,1,0] - u[0,-1,0])", "let": {"a": 0.75}, "boundary": "periodic"}
    for out in "du":
        solve_and_compare(api, right_side, out, 1, [0.25, 1, 0.25], True, out=out, **keys)


@pytest.mark.ranks(1)
def test_factors_that_outweigh_the_memory_are_refused(connect, ranks):
    api = connect(ranks, "--memory-limit", "16M")
    api.upload("f", np.ones((1, 1, 200_000), np.float32))
    request = {"field": "f", "axis": "z", "bands": [1, 2, 9, 2, 1], "periodic": True}
    api.post("solve", **request).refused(507, mentions=["factors"])


@pytest.mark.prefers_ranks(1, 4)
def test_refusals_change_nothing(api, rng):
    api.upload("f", noise(rng, [4, 5, 300], "f64"))
    api.upload("counts", np.ones((4, 5, 300), np.int32))
    before = snapshot(api)
    links = np.r_[0, rng.uniform(0.1, 10, 299), 0]
    insulated = [links[:-1], -links[:-1] - links[1:], links[1:]]  # singular but for rounding
    for request, param, mentions in [
        ({"bands": [1, -2, 1], "periodic": True}, "bands", ["singular"]),
        ({"bands": [1, -4, 6, -4, 1], "periodic": True}, "bands", ["singular"]),
        ({"bands": [0.5, 1, 0.5], "periodic": True}, "bands", ["singular"]),
        ({"bands": insulated}, "bands", ["singular"]),
        ({"bands": [1, 0, 1], "axis": "y"}, "bands", ["singular"]),
        ({"bands": [0, 0, 0]}, "bands", ["singular"]),
        ({"bands": [1, 0, 0], "field": None, "expr": "2 * f", "out": "f"}, "bands", ["singular"]),
        ({"bands": [1, 0, 0], "out": "new"}, "bands", ["singular"]),
        ({"bands": [1, 2]}, "bands", ["3 or 5"]),
        ({"bands": [1, "2", 1]}, "bands", ["number"]),
        ({"bands": [np.ones(299), 4, 1]}, "bands", ["299", "300 points"]),
        ({"field": "counts"}, "out", ["i32", "f64"]),
        ({"field": None, "expr": "f"}, "out", ["missing"]),
        ({"boundary": "periodic"}, "field", ["expr"]),
        ({"axis": None}, "axis", []),
    ]:
        keys = {"field": "f", "axis": "z", "bands": [1, 4, 1], **request}
        keys = {key: value for key, value in keys.items() if value is not None}
        api.post("solve", **keys).refused(422, param, mentions)
    assert snapshot(api) == before


@pytest.mark.parametrize("simd", ["portable", "avx2", "avx512"])
def test_full_vectors_of_lines_with_each_set_of_instructions(launch, machine, rng, simd):
    if machine.has_gpus:
        pytest.skip("a GPU has one set")
    with launch(2, environment={"PENCIL_SIMD": simd}).client() as api:
        for dtype in ("f32", "f64", "c128"):
            f = noise(rng, [43, 37, 70], dtype)
            api.upload(dtype, f)
            for axis, periodic, count in itertools.product(range(3), [False, True], [3, 5]):
                bands = [rng.uniform(-1, 1, f.shape[axis]) for _ in range(count)]
                bands[count // 2] += 5
                solve_and_compare(
                    api, f, dtype, axis, bands, periodic, field=dtype, out=f"{dtype}_u"
                )
