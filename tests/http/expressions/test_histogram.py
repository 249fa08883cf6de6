"""Histograms, against NumPy's."""

import csv

import numpy as np
import pytest

SHAPE = (23, 12, 7)


@pytest.fixture
def arrays(api, rng):
    u, v = rng.standard_normal((2, *SHAPE))
    api.upload("u", u)
    api.upload("v", v)
    return u, v


def test_by_default_64_bins_span_the_values(api, arrays):
    counts, edges = np.histogram(arrays[0], 64)
    result = api.run("histogram", field="u")
    assert (result["counts"], result["edges"]) == (counts.tolist(), edges.tolist())
    assert (result["outside"], result["nan"]) == (0, 0)


@pytest.mark.parametrize(
    ("bins", "ends"), [(10, [0, 1]), (49, [-0.3, 0.7]), (20000, [1e9, 1e9 + 1])]
)
def test_values_on_and_beside_the_edges(api, bins, ends):
    edges = np.linspace(*ends, bins + 1)
    values = np.stack([np.nextafter(edges, -np.inf), edges, np.nextafter(edges, np.inf)], 1)
    api.upload("u", values)
    result = api.run("histogram", field="u", bins=bins, range=ends)
    assert result["edges"] == edges.tolist()
    assert result["counts"] == np.histogram(values, edges)[0].tolist()
    assert result["outside"] == 2


@pytest.mark.parametrize(
    ("values", "edges", "counts", "outside", "nan"),
    [
        ([1, np.nan, 3, np.inf, -np.inf, 3], [1, 2, 3], [1, 2], 2, 1),
        ([5.0, 5.0], [4.5, 5, 5.5], [0, 2], 0, 0),
        ([np.nan, np.inf], [0, 0.5, 1], [0, 0], 1, 1),
        ([-1.5e308, 1.0, 1.5e308], [-1.5e308, 0, 1.5e308], [1, 2], 0, 0),
        (np.array([0, 100, 255], "u1"), [0, 127.5, 255], [2, 1], 0, 0),
    ],
)
def test_unusual_values(api, values, edges, counts, outside, nan):
    api.upload("u", np.array(values))
    result = api.run("histogram", field="u", bins=2)
    assert [result[key] for key in ("edges", "counts", "outside", "nan")] == [
        edges,
        counts,
        outside,
        nan,
    ]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("ends", [[0.7, 1.1], [0.9, 1.2]])
def test_narrow_values_at_the_ends_of_a_range(api, dtype, ends):
    values = np.array([0.7, 0.9, 1.1, 1.2], dtype)
    api.upload("u", values)
    api.upload("ones", np.ones(4))
    counts, edges = np.histogram(values, 3, ends)
    assert counts.sum() == 3
    for keys in ({"field": "u"}, {"expr": "u", "weights": "ones"}):
        result = api.run("histogram", bins=3, range=ends, **keys)
        assert (result["counts"], result["edges"]) == (counts.tolist(), edges.tolist())
    joint = api.run("histogram", expr=["u", "ones"], bins=[3, 1], range=[ends, None])
    assert joint["counts"] == counts[:, None].tolist()


@pytest.mark.parametrize(
    ("values", "ends"),
    [
        (np.full(3, 1e20), None),
        (np.full(3, 1e20), [1e20, 1e20]),
        (np.full(3, -1e20, "f4"), None),
        (np.full(3, np.finfo("f8").max), None),
        (np.full(3, 60000, "f2"), None),
        (np.array([1, 1, 1 + 2**-52]), None),
        (np.array([0, 0, 5e-324]), None),
        (np.array([0.7, 0.7, 0.700001], "f4"), [0.7, 0.700001]),
        (np.array([1, 2, 3], "f4"), [0, 1e300]),
    ],
)
def test_every_bin_has_a_width(api, values, ends):
    api.upload("u", values)
    result = api.run("histogram", field="u", range=ends)
    assert np.all(np.diff(result["edges"]) > 0)
    assert result["counts"] == np.histogram(values.astype("f8"), result["edges"])[0].tolist()
    assert sum(result["counts"]) == 3


@pytest.mark.parametrize("density", [False, True])
def test_weights_and_densities_of_each_plane(api, arrays, density):
    (u, v), edges, widths = arrays, [-2, -0.5, 0, 0.1, 3], np.arange(1.0, 8)
    keys = {"weights": "v * v * dz", "let": {"dz": {"axis": "z", "values": widths}}}
    result = api.run("histogram", field="u", bins=edges, axes=["x", "y"], density=density, **keys)
    weights = v * v * widths
    expected = [
        np.histogram(u[..., k], edges, weights=weights[..., k], density=density)[0]
        for k in range(7)
    ]
    np.testing.assert_allclose(result["counts"], expected, 1e-12)


@pytest.mark.parametrize(
    "keys",
    [
        {"bins": 5},
        {"bins": [3, 8], "range": [[-1, 1], [0, 2]]},
        {"bins": [[-1, 0, 2], 4], "density": True},
        {"bins": [150, 130]},  # more than a GPU's block keeps to itself
    ],
)
def test_a_joint_histogram(api, arrays, keys):
    u, v = arrays
    counts, *edges = np.histogram2d(u.ravel(), (u * v).ravel(), **keys)
    result = api.run("histogram", expr=["u", "u * v"], **keys)
    assert result["edges"] == [along.tolist() for along in edges]
    np.testing.assert_allclose(result["counts"], counts, 1e-13)


def test_csv_has_a_row_for_each_count(api, arrays):
    def rows(**keys):
        reply = api.post("histogram", {"Accept": "text/csv"}, **keys)
        head, *body = csv.reader(reply.body.decode().splitlines())
        return head, [[float(cell) for cell in row] for row in body]

    (u, v), edges = arrays, [-1, 0.25, 2]
    expected = [
        [k, edges[i], edges[i + 1], np.histogram(u[..., k], edges)[0][i]]
        for k, i in np.ndindex(7, 2)
    ]
    assert rows(field="u", bins=edges, axes=["x", "y"]) == (["z", "low", "high", "count"], expected)
    counts = np.histogram2d(u.ravel(), v.ravel(), edges)[0]
    expected = [[*edges[i : i + 2], *edges[j : j + 2], counts[i, j]] for i, j in np.ndindex(2, 2)]
    assert rows(expr=["u", "v"], bins=edges) == (
        ["low", "high", "low2", "high2", "count"],
        expected,
    )


@pytest.mark.usefixtures("arrays")
def test_refusals(api):
    for keys, param in [
        ({"bins": 0}, "bins"),
        ({"bins": 2.5}, "bins"),
        ({"bins": "auto"}, "bins"),
        ({"bins": [0, 2, 1]}, "bins"),
        ({"bins": 2**40}, "bins"),
        ({"bins": 10**5, "axes": ["z"]}, "bins"),
        ({"range": [1, 0]}, "range"),
        ({"range": [0]}, "range"),
        ({"range": [1, 1 + 1e-15]}, "range"),
        ({"axes": []}, "axes"),
        ({"weights": "1j * u"}, "weights"),
        ({"weights": "vv"}, "weights"),
        ({"expr": "u * 1j"}, "expr"),
        ({"expr": ["u", "v", "u"]}, "expr"),
        ({"field": "u"}, "expr"),
    ]:
        api.post("histogram", **{"expr": "u", **keys}).refused(422, param)
    api.upload("modes", np.ones(SHAPE, "c8"))
    api.post("histogram", field="modes").refused(422, "field", ["abs("])


def test_out_takes_the_counts_along_the_axes_that_are_not_kept(api, arrays):
    u, v = arrays
    result = api.run("histogram", field="u", bins=5, axes=["y", "z"], out="by_x")
    expected = [np.histogram(plane, result["edges"])[0] for plane in u]
    assert np.array_equal(api.download("by_x"), np.array(expected)[:, :, None])
    assert (result["out"], "counts" in result) == ("by_x", False)
    joint = {"expr": ["u", "v"], "bins": [5, 3]}
    result = api.run("histogram", **joint, axes=["x", "z"], out="by_y")
    expected = [
        np.histogram2d(u[:, y].ravel(), v[:, y].ravel(), result["edges"])[0] for y in range(12)
    ]
    assert np.array_equal(api.download("by_y"), np.stack(expected, 1))
    api.post("histogram", **joint, axes="x", out="h").refused(422, "out", ["second value"])


def test_out_takes_more_counts_than_a_reply(api, arrays):
    keys = {"field": "u", "bins": 4000, "range": [-5, 5], "axes": "z"}
    api.post("histogram", **keys).refused(422, "bins", ["out"])
    api.run("histogram", **keys, out="h")
    expected = np.apply_along_axis(lambda line: np.histogram(line, 4000, (-5, 5))[0], 2, arrays[0])
    assert np.array_equal(api.download("h"), expected)
