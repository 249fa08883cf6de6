"""How `auto` chooses, and messages that go in pieces."""

import pytest

from harness import model
from harness.scenarios import halo_and_check, random_halos, random_transposes, transpose_and_check

TINY_MESSAGES = ("--max-message-bytes", 52)  # splits elements too
WIDE_HALO = {"axis": "x", "halo": [1, 2, 2], "padding": 1}


def two_nodes(rank):
    # Unmeasured, `auto` takes NCCL where there is one, although it is slow on a shared GPU.
    return {"PENCIL_NODE_ID": rank // 2, "PENCIL_MEASURE_LINKS": "off"}


def no_peer_mapping(rank):
    return {"PENCIL_PEER_MAPPING": "off"}


def staged_mpi(rank):
    return {"PENCIL_MPI_STAGING": "on"}


def remote_peers(rank):
    return {"PENCIL_PEERS": "remote"}


def direct_entry(api, kind):
    return next(entry for entry in api.service.cluster[kind] if entry["name"] == "direct")


@pytest.mark.one_node
def test_auto_is_direct_on_one_node(api, rng):
    grid = {"gdims": [8, 8, 8], "pdims": [api.ranks, 1]}
    assert transpose_and_check(api, rng, grid, "f64", "xy")["backend"] == "direct"
    assert halo_and_check(api, rng, grid, "f64", WIDE_HALO)["backend"] == "direct"


@pytest.mark.ranks(4)
def test_auto_mixes_direct_with_a_transport_between_nodes(connect, ranks, rng):
    api = connect(ranks, rank_environment=two_nodes)
    offered = [e["name"] for e in api.service.cluster["transpose_backends"] if e["available"]]
    grid = {"gdims": [9, 8, 7], "pdims": [4, 1]}
    between_nodes = "nccl" if "nccl" in offered else "mpi"
    used = transpose_and_check(api, rng, grid, "f64", "xy")["backend"]
    assert used.startswith(f"direct+{between_nodes}")
    random_transposes(api, rng, 15)


@pytest.mark.ranks(4)
def test_halos_between_nodes(connect, ranks, rng):
    random_halos(connect(ranks, rank_environment=two_nodes), rng, 25)


@pytest.mark.ranks(4)
@pytest.mark.parametrize("environment", [two_nodes, no_peer_mapping])
def test_direct_is_refused_with_the_reason_where_it_cannot_work(connect, ranks, environment):
    api = connect(ranks, rank_environment=environment)
    assert not direct_entry(api, "halo_backends")["available"]
    entry = direct_entry(api, "transpose_backends")
    assert not entry["available"]
    api.create_grid("g", gdims=8)
    api.create_field("u", grid="g")
    reply = api.post("transpose", field="u", to="y", backend="direct")
    reply.refused(422, "backend", [entry["reason"]])


@pytest.mark.ranks(4)
@pytest.mark.one_node
def test_auto_falls_back_where_peers_cannot_be_mapped(connect, ranks, rng):
    api = connect(ranks, rank_environment=no_peer_mapping)
    assert "PENCIL_PEER_MAPPING" in direct_entry(api, "transpose_backends")["reason"]
    assert "PENCIL_PEER_MAPPING" in api.service.log()
    grid = {"gdims": [9, 8, 7], "pdims": [2, 2]}
    assert "direct" not in transpose_and_check(api, rng, grid, "f64", "xz")["backend"]
    random_transposes(api, rng, 10)
    random_halos(api, rng, 10)


@pytest.mark.ranks(4)
@pytest.mark.one_node
def test_peers_behind_a_link(connect, ranks, rng):
    api = connect(ranks, rank_environment=remote_peers)
    random_transposes(api, rng, 10, largest=(3, 40, 90))
    random_halos(api, rng, 5)


@pytest.mark.ranks(4)
@pytest.mark.parametrize("has_room", [True, False])
@pytest.mark.one_node
def test_a_thin_face_behind_a_link_is_packed_if_there_is_room(launch, ranks, has_room):
    grid, layout = {"gdims": [80, 128, 128], "pdims": [4, 1]}, {"axis": "y", "halo": [1, 0, 0]}
    pencil, faces = 22 * 128 * 128 * 4, 2 * 128 * 128 * 4
    limit = pencil + (faces if has_room else 0)
    api = launch(ranks, "--memory-limit", limit, rank_environment=remote_peers).client()
    api.create_grid("g", **grid)
    api.create_field("u", grid="g", dtype="f32", **layout)
    api.run("fill", field="u", pattern="random")
    field = model.Field(grid, api.download("u"), **layout)
    api.run("halo", field="u", periodic=True)
    workers = api.get("/v1/cluster")["workers"]
    assert [each["memory_used"] + each["memory_pooled"] for each in workers] == [limit] * ranks
    field.update_halos(periodic=True)
    field.assert_held_by(api, "u", "after the update")


def test_transposes_in_tiny_messages(connect, ranks, backend, rng):
    api = connect(ranks, *TINY_MESSAGES)
    for pdims in model.process_grids(ranks):
        transpose_and_check(api, rng, {"gdims": [9, 7, 5], "pdims": pdims}, "f64x8", "xz", backend)
    random_transposes(api, rng, 6, backend, largest=(3, 9))


def test_halos_in_tiny_messages(connect, ranks, halo_backend, rng):
    api = connect(ranks, *TINY_MESSAGES)
    for pdims in model.process_grids(ranks):
        grid, options = {"gdims": [6, 7, 5], "pdims": pdims}, {"force_exchange": True}
        halo_and_check(api, rng, grid, "f32x3", WIDE_HALO, halo_backend, periodic=True, **options)


@pytest.mark.parametrize("options", [(), TINY_MESSAGES], ids=["whole", "tiny messages"])
def test_mpi_staged_through_the_host(connect, ranks, rng, options):
    """The way of a GPU whose MPI is not CUDA-aware."""
    api = connect(ranks, *options, rank_environment=staged_mpi)
    for name in ("mpi_p2p", "mpi_p2p_pl", "mpi_a2a"):
        random_transposes(api, rng, 5, name, largest=(3, 9))
        if not options:
            grid = {"gdims": [157, 163, 167], "pdims": [ranks, 1]}
            transpose_and_check(api, rng, grid, "f64", "xy", name)
    for name in ("mpi", "mpi_blocking"):
        random_halos(api, rng, 5, name)


def test_a_backend_outlives_its_grids(api, backend):
    def use(grid):
        api.create_field("u", grid=grid)
        api.run("fill", field="u", pattern="index")
        for axis in "yz":
            assert api.run("transpose", field="u", to=axis)["backend"] == backend
            assert api.run("verify", field="u", pattern="index")["mismatches"] == 0
        api.delete("/v1/fields/u")

    for _ in range(2):
        api.create_grid("first", gdims=[9, 8, 7], transpose_backend=backend)
        use("first")
        api.create_grid("second", gdims=[9, 8, 7], transpose_backend="mpi_p2p")
        api.delete("/v1/grids/second")
        use("first")
        api.delete("/v1/grids/first")


def test_a_backend_that_is_not_available_is_refused_with_its_reason(api):
    api.create_grid("g", gdims=8)
    api.create_field("u", grid="g", halo=1)
    for kind, body in (("transpose", {"to": "y"}), ("halo", {})):
        for entry in api.service.cluster[f"{kind}_backends"]:
            if not api.service.machine.has_gpus:
                assert entry["available"] != entry["name"].startswith(("nccl", "nvshmem"))
            if not entry["available"]:
                assert entry["reason"]
                reply = api.post(kind, field="u", backend=entry["name"], **body)
                reply.refused(422, "backend", [entry["reason"]])
                settings = {"gdims": 8, f"{kind}_backend": entry["name"]}
                reply = api.request("PUT", "/v1/grids/other", settings)
                reply.refused(422, f"{kind}_backend", [entry["reason"]])
