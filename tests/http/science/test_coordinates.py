"""A field remembers where its points lie and its time, and hands both on to results."""

import numpy as np
import pytest

from harness.signals import noise

pytestmark = pytest.mark.prefers_ranks(2)

GDIMS = [6, 4, 5]
PLACES = {"x": [0, 2, 4, 6, 8, 10], "y": [7, 5, 3, 1], "z": [0, 0.1, 0.4, 0.9, 1.6]}


def placement(api, name):
    field = api.get(f"/v1/fields/{name}")
    return field.get("coordinates"), field.get("time")


def along(axes):
    return {axis: PLACES[axis] for axis in axes}


@pytest.fixture
def u(api, rng):
    api.create_grid("g", gdims=GDIMS)
    api.create_field("u", grid="g", coordinates=PLACES, time=2.5)
    values = noise(rng, GDIMS, "f64")
    api.upload("u", values)
    return values


def test_they_are_shown_and_outlast_new_values(api, u):
    api.run("fill", field="u", value=1)
    api.run("compute", expr="index(x)", out="u")
    assert placement(api, "u") == (PLACES, 2.5)
    assert api.get("/v1/fields")["fields"][0]["coordinates"] == PLACES


def test_a_second_put_changes_only_what_it_gives(api, u):
    api.request(
        "PUT", "/v1/fields/u", {"grid": "g", "coordinates": {"y": [1, 2, 3, 4]}}, expect=200
    )
    assert placement(api, "u") == ({**PLACES, "y": [1, 2, 3, 4]}, 2.5)
    assert np.array_equal(api.download("u"), u)


def test_a_wrong_count_changes_nothing(api, u):
    wrong = {"coordinates": {"x": PLACES["x"][::-1], "z": [1, 2]}, "time": 9}
    for name in ("u", "new"):
        reply = api.request("PUT", f"/v1/fields/{name}", {"grid": "g", **wrong})
        reply.refused(422, "coordinates", ["2 numbers along z", "5 points"])
        api.post("compute", expr="2 * u", out=name, **wrong).refused(422, "coordinates")
    assert [field["name"] for field in api.get("/v1/fields")["fields"]] == ["u"]
    assert placement(api, "u") == (PLACES, 2.5)
    assert np.array_equal(api.download("u"), u)


def test_results_keep_the_axes_whose_points_they_keep(api, u):
    for number, (operation, keys, kept) in enumerate(
        [
            ("transpose", {"field": "u", "to": "z"}, "xyz"),
            ("copy", {"field": "u", "dtype": "f32"}, "xyz"),
            ("copy", {"field": "u", "start": 1, "out_start": 1, "count": 2}, "xyz"),
            ("copy", {"field": "u", "start": [0, 0, 2]}, "xy"),
            ("compute", {"expr": "u * u"}, "xyz"),
            ("poisson", {"field": "u"}, "xyz"),
            ("fft", {"field": "u", "axes": ["x", "y"]}, "z"),
            ("reduce", {"field": "u", "axes": ["x", "y"], "op": "max"}, "z"),
            ("reduce", {"expr": "u * u", "axes": "y"}, "xz"),
            ("reduce", {"field": "u", "scope": "rank"}, ""),
        ]
    ):
        api.run(operation, out=f"r{number}", **keys)
        assert placement(api, f"r{number}") == (along(kept) or None, 2.5), (operation, keys)


def test_an_inverse_brings_them_back(api, u):
    api.run("fft", field="u")
    assert placement(api, "u") == (None, 2.5)
    api.run("compute", expr="2 * u", out="h")
    api.run("fft", field="h", direction="inverse")
    assert placement(api, "h") == (PLACES, 2.5)


def test_each_comes_from_the_first_input_that_has_it(api, u):
    api.create_field("bare", grid="g")
    api.create_field("v", grid="g", coordinates={"y": [1, 2, 3, 4]})
    api.run("compute", expr="bare + v + u", out="w")
    assert placement(api, "w") == ({**PLACES, "y": [1, 2, 3, 4]}, 2.5)
    api.run("compute", expr="u", out="w", time=3, coordinates={"y": [4, 3, 2, 1]})
    assert placement(api, "w") == ({**PLACES, "y": [4, 3, 2, 1]}, 3)


def test_a_reused_field_keeps_only_what_it_was_created_with(api, u):
    api.create_field("bare", grid="g")
    api.run("copy", field="u", out="work")
    for name in ("work", "u"):
        api.run("compute", expr="bare", out=name)
    assert placement(api, "work") == (None, None)
    assert placement(api, "u") == (PLACES, 2.5)


def test_a_box_takes_its_part_and_a_patch_takes_none(api, u):
    api.upload("box", np.zeros((3, 4, 2)))
    api.run("copy", field="u", out="box", start=[1, 0, 3], stride=[2, 1, 1])
    assert placement(api, "box") == ({"x": [2, 6, 10], "y": PLACES["y"], "z": [0.9, 1.6]}, 2.5)
    api.run("compute", expr="box", out="box", time=7, coordinates={"y": [1, 2, 3, 4]})
    api.run("copy", field="box", out="u")
    assert placement(api, "u") == (PLACES, 2.5)


def test_resample_finds_where_the_new_points_lie(api, u):
    api.run("resample", field="u", out="fine", gdims=[12, 4, 5], boundary="edge")
    assert placement(api, "fine") == ({**PLACES, "x": list(np.arange(12) - 0.5)}, 2.5)
    api.run("resample", field="u", out="smooth", gdims=[12, 4, 5], method="spectral")
    assert placement(api, "smooth")[0]["x"] == list(range(12))
    positions = [0, 0.5, 2.25, 3, 4]
    api.run("resample", field="u", positions={"z": positions})
    expected = np.interp(positions, range(5), PLACES["z"])
    assert placement(api, "u")[0]["z"] == pytest.approx(expected)


def test_an_expression_reads_them(api, u):
    x, z = np.array(PLACES["x"])[:, None, None], np.array(PLACES["z"])
    api.run("compute", expr="coordinate(z) * u + coordinate( x ) - coordinate(z)", out="w")
    assert api.download("w") == pytest.approx(z * u + x - z)
    api.run("compute", expr="u / (coordinate(z)[0,0,1] - coordinate(z))", boundary=2, out="w")
    assert api.download("w") == pytest.approx(u / np.diff([*z, 2]))
    assert api.run("reduce", expr="coordinate(z) * u")["value"] == pytest.approx((z * u).sum())
    counted = api.run("histogram", field="u", bins=1, weights="coordinate(z)")
    assert counted["counts"] == pytest.approx([z.sum() * 24])
    api.run("compute", expr="coordinate(z)", coordinates={"z": list(-z)}, grid="g", out="new")
    assert np.array_equal(api.download("new"), np.broadcast_to(-z, GDIMS))


def test_a_coordinate_that_no_input_has_is_refused(api, u):
    api.run("fft", field="u", axes="z", out="modes")
    api.upload("plane", np.zeros((6, 4, 1)))
    api.run("compute", expr="plane", out="plane", coordinates={"z": [0.5]})
    for expr in ("coordinate(z)", "coordinate(z) * modes", "coordinate(z) * plane * modes"):
        reply = api.post("compute", expr=expr, grid="g", out="w")
        reply.refused(422, "expr", ["column 1", "coordinates along z"])
