"""Sizes past 32 bits, and the memory that large fields take."""

import numpy as np
import pytest

from harness import model
from harness.arrays import assert_same_bits, index_pattern, random_bits
from harness.processes import status_bytes
from harness.scenarios import await_memory, snapshot

MIB = 1 << 20


def need_room(api, bytes_per_rank):
    if min(worker["memory_limit"] for worker in api.service.cluster["workers"]) < bytes_per_rank:
        pytest.skip(f"needs {bytes_per_rank >> 30} GiB of memory for each rank")


def assert_index_in_samples(api, rng, gdims):
    """Checks both ends and random boxes with NumPy, so that fill and verify cannot err alike."""
    count = [40, 9, 3]
    last = [points - size for points, size in zip(gdims, count)]
    for start in ([0, 0, 0], last, *(rng.integers(0, last).tolist() for _ in range(20))):
        expected = index_pattern(gdims, "u8", start, count)
        assert_same_bits(api.download("u", start=start, count=count), expected, start)


@pytest.mark.heavy
@pytest.mark.ranks(1)
def test_a_pencil_of_more_than_2_to_the_31_elements(launch, ranks, rng):
    gdims = [1301, 1297, 1291]
    api = launch(ranks).client()
    need_room(api, 5 << 30)
    api.create_grid("g", gdims=gdims, axis_contiguous=True)
    assert api.create_field("u", grid="g", dtype="u8")["pencils"][0]["size"] == 2_178_429_527
    api.run("fill", field="u", pattern="index")
    for axis in "yz":
        assert api.run("transpose", field="u", to=axis)["bytes"] == 2_178_429_527
        assert api.run("verify", field="u", pattern="index")["mismatches"] == 0
        assert_index_in_samples(api, rng, gdims)


@pytest.mark.heavy
@pytest.mark.ranks(4)
def test_large_aligned_rows_whose_last_block_is_partial(api):
    gdims = [520, 303, 331]
    need_room(api, 300 * MIB)
    api.create_grid("g", gdims=gdims, pdims=[2, 2])
    api.create_field("u", grid="g")
    api.run("fill", field="u", pattern="random")
    for axis in "yzxzyx":
        api.run("transpose", field="u", to=axis)
        assert api.run("verify", field="u", pattern="random")["mismatches"] == 0


@pytest.mark.heavy
@pytest.mark.extra
@pytest.mark.ranks(2)
def test_a_message_of_more_than_2_to_the_32_bytes(launch, ranks, rng):
    """Rank 1 owns all but one plane of the X pencil, and rank 0 all of the Y pencil."""
    gdims = [1, 65539, 65537]
    api = launch(ranks, "--max-message-bytes", 2**31 - 1).client()
    need_room(api, 9 << 30)
    api.create_grid("g", gdims=gdims, gdims_dist=[1, 2, 65537], pdims=[2, 1])
    assert api.create_field("u", grid="g", dtype="u8")["pencils"][1]["size"] > 2**32
    api.run("fill", field="u", pattern="index")
    api.run("transpose", field="u", to="y", backend="mpi_p2p")
    assert api.run("verify", field="u", pattern="index")["mismatches"] == 0
    for z in (0, 32767, 32768, 65534, 65535, 65536, int(rng.integers(65537))):
        start, count = [0, 0, z], [1, 65539, 1]
        expected = index_pattern(gdims, "u8", start, count)
        assert_same_bits(api.download("u", start=start, count=count), expected, z)


@pytest.mark.heavy
@pytest.mark.ranks(4)
def test_a_gibibyte_goes_up_with_curl_and_comes_back_from_z(launch, ranks, rng, tmp_path):
    service = launch(ranks)
    api, array = service.client(), rng.random((512, 512, 512))
    need_room(api, 600 * MIB)
    np.save(tmp_path / "u.npy", array)
    api.create_grid("u", gdims=512, pdims=[2, 2], axis_contiguous=True)
    at_rest = status_bytes(service.pids[0], "VmHWM")
    assert api.curl("PUT", "/v1/fields/u/data", "-T", tmp_path / "u.npy").status == 201
    (tmp_path / "u.npy").unlink()
    own_pencil = 256 * MIB if service.machine.device == "cpu" else 0
    assert status_bytes(service.pids[0], "VmHWM") - at_rest <= own_pencil + 256 * MIB
    for axis in "yz":
        assert api.run("transpose", field="u", to=axis)["backend"] == "direct"
    assert np.array_equal(api.download("u"), array)


@pytest.mark.one_node
def test_a_direct_transpose_needs_two_pencils_and_no_more(launch, ranks):
    pencil = 8 * MIB
    api = launch(ranks, "--memory-limit", 2 * pencil).client()
    gdims = [128, 128, 64 * ranks]
    api.create_grid("g", gdims=gdims, axis_contiguous=True, transpose_backend="direct")
    api.create_field("u", grid="g")
    assert api.memory_used() == [pencil] * ranks
    api.run("fill", field="u", pattern="index")
    for axis in "yzyxzx":
        api.run("transpose", field="u", to=axis)
    for _ in range(2):
        api.run("transpose", field="u", to="y", out="v")
    assert api.memory_used() == [2 * pencil] * ranks

    before = snapshot(api)
    for reply in (
        api.post("transpose", field="u", to="z"),
        api.post("transpose", field="u", to="z", out="w"),
        api.request("PUT", "/v1/fields/w", {"grid": "g"}),
    ):
        model.assert_has(reply.refused(507), {"bytes_needed": pencil, "bytes_free": 0})
    assert snapshot(api) == before
    assert_same_bits(api.download("v"), index_pattern(gdims))
    api.clear()
    await_memory(api, [0] * ranks)


def test_a_transfer_of_several_pieces(api, rng):
    array = random_bits(rng, [151, 149, 153], "f32x3")
    api.upload("u", array)
    api.run("transpose", field="u", to="z")
    assert_same_bits(api.download("u", fortran_order=True), array)


@pytest.mark.ranks(4)
def test_a_field_that_fills_the_limit_can_be_downloaded_through_mpi(launch, ranks):
    pencil = 32**3 * 8 // ranks
    environment = {"PENCIL_PEER_MAPPING": "off", "PENCIL_MPI_STAGING": "on"}
    api = launch(ranks, "--memory-limit", pencil, environment=environment).client()
    api.create_grid("g", gdims=32)
    api.create_field("u", grid="g")
    api.run("fill", field="u", pattern="index")
    assert_same_bits(api.download("u"), index_pattern([32] * 3))
    assert [worker["memory_pooled"] for worker in api.get("/v1/cluster")["workers"]] == [0] * ranks
