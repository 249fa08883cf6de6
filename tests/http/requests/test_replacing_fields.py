"""`replace`, which makes a field anew, and the index order that a field remembers."""

import numpy as np
import pytest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture
def api(connect, ranks, folder):
    return connect(ranks, "--data-dir", folder)


def grids(api):
    return {grid["name"]: grid["gdims"] for grid in api.get("/v1/grids")["grids"]}


@pytest.mark.parametrize("way", ["upload", "load", "compute"])
def test_a_replaced_field_leaves_nothing_of_itself(api, folder, rng, way):
    new = rng.normal(size=(6, 5, 4))
    np.save(folder / "new.npy", new)
    api.upload("source", new)
    api.create_grid("u", gdims=8)
    api.create_field("u", grid="u", dtype="u8", halo=1, time=3, coordinates={"x": list(range(8))})
    if way == "upload":
        api.upload("u", new, replace="true")
    elif way == "load":
        api.run("load", field="u", path="new.npy", replace=True)
    else:
        api.run("compute", expr="source", out="u", replace=True)
    np.testing.assert_array_equal(api.download("u"), new, strict=True)
    field, source = (api.get(f"/v1/fields/{name}") for name in ("u", "source"))
    assert field | {"name": "source", "grid": "source"} == source
    assert grids(api)[field["grid"]] == [6, 5, 4]
    for name in ("u", "source"):
        api.delete(f"/v1/fields/{name}")
    assert not any(api.memory_used())


def test_a_field_is_replaced_by_what_is_computed_from_it(api, rng):
    mask = rng.integers(0, 2, (6, 5, 4), "u1")
    api.upload("mask", mask)
    api.run("compute", expr="mask / 2", out="mask", replace=True)
    np.testing.assert_array_equal(api.download("mask"), mask / 2, strict=True)


def test_a_grid_goes_with_a_replaced_field_only_if_no_other_is_on_it(api, folder):
    api.upload("u", np.ones((4, 4, 4)))
    api.upload("u", np.ones((5, 5, 5)), replace="true")
    assert grids(api) == {"u": [5, 5, 5]}
    api.run("compute", expr="2 * u", out="v")
    for value in (3, 4):
        api.upload("u", np.full((6, 6, 6), value), replace="true")
    assert grids(api) == {"u": [5, 5, 5], "u.2": [6, 6, 6]}

    np.zeros(216).tofile(folder / "bare.bin")
    api.post("load", field="u", path="bare.bin", replace=True).refused(422, "file_gdims")
    api.post("load", field="u", path="bare.bin", file_gdims=7, replace=True).refused(422, "path")
    api.put_array("u", bytes(8 * 216), format="raw", replace="true").refused(422, "replace")
    np.testing.assert_array_equal(api.download("u"), np.full((6, 6, 6), 4), strict=True)
    np.testing.assert_array_equal(api.download("v"), np.full((5, 5, 5), 2.0), strict=True)


def test_a_field_remembers_how_its_array_was_indexed(api, folder):
    def order(name):
        return api.get(f"/v1/fields/{name}").get("index_order")

    api.upload("u", np.ones((4, 5, 6)), index_order="ZYX")
    api.run("transpose", field="u", to="y")
    api.run("compute", expr="2 * u", out="v")
    api.run("reduce", field="u", axes="x", out="sums")
    assert [order(name) for name in ("u", "v", "sums")] == ["zyx", "zyx", None]
    assert api.download("u").shape == (6, 5, 4)
    api.upload("u", np.ones((6, 5, 4)))
    assert order("u") is None
    np.save(folder / "plane.npy", np.ones((4, 5)))
    api.run("load", field="plane", path="plane.npy")
    assert order("plane") == "xy"
