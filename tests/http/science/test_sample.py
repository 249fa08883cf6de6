"""sample, against SciPy's interpolation of padded arrays."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.ndimage import map_coordinates

from harness import model
from harness.expressions import grid_like, random_boundary, random_layout, random_values, shifted

REACH = 9


def beyond(array, dim, distance, boundary):
    offsets = [distance if d == dim else 0 for d in range(3)]
    return shifted(array, offsets, boundary).take([-1 if distance > 0 else 0], dim)


def padded(array, boundary):
    """With REACH points beyond each edge, filled along x, then y, then z."""
    for dim in range(3):
        layers = [beyond(array, dim, n, boundary) if n else array for n in range(-REACH, REACH + 1)]
        array = np.concatenate(layers, dim)
    return array


def interpolated(array, points, boundary, order):
    if array.ndim == 4:
        lanes = np.moveaxis(array, 3, 0)
        return np.stack([interpolated(each, points, boundary, order) for each in lanes], -1)
    wide = padded(array.astype(np.result_type(array, float)), boundary)
    return map_coordinates(wide, np.moveaxis(points + REACH, -1, 0), order=order)


def laid_out(api, rng, name, array, dtype):
    api.create_grid(name, **grid_like(rng, api.ranks, array.shape[:3]))
    api.create_field(name, grid=name, dtype=dtype, **random_layout(rng))
    api.upload(name, array)


@pytest.mark.parametrize("dtype", ["f64", "f32x3", "c128", "i16"])
def test_a_field_of_points_with_any_rules_and_layouts(api, rng, dtype):
    for method in ("linear", "linear", "nearest")[: 2 if dtype == "i16" else 3]:
        api.clear()
        shape, boundary = rng.integers(1, 9, 3).tolist(), random_boundary(rng)
        laid_out(api, rng, "u", u := random_values(rng, shape, dtype), dtype)
        count = model.pick(rng, [(300, 1, 1), (7, 5, 6), (1, 1, 40)])
        points = rng.uniform(-REACH, np.add(shape, REACH - 1), (*count, 3))
        points = np.where(rng.random(points.shape) < 0.5, np.round(2 * points) / 2, points)
        laid_out(api, rng, "p", points, "f64x3")
        expected = interpolated(u, points, boundary, int(method == "linear"))
        if rng.random() < 0.5:
            laid_out(
                api,
                rng,
                "s",
                np.zeros_like(expected, "f8" if dtype == "i16" else u.dtype),
                dtype.replace("i16", "f64"),
            )
        api.run("sample", field="u", points="p", method=method, boundary=boundary, out="s")
        tolerance = 1e-6 if dtype == "f32x3" else 1e-12
        np.testing.assert_allclose(
            api.download("s"), expected, tolerance, tolerance, err_msg=str(boundary)
        )


def test_a_list_of_points(api, rng):
    api.upload("u", u := rng.random((6, 5, 4)))
    points = np.vstack([rng.uniform(0, [5, 4, 3], (20, 3)), [[0, 0, 0], [5, 4, 3]]])
    expected = map_coordinates(u, points.T, order=1)
    np.testing.assert_allclose(
        api.run("sample", field="u", points=points)["value"], expected, 1e-14
    )
    assert api.run("sample", field="u", points=[1, 2, 3])["value"] == [u[1, 2, 3]]
    api.run("sample", field="u", points=points, out="s")
    np.testing.assert_allclose(api.download("s"), expected[:, None, None], 1e-14)
    api.upload("p", points.reshape(11, 1, 2, 3))
    np.testing.assert_allclose(
        api.run("sample", field="u", points="p")["value"], expected.reshape(11, 2), 1e-14
    )


def test_a_nan_beside_a_point_stays_out_of_its_value(api):
    api.upload("u", np.array([1, np.nan, 3, np.inf]))
    value = api.run("sample", field="u", points=[[x, 0, 0] for x in (0, 0.5, 2, 2.5)])["value"]
    assert value == [1, "nan", 3, "inf"]


def test_the_nearest_of_integers_is_exact(api):
    api.upload("i", np.array([2**62 + 1, -(2**62) - 3, 7]).reshape(1, 1, 3))
    keys = {"field": "i", "points": [[0, 0, z] for z in (-1, 0.4, 0.5, 2.4)], "method": "nearest"}
    result = api.run("sample", **keys, boundary=-5)
    assert (result["dtype"], result["value"]) == ("i64", [-5, 2**62 + 1, -(2**62) - 3, 7])
    for boundary in (0.5, 1e19, {"wall": 0}):
        api.post("sample", **keys, boundary=boundary).refused(422, "boundary", ["i64"])


def test_physical_positions_on_stretched_falling_and_periodic_axes(api, rng):
    x, y, z = np.arange(8) / 4 + 3, -(np.arange(5.0) ** 2), np.tanh(np.linspace(-1, 1, 6))
    api.create_grid("g", gdims=[8, 5, 6])
    api.create_field("u", grid="g", coordinates={"x": x, "y": y, "z": z}, time=4)
    api.upload("u", u := rng.random((8, 5, 6)))
    points = rng.uniform([-9, -16, z[0]], [9, 0, z[-1]], (200, 3))
    points[:2] = [[x[0], y[0], z[0]], [x[-1], y[-1], z[-1]]]
    within = points.copy()
    within[:, 0] = (points[:, 0] - 3) % 2 + 3
    closed = np.concatenate([u, u[:1]])[:, ::-1]
    for method in ("linear", "nearest"):
        keys = {"physical": True, "boundary": ["periodic", None, None], "method": method}
        api.run("sample", field="u", points=points, **keys, out="s")
        expected = RegularGridInterpolator(([*x, 5], y[::-1], z), closed, method)(within)
        np.testing.assert_allclose(api.download("s").ravel(), expected, 1e-12)
    facts = api.get("/v1/fields/s")
    assert (facts["time"], "coordinates" in facts) == (4, False)


def test_what_is_refused_changes_nothing(api):
    api.create_grid("g", gdims=3)
    api.create_field("u", grid="g", coordinates={"x": [0, 1, 2], "y": [0, 1, 2]})
    api.create_field("v", grid="g", coordinates={"x": [0, 2, 1], "y": [0, 1, 2], "z": [0, 1, 2]})
    api.upload("s", np.ones(2))
    api.upload("lost", np.array([[0, 0, 0], [0, np.nan, 0]]).reshape(2, 1, 1, 3))
    for keys, param, mention in [
        (
            {"points": [[0, 0, 0], [0, 2.01, 0]]},
            "boundary",
            "point 1 lies past the field's high edge along y",
        ),
        (
            {"points": [[0, 0, -1], [3, 0, 0]]},
            "boundary",
            "point 0 lies past the field's low edge along z",
        ),
        ({"points": "lost", "boundary": 0}, "points", "point 1 is NaN"),
        ({"points": [[0, 0, 0], [1, 2]]}, "points", "point 1"),
        ({"points": []}, "points", "0 points"),
        ({"points": "u"}, "points", "three lanes"),
        ({"points": "lost", "physical": True}, "physical", "no coordinates along z"),
        ({"points": "lost", "physical": True, "field": "v"}, "physical", "rise or fall"),
        ({"points": [[0, 0, 0]]}, "out", "2"),
    ]:
        api.post("sample", **{"field": "u", "out": "s", **keys}).refused(422, param, [mention])
    assert api.download("s").ravel().tolist() == [1, 1]
