"""Many results in a pass, and reductions that skip NaN, against NumPy."""

import csv
import itertools
import warnings

import numpy as np
import pytest

from harness import model
from harness.expressions import grid_like, random_layout
from harness.signals import noise

SHAPE = (37, 6, 5)
OPS = {
    "sum": (np.sum, np.nansum),
    "prod": (np.prod, np.nanprod),
    "min": (np.min, np.nanmin),
    "max": (np.max, np.nanmax),
    "mean": (np.mean, np.nanmean),
    "absmax": (lambda a, axes: np.max(abs(a), axes), lambda a, axes: np.nanmax(abs(a), axes)),
    "norm2": (
        lambda a, axes: np.sqrt(np.sum(a * a, axes)),
        lambda a, axes: np.sqrt(np.nansum(a * a, axes)),
    ),
}


def reduced(op, array, axes, skip_nan=False):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of lines that are all NaN
        return OPS[op][skip_nan](array, tuple(axes))


def random_axes(rng):
    axes = sorted(rng.permutation(3)[: rng.integers(1, 4)].tolist())
    return axes, ["xyz"[dim] for dim in axes]


def assert_near(ours, theirs, context=""):
    ours = np.array(ours, float)
    assert ours.shape == np.shape(theirs), context
    np.testing.assert_allclose(ours, theirs, 1e-12, 1e-13, err_msg=str(context))


@pytest.fixture
def arrays(api, rng):
    api.create_grid("g", **grid_like(rng, api.ranks, SHAPE))
    made = dict(zip("uvwp", rng.standard_normal((4, *SHAPE))))
    for name, array in made.items():
        api.create_field(name, grid="g", **random_layout(rng))
        api.upload(name, array)
    return made


@pytest.mark.parametrize("count", [1, 27, 128])
def test_moments_of_four_fields(api, arrays, count):
    moments = [m for n in range(1, 6) for m in itertools.combinations_with_replacement("uvwp", n)]
    moments = (2 * moments)[:count]
    texts = [" * ".join(names) for names in moments]
    value = api.run("reduce", expr=texts, op="mean", axes=["x", "y"])["value"]
    assert_near(value, [np.prod([arrays[n] for n in m], 0).mean((0, 1)) for m in moments])


@pytest.mark.parametrize("op", OPS)
def test_a_list_with_every_op_into_the_reply_and_a_field(api, rng, arrays, op):
    u, v = arrays["u"], arrays["v"]
    texts = ["u", "u = u * v; u[0,1,1]", "where(v > -1, u, nan)"]
    values = [u, np.roll(u * v, (-1, -1), (1, 2)), np.where(v > -1, u, np.nan)]
    for skip_nan in (False, True):
        axes, names = random_axes(rng)
        keys = {"expr": texts, "op": op, "axes": names, "boundary": "periodic"}
        expected = [reduced(op, each, axes, skip_nan) for each in values]
        assert_near(api.run("reduce", **keys, skip_nan=skip_nan)["value"], expected, keys)
        api.run("reduce", **keys, skip_nan=skip_nan, out=(out := f"skips{skip_nan}"))
        stacked = np.concatenate([np.expand_dims(each, axes) for each in expected], axes[0])
        assert_near(api.download(out), stacked, keys)


def test_a_list_by_rank_and_with_a_complex_value(api, arrays):
    u, v = arrays["u"], arrays["v"]
    result = api.run("reduce", expr=["u", "u + 1j * v"], op="mean", axes=["x", "z"])
    u, v = u.mean((0, 2)), v.mean((0, 2))
    assert result["dtype"] == "c128"
    assert_near(result["value"], [np.stack([u, 0 * u], -1), np.stack([u, v], -1)])
    value = api.run("reduce", expr=["u", "2 * u"], op="mean", scope="rank")["value"]
    pencils = api.get("/v1/fields/u")["pencils"]
    boxes = [tuple(slice(a, a + n) for a, n in zip(p["start"], p["count"])) for p in pencils]
    means = np.array([reduced("mean", arrays["u"][box], range(3)) for box in boxes])
    assert_near(value, [means, 2 * means])


@pytest.mark.parametrize("dtype", ["f32", "f64x3", "c128", "i64"])
def test_a_field_skips_nan_lane_by_lane(api, rng, dtype):
    if dtype == "i64":
        api.upload("u", np.full(SHAPE, 2**60 + 1))
        assert api.run("reduce", field="u", op="max", skip_nan=True)["value"] == 2**60 + 1
        return
    u = noise(rng, SHAPE, dtype) if dtype != "f64x3" else rng.standard_normal((*SHAPE, 3))
    u[rng.random(u.shape) < 0.3] = u[:, :, 2] = np.nan
    api.upload("u", u)
    if dtype == "c128":  # a NaN in either part leaves the point out
        u = np.where(np.isnan(u)[..., None], np.nan, np.stack([u.real, u.imag], -1))
    for op, axes in [("mean", [0, 1]), (model.pick(rng, ["sum", "min", "norm2"]), [1])]:
        keys = {"field": "u", "op": op, "axes": ["xyz"[dim] for dim in axes], "skip_nan": True}
        assert_near(api.run("reduce", **keys)["value"], reduced(op, u.astype(float), axes, True))


@pytest.mark.parametrize("op", OPS)
def test_a_plane_of_results_into_a_field_on_any_grid(api, rng, arrays, op):
    for dim, name in enumerate("xyz"):
        shape = [1 if d == dim else n for d, n in enumerate(SHAPE)]
        api.create_grid(name, **grid_like(rng, api.ranks, shape))
        api.create_field(name, grid=name, **random_layout(rng))
        keys, values = model.pick(
            rng, [({"field": "u"}, arrays["u"]), ({"expr": "-v"}, -arrays["v"])]
        )
        api.run("reduce", **keys, op=op, axes=name, out=name)
        assert_near(api.download(name), reduced(op, values, [dim]).reshape(shape), keys)


def test_each_integer_sum_of_a_list_is_exact_or_refused(api):
    api.upload("i", np.full((4, 2, 2), 2**50 + 1))
    value = api.run("reduce", expr=["i / 2", "i", "i > 0"], axes="x")["value"]
    assert [each[0][0] for each in value] == [2**51 + 2, 2**52 + 4, 4]
    for texts in (["i % 2", "i"], ["i / 2", "i"]):
        api.post("reduce", expr=texts).refused(422, "expr", ["2^53"])


def test_a_mistake_in_a_list_names_its_item(api, arrays):
    api.post("reduce", expr=["u", "v +"]).refused(422, "expr", ["expr[1], line 1"])
    api.post("histogram", field="u", weights=["v", "q"]).refused(422, "weights", ["weights[1]"])
    for count in (0, 129):
        api.post("reduce", expr=["u"] * count).refused(422, "expr", ["1 to 128"])


@pytest.mark.parametrize("bins", [7, 3000, 40000])
def test_a_list_of_weights(api, arrays, bins):
    u, v, w = (arrays[name] for name in "uvw")
    edges = np.sinh(np.linspace(-1.5, 1.5, bins + 1))
    keys = {"field": "u", "bins": edges, "weights": ["v", "1", "v * w"], "axes": ["x", "y"]}
    expected = [
        [np.histogram(u[..., z], edges, weights=weights[..., z])[0] for z in range(5)]
        for weights in (v, np.ones(SHAPE), v * w)
    ]
    result = api.run("histogram", **keys, out="h")
    assert_near(api.download("h"), np.transpose(expected, (2, 0, 1)))
    assert result["outside"] == np.sum(abs(u) > edges[-1])
    if bins < 10:
        assert_near(api.run("histogram", **keys)["counts"], expected)
        text = api.post("histogram", {"Accept": "text/csv"}, **keys).body.decode()
        rows = list(csv.DictReader(text.splitlines()))
        assert list(rows[0]) == ["weight", "z", "low", "high", "count"]
        assert [(int(r["weight"]), int(r["z"])) for r in rows[::bins]] == list(np.ndindex(3, 5))


def test_a_joint_density_for_each_weight(api, arrays):
    u, v, w = (arrays[name].ravel() for name in "uvw")
    result = api.run("histogram", expr=["u", "v"], bins=[4, 3], weights=["1", "w**2"], density=True)
    expected = [
        np.histogram2d(u, v, [4, 3], weights=each, density=True)[0] for each in (None, w**2)
    ]
    assert_near(result["counts"], expected)


@pytest.mark.parametrize(("nx", "dtype"), [(8, "f64"), (9, "f32"), (8, "c128"), (1, "f64")])
def test_mode_weight_makes_sums_over_modes_whole(api, rng, nx, dtype):
    api.upload("u", u := noise(rng, (nx, 6, 5), dtype))
    api.run("fft", field="u", out="h", norm="ortho")
    total = api.run("reduce", expr="mode_weight * abs(h)**2")["value"]
    assert total == pytest.approx(np.sum(abs(u) ** 2), 1e-5 if dtype == "f32" else 1e-13)
