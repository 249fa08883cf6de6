"""compute of a box, against NumPy's slices."""

import numpy as np

from harness.expressions import Scene, grid_like, random_layout


def test_random_boxes_of_random_expressions(api, rng):
    for _ in range(10):
        api.clear()
        scene = Scene(api, rng)
        text, values = scene.expression(2)
        start, stride = rng.integers(0, scene.shape), rng.integers(1, 5, 3)
        expected = values[tuple(slice(a, None, b) for a, b in zip(start, stride))]
        box = {"start": start, "stride": stride}
        if rng.random() < 0.5:
            box["count"] = rng.integers(1, np.add(expected.shape, 1))
            expected = expected[tuple(map(slice, box["count"]))]
        if rng.random() < 0.5:
            api.create_grid("box", **grid_like(rng, api.ranks, expected.shape))
            api.create_field("out", grid="box", dtype=expected.dtype.name, **random_layout(rng))
        api.run("compute", expr=text, out="out", **box, **scene.keys)
        np.testing.assert_array_equal(api.download("out"), expected, str((text, box)), strict=True)


def test_a_box_keeps_its_coordinates_and_the_basis_of_whole_axes(api, rng):
    api.create_grid("g", gdims=[8, 6, 5])
    api.create_field("u", grid="g", coordinates={"z": [0, 1, 3, 6, 10]})
    api.upload("u", u := rng.random((8, 6, 5)))
    api.run("fft", field="u", axes="x", out="h")
    api.run("compute", expr="h * coordinate(z)", out="part", start=[0, 2, 1], stride=[1, 1, 2])
    api.run("fft", field="part", axes="x", direction="inverse")
    np.testing.assert_allclose(api.download("part"), u[:, 2:, 1::2] * [1, 6], atol=1e-14)
    assert api.get("/v1/fields/part")["coordinates"] == {"z": [1, 6]}


def test_grid_gives_a_box_its_source_or_its_place(api):
    x = np.indices((8, 6, 5))[0]
    api.create_grid("g", gdims=x.shape)
    api.create_grid("coarse", gdims=[4, 3, 3])
    api.run("compute", expr="index(x)", grid="g", stride=2, out="some")
    api.run("compute", expr="index(x)", grid="g", out="u")
    assert api.run("compute", expr="u", grid="coarse", stride=2, out="v")["grid"] == "coarse"
    api.run("compute", expr="u", stride=2, out="u", replace=True)
    for name in ("some", "v", "u"):
        assert np.array_equal(api.download(name), x[::2, ::2, ::2]), name


def test_only_the_box_takes_memory_and_is_doubted(launch):
    with launch(2, "--memory-limit", "8M").client() as api:
        api.create_grid("g", gdims=[128, 128, 96])
        api.run(
            "compute", expr="where(index(y) == 1, 2**60, index(x))", grid="g", out="i", dtype="i64"
        )
        api.run("compute", expr="i + 1", out="some", stride=8)
        assert np.array_equal(api.download("some"), 1 + 8 * np.indices((16, 16, 12))[0])
        api.post("compute", expr="i + 1", out="row", count=[8, 2, 1]).refused(422, "expr", ["2^53"])
        api.post("compute", expr="i / 1", out="all").refused(507)


def test_boxes_that_are_refused(api):
    api.upload("u", np.zeros((4, 3, 2)))
    for keys, param in [
        ({"start": [4, 0, 0]}, "start"),
        ({"count": [1, 0, 1]}, "count"),
        ({"stride": 2, "count": [3, 1, 1]}, "count"),
        ({"stride": 2, "out": "u"}, "out"),
    ]:
        api.post("compute", **{"expr": "u", "out": "v", **keys}).refused(422, param)
