"""Reductions, held against NumPy in 64 bits, and the barrier."""

import itertools

import numpy as np
import pytest

from harness import model
from harness.arrays import SCALARS, lane_shape, scalar_of

OPERATIONS = {
    "sum": np.sum,
    "prod": np.prod,
    "min": np.min,
    "max": np.max,
    "absmax": lambda array, axis: np.abs(array).max(axis),
    "mean": np.mean,
    "norm2": lambda array, axis: np.sqrt(np.square(array.astype("f8")).sum(axis)),
}


def numbers(rng, gdims, dtype):
    """Odd integers and reals near 1, so that a product neither vanishes nor overflows."""
    scalar, shape = scalar_of(dtype), (*gdims, *lane_shape(dtype))
    if scalar.kind in "iu":
        return (rng.integers(0 if scalar.kind == "u" else -100, 100, shape) | 1).astype(scalar)
    reals = rng.uniform(0.9, 1.1, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return (reals[0] + 1j * reals[1] if scalar.kind == "c" else reals[0]).astype(scalar)


def expected_value(array, op, dims=(0, 1, 2)):
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    return OPERATIONS[op](array.astype(f"{array.dtype.kind}8"), axis=tuple(dims))


def assert_close(actual, expected, context):
    if np.asarray(expected).dtype.kind == "f":
        assert np.shape(actual) == np.shape(expected), context
        np.testing.assert_allclose(actual, expected, 1e-11, 1e-11, err_msg=str(context))
    else:
        assert actual == expected.tolist(), context


def field_with_noisy_margins(api, rng, grid, dtype):
    layout = {"axis": model.pick(rng, "xyz"), "halo": 1, "padding": [1, 0, 1]}
    api.create_grid("g", **grid)
    api.create_field("u", grid="g", dtype=dtype, **layout)
    array = numbers(rng, grid["gdims"], dtype)
    field = model.Field(grid, array, **layout)
    field.scramble(rng, dtype, api, "u")
    api.upload("u", array)
    return field, array


@pytest.mark.prefers_ranks(1, 3, 4, 7)
def test_every_operation_on_every_scalar(api, rng):
    for dtype in (*SCALARS, "f16x2", "f32x3", "i8x16"):
        grid = model.random_grid(rng, api.ranks, (3, 14))
        _, array = field_with_noisy_margins(api, rng, grid, dtype)
        for op in OPERATIONS:
            if (op, dtype[0]) != ("prod", "c"):
                value = api.run("reduce", field="u", op=op)["value"]
                assert_close(value, expected_value(array, op), (grid, dtype, op))
        api.clear()


@pytest.mark.prefers_ranks(1, 4, 6)
@pytest.mark.parametrize("dtype", ["f64", "i16", "f32x3"])
def test_profiles_and_planes(api, rng, dtype):
    for dims in (*itertools.combinations(range(3), 1), *itertools.combinations(range(3), 2)):
        grid = model.random_grid(rng, api.ranks, (3, 14))
        _, array = field_with_noisy_margins(api, rng, grid, dtype)
        for op in OPERATIONS:
            body = {"field": "u", "op": op, "axes": ["xyz"[dim] for dim in dims]}
            expected = expected_value(array, op, dims)
            assert_close(api.run("reduce", **body)["value"], expected, (grid, body))
            api.run("reduce", **body, out=op)
            assert_close(api.download(op).tolist(), np.expand_dims(expected, dims), (grid, body))
        api.clear()


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("axis", "xyz")
def test_planes_into_fields_of_any_layout_that_they_may_read(api, rng, axis):
    array = numbers(rng, [5, 6, 7], "f64")
    pdims = [2, 2] if api.ranks == 4 else [api.ranks, 1]
    api.create_grid("g", gdims=array.shape, pdims=pdims)
    api.upload("u", array, grid="g")
    dim = "xyz".index(axis)
    mean = array.mean(dim, keepdims=True)
    api.create_grid("plane", gdims=mean.shape, pdims=pdims, axis_contiguous=True)
    for name, layout in {"alike": {}, "edged": {"halo": 1}, "turned": {"axis": "y"}}.items():
        api.create_field(name, grid="plane", **layout)
        api.run("reduce", field="u", op="mean", axes=axis, out=name)
        assert_close(api.download(name), mean, name)
        api.run("reduce", expr=f"(u - {name})**2", op="mean", axes=axis, out=name)
        assert_close(api.download(name), array.var(dim, keepdims=True), name)


def test_a_value_for_each_rank(api, rng):
    grid = {"gdims": [9, 10, 11], "pdims": [api.ranks, 1]}
    field, array = field_with_noisy_margins(api, rng, grid, "f32")
    for op in OPERATIONS:
        owned = [array[model.box(own["start"], own["count"])] for own in field.pencils]
        expected = np.array([expected_value(part, op) for part in owned])
        assert_close(api.run("reduce", field="u", op=op, scope="rank")["value"], expected, op)


@pytest.mark.parametrize(
    ("array", "op", "value"),
    [
        (np.full((40, 40, 40), 60000, "f2"), "sum", 60000 * 40**3),
        (np.full((64, 64, 65), 1 + 2**-20, "f4"), "sum", (1 + 2**-20) * 64 * 64 * 65),
        (np.full((40, 40, 40), 255, "u1"), "sum", 255 * 40**3),
        (np.array([[[2**53, 1, 2, 0]]]), "sum", 2**53 + 3),
        (np.array([[[-128, 127]]], "i1"), "absmax", 128),
        (np.array([[[-3.0, -2.0]]]), "max", -2),
        (np.array([[[3, 2]]], "u8"), "min", 2),
        (np.array([[[2**64 - 1, 2]]], "u8"), "max", 2**64 - 1),
        (np.array([[[np.inf, 1]]]), "sum", "inf"),
        (np.array([[[-np.inf, 1]]]), "min", "-inf"),
    ],
    ids=lambda value: getattr(value, "dtype", value).__str__(),
)
def test_wide_accumulation_and_extremes(api, array, op, value):
    api.upload("u", array)
    assert str(api.run("reduce", field="u", op=op)["value"]).removesuffix(".0") == str(
        value
    ).removesuffix(".0")


@pytest.mark.parametrize("point", [(0, 0, 0), (3, 9, 4), (16, 17, 18)], ids=str)
def test_nan_propagates(api, point):
    array = np.ones((17, 18, 19), "f4")
    array[point] = np.nan
    api.upload("u", array)
    for op in OPERATIONS:
        assert api.run("reduce", field="u", op=op)["value"] == "nan", op
        profile = api.run("reduce", field="u", op=op, axes=["x", "z"])["value"]
        assert [y for y, value in enumerate(profile) if value == "nan"] == [point[1]], op


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("scale", [1.0, 2.0**700, 2.0**-700])
def test_norms_into_a_field_survive_extreme_squares(api, scale):
    array = np.zeros((2, 3, 5))
    array[:, 1, :] = [[3], [-4]]
    array[:, 1, 2] *= scale
    api.upload("u", array)
    api.run("reduce", field="u", op="norm2", axes=["x"], out="norms")
    assert np.array_equal(api.download("norms"), np.hypot(array[:1], array[1:]))


def test_the_same_input_gives_the_same_bits(api, rng):
    api.upload("u", rng.normal(size=(61, 62, 63)))
    assert len({api.run("reduce", field="u", op="sum")["value"] for _ in range(10)}) == 1


def test_a_result_too_large_for_json_needs_out(api):
    api.create_grid("g", gdims=[1025, 1024, 2])
    api.create_field("u", grid="g", dtype="u8")
    api.run("fill", field="u", pattern="constant", value=200)
    api.post("reduce", field="u", op="sum", axes=["z"]).refused(422, mentions=["out"])
    api.run("reduce", field="u", op="sum", axes=["z"], out="v")
    assert np.array_equal(api.download("v"), np.full((1025, 1024, 1), 400))


def test_a_barrier_gives_each_ranks_wait(api):
    waits = api.run("barrier")["wait_ms"]
    assert len(waits) == api.ranks
    assert min(waits) >= 0
