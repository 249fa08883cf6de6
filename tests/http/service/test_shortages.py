"""Every resource is counted, and running out of one is a clear refusal that changes nothing."""

import dataclasses
import resource
from pathlib import Path

import numpy as np
import pytest

from harness import model
from harness.arrays import assert_same_bits, random_bits
from harness.processes import mapped_files, status_bytes
from harness.service import Service

MIB = 1 << 20
PRIMES = [249989, 249973, 249971, 249967, 249947, 249943]


@pytest.fixture
def on_cpu(machine):
    if machine.device != "cpu":
        pytest.skip("this is about the host's memory")


def is_sanitized(service):
    return any("san.so" in name for name in mapped_files(service.pids[0]))


@pytest.mark.usefixtures("on_cpu")
def test_fft_plans_count_against_the_memory_limit(launch):
    service = launch(1, "--memory-limit", "56M")
    before = status_bytes(service.pids[0], "VmRSS")
    with service.client() as api:
        for points in PRIMES:
            api.create_grid(f"g{points}", gdims=[points, 1, 1])
        for points in PRIMES[:3]:
            api.create_field(f"u{points}", grid=f"g{points}", dtype="c128")
            api.run("fft", field=f"u{points}")
            (worker,) = api.get("/v1/cluster")["workers"]
            # FFTW keeps three lines and more for such a length.
            assert 3 * 16 * points < worker["memory_pooled"] <= 56 * MIB - worker["memory_used"]
        api.create_grid("long", gdims=[499979, 1, 1])
        api.create_field("long", grid="long", dtype="c128")
        api.post("fft", field="long").refused(507, mentions=["plan"])
        for field in api.get("/v1/fields")["fields"]:
            api.delete(f"/v1/fields/{field['name']}")
        for points in PRIMES[3:]:
            api.create_field("u", grid=f"g{points}", dtype="c128")
            api.run("fft", field="u")
            api.delete("/v1/fields/u")
    assert is_sanitized(service) or status_bytes(service.pids[0], "VmRSS") - before < 56 * MIB


@pytest.mark.usefixtures("on_cpu")
def test_an_fft_that_the_address_space_cannot_hold_is_refused(launch):
    service = launch(1)
    if is_sanitized(service):
        pytest.skip("a sanitizer cannot work under ulimit -v")
    with service.client() as api:
        api.create_grid("g", gdims=[2000003, 1, 1])
        api.create_field("u", grid="g", dtype="c128")
        api.run("fill", field="u", pattern="index")
        for room in (100, 150, 200):
            limit = status_bytes(service.pids[0], "VmSize") + room * MIB
            resource.prlimit(service.pids[0], resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            api.post("fft", field="u").refused(507)
        api.run("verify", field="u", pattern="index")


def fill_with_fields(service, data_dir, cause):
    """With as many fields as it says, the next is refused and all else goes on working."""
    most = service.cluster["limits"]["fields"]
    array = np.arange(4.0 * 6 * 6).reshape(4, 6, 6)
    with service.client(check_replies=False) as api:
        api.upload("u", array)
        for count in range(1, most):
            api.run("transpose", field="u", to="x", out=f"f{count}")
            api.run(
                "transpose",
                field=f"f{count}",
                to="z",
            )
    with service.client() as api:
        api.request("PUT", "/v1/fields/more", {"grid": "u"}).refused(422, mentions=[most, cause])
        api.post("copy", field="u", out="more").refused(422, mentions=[cause])
        api.put_array("more", array).refused(422, mentions=[cause])
        api.upload("u", 2 * array)
        assert_same_bits(api.download("f1"), array)
        api.run("save", field="u", path="u.npy")
        assert_same_bits(np.load(data_dir / "u.npy"), 2 * array)
        api.run("fft", field="u")
        api.delete("/v1/fields/f1")
        api.create_field("more", grid="u")


@pytest.mark.usefixtures("on_cpu")
def test_fields_leave_a_reserve_of_open_files(machine, tmp_path):
    limited = dataclasses.replace(machine, wrapper=["prlimit", "--nofile=400", *machine.wrapper])
    service = Service(limited, tmp_path, 2, "--data-dir", tmp_path)
    try:
        assert 150 < service.cluster["limits"]["fields"] < 300
        fill_with_fields(service, tmp_path, "ulimit -n")
    finally:
        service.stop()


@pytest.mark.extra
@pytest.mark.usefixtures("on_cpu")
def test_fields_leave_a_reserve_of_mappings(launch, tmp_path):
    mappings = int(Path("/proc/sys/vm/max_map_count").read_text())
    if mappings > 70000 or resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 12000:
        pytest.skip("here vm.max_map_count is not the first limit that six ranks meet")
    service = launch(6, "--data-dir", tmp_path)
    assert 0.85 * mappings / 6 < service.cluster["limits"]["fields"] < mappings / 6
    fill_with_fields(service, tmp_path, "vm.max_map_count")


@pytest.mark.ranks(4)
def test_a_halo_update_that_runs_out_of_memory_changes_nothing(launch, rng, ranks):
    grid, layout = {"gdims": [2, 2, 2], "pdims": [2, 2]}, {"axis": "x", "halo": 9}
    request = {"field": "u", "backend": "mpi", "periodic": True}
    with launch(ranks, "--memory-limit", "256K").client() as api:
        api.create_grid("g", **grid)
        api.create_field("u", grid="g", dtype="f64", **layout)
        field = model.Field(grid, random_bits(rng, grid["gdims"], "f64"), **layout)
        field.scramble(rng, "f64", api, "u")
        api.create_grid("ballast", gdims=[4096, 2, 2], pdims=[2, 2])
        count = 0
        while (
            api.request("PUT", f"/v1/fields/b{count}", {"grid": "ballast", "dtype": "u32"}).status
            == 201
        ):
            count += 1
        refusals = 0
        while (reply := api.post("halo", **request)).status != 200:
            reply.refused(507)
            field.assert_held_by(api, "u")
            api.delete(f"/v1/fields/b{refusals}")
            refusals += 1
        assert refusals > 0
        field.update_halos(periodic=True)
        field.assert_held_by(api, "u")


def test_a_refill_without_room_for_both_gives_the_remedy(launch, tmp_path):
    np.save(tmp_path / "next.npy", following := np.full((128, 128, 87), 2.0))  # 68% of the limit
    with launch(1, "--memory-limit", "16M", "--data-dir", tmp_path).client() as api:
        api.create_grid("g", gdims=following.shape)
        api.run("compute", expr="1", grid="g", out="u")
        for reply in (api.post("load", field="u", path="next.npy"), api.put_array("u", following)):
            reply.refused(507, mentions=['"u" keeps its old values', "delete it first"])
        assert api.run("reduce", field="u", op="max")["value"] == 1
        api.delete("/v1/fields/u")
        api.run("load", field="u", path="next.npy")
        assert api.run("reduce", field="u", op="min")["value"] == 2
