"""Bad requests get a problem that names the key, and change nothing."""

import pytest

from harness.scenarios import snapshot

MOST = 2**31 - 1

BAD_GRID_SETTINGS = {
    "gdims": [0, -4, [], [4, 4, 4, 4], [4, "4", 4], 4.5, True, MOST + 1, 2**32 + 4, MOST, 1e30],
    "pdims": [[-2, -2], [65536, 65536], [2**32 + 2, 2], [2, 2, 1], "2x"],
    "gdims_dist": [9, [8, 8, -1]],
    "rank_order": ["diagonal", 1.5],
    "remainder": ["middle"],
    "mem_order": ["xxy", "xy", ["xyz", "xyz"], "xyzz"],
    "axis_contiguous": ["sometimes", [True, True]],
    "transpose_backend": ["pigeon", "mpi_blocking"],
    "halo_backend": ["mpi_a2a"],
    "gdim": [8],
}
BAD_MARGINS = {"halo": [-1, MOST, [0, 0, -1], [1, 1], 0.5], "padding": [-1, MOST, [0, MOST, 0]]}
BAD_DTYPES = {"dtype": ["f128", "f32x5", "c64x2", "", 8]}

# For each request: a good body, and values that are wrong for each key.
REQUESTS = {
    "PUT /v1/grids/new": ({"gdims": 8}, {**BAD_GRID_SETTINGS}),
    "POST /v1/decompose": (
        {"gdims": 8, "ranks": 4},
        {
            **BAD_GRID_SETTINGS,
            **BAD_MARGINS,
            **BAD_DTYPES,
            "ranks": [0, -1, 2**20 + 1],
            "offset": [-1],
            "limit": [-1],
            "periodic": ["often"],
        },
    ),
    "PUT /v1/fields/new": (
        {"grid": "g"},
        {
            **BAD_MARGINS,
            **BAD_DTYPES,
            "grid": [7],
            "axis": ["w", 3, -1, "xy"],
            "memory": ["disk"],
            "row_align": [-8, 24, 2**40],
            "halos": [1],
        },
    ),
    "POST /v1/transpose": (
        {"field": "u", "to": "y"},
        {
            **BAD_MARGINS,
            "field": [7],
            "to": ["w", 3, ["y"]],
            "out": ["single", "elsewhere", "along_z", "no/name", ""],
            "backend": ["pigeon"],
            "too": ["y"],
        },
    ),
    "POST /v1/fill": (
        {"field": "single", "pattern": "constant", "value": 1},
        {"pattern": ["stripes"], "value": ["many", [1, 2], {}], "seed": [0.5, "seven"]},
    ),
    "POST /v1/verify": (
        {"field": "bytes", "pattern": "constant", "value": 0},
        {"value": [256, -1, 0.5, "nan"]},
    ),
    "POST /v1/benchmark": (
        {"gdims": 8, "trials": 1, "warmup": 0},
        {
            **BAD_GRID_SETTINGS,
            **BAD_MARGINS,
            **BAD_DTYPES,
            "trials": [0, -1, 2**32 + 1],
            "warmup": [-1],
            "workload": ["idle"],
            "backend": ["pigeon"],
            "in_place": ["yes please"],
            "sweep": [[1], 3],
        },
    ),
    "POST /v1/halo": (
        {"field": "u"},
        {
            "periodic": ["often", [True, True]],
            "axes": [["w"], [3]],
            "sides": ["left"],
            "backend": ["mpi_a2a"],
            "force_exchange": [3],
        },
    ),
    "POST /v1/copy": (
        {"field": "u", "out": "elsewhere", "count": 2},
        {
            **BAD_DTYPES,
            "start": [-1, [0, 0, 9], 2**63 - 1],
            "count": [-1, 9, [2, 2, 7], 2**63 - 1],
            "out_start": [-1, [0, 0, 5], 2**63 - 1],
        },
    ),
    "POST /v1/reduce": (
        {"field": "u", "op": "sum"},
        {"op": ["median"], "axes": [[], ["w"]], "scope": ["node"]},
    ),
    "POST /v1/barrier": ({}, {"field": ["u"]}),
    "POST /v1/autotune": (
        {"gdims": 8, "trials": 1, "warmup": 0},
        {
            **BAD_GRID_SETTINGS,
            "time_limit_s": [-1],
            "skip_threshold": [-1],
            "grid_mode": ["fast"],
            "save_as": ["no/name"],
            "preset": ["unknown"],
            "halo_axis": [3],
            "transpose_op_weights": [[1, 1, 1], [0, 0, 0, 0], [1, -1, 1, 1]],
            "transpose_use_inplace_buffers": [[True] * 5],
        },
    ),
}


@pytest.fixture
def unchanged(api):
    """Sets up some fields, and checks after the test that all is as it was."""
    api.create_grid("g", gdims=8)
    api.create_grid("small", gdims=6)
    api.create_field("u", grid="g", halo=1)
    api.create_field("single", grid="g", dtype="f32", axis="y")
    api.create_field("bytes", grid="g", dtype="u8")
    api.create_field("elsewhere", grid="small", axis="y")
    api.create_field("along_z", grid="g", axis="z")
    api.run("fill", field="u", pattern="random")
    before = snapshot(api)
    yield
    assert snapshot(api) == before


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize("route", REQUESTS)
def test_bad_values(api, route):
    good, bad = REQUESTS[route]
    wrong_replies = []
    for key, values in bad.items():
        for value in values:
            reply = api.request(*route.split(), {**good, key: value})
            if (reply.status, reply.json.get("param")) != (422, key):
                wrong_replies.append(f"{key}={value!r}: {reply}")
    assert not wrong_replies, "\n".join(wrong_replies)


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize("route", REQUESTS)
def test_bodies_that_are_no_objects(api, route):
    for body in (b"{", b"gdims=8", b"\xff\xfe{\0}\0", b"{} {}", b"[" * 100_000):
        api.request(*route.split(), body).refused(400)
    for body in (b"[]", b"8", b"null"):
        assert api.request(*route.split(), body).status in (400, 422)


@pytest.mark.usefixtures("unchanged")
def test_missing_keys(api):
    api.request("PUT", "/v1/grids/new").refused(422, "gdims")
    api.request("PUT", "/v1/fields/new").refused(422, "grid")
    api.post("decompose").refused(422, "gdims")
    api.post("benchmark").refused(422, "gdims")
    api.post("transpose", to="y").refused(422, "field")
    api.post("transpose", field="u").refused(422, "to")
    api.post("fill", field="u", pattern="constant").refused(422, "value")


@pytest.mark.usefixtures("unchanged")
def test_names_that_do_not_exist(api):
    api.request("PUT", "/v1/fields/new", {"grid": "nowhere"}).refused(404, "grid", ["nowhere"])
    api.post("transpose", field="nothing", to="y", out="new").refused(404, "field", ["nothing"])
    api.post("fill", field="nothing", pattern="index").refused(404, "field")
    api.request("GET", "/v1/jobs/nothing").refused(404)


@pytest.mark.usefixtures("unchanged")
def test_a_process_grid_for_other_ranks(api):
    reply = api.request("PUT", "/v1/grids/new", {"gdims": 8, "pdims": [3, 3]})
    reply.refused(422, "pdims", [api.ranks])


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize("out", ["u", "new"])
@pytest.mark.parametrize("margin", ["halo", "padding"])
def test_a_transpose_into_margins_too_wide_to_count(api, margin, out):
    api.post("transpose", field="u", to="y", out=out, **{margin: 2**31 - 2}).refused(422, margin)


@pytest.mark.usefixtures("unchanged")
def test_more_memory_than_there_is(api):
    api.create_grid("huge", gdims=2**15)
    for reply in (
        api.request("PUT", "/v1/fields/new", {"grid": "huge"}),
        api.post("benchmark", gdims=2**15),
    ):
        problem = reply.refused(507)
        assert problem["bytes_needed"] >= 2**48 // api.ranks > problem["bytes_free"]
    api.delete("/v1/grids/huge")
