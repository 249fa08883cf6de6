"""What only a GPU can show: a library that fails, and pinned fields beside little device memory."""

import os

import pytest

from harness.arrays import assert_same_bits, index_pattern
from harness.scenarios import transpose_and_check

pytestmark = pytest.mark.ranks(4)
GDIMS = [96, 96, 96]


@pytest.fixture(autouse=True)
def _needs_gpu(machine):
    if machine.device != "cuda":
        pytest.skip("failures of NCCL and pinned memory need a GPU")


def start_with_failing_nccl(launch, machine, ranks, mode, **how):
    folder = machine.build_dir / "failing-nccl"
    if not folder.exists():
        pytest.skip("this build has no NCCL")
    path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    environment = {"LD_LIBRARY_PATH": path, "FAILING_NCCL": mode}
    api = launch(ranks, environment=environment, **how).client()
    api.create_grid("g", gdims=GDIMS)
    api.create_field("u", grid="g")
    api.run("fill", field="u", pattern="index")
    return api


def test_a_failure_on_one_rank_reaches_the_client_and_strands_nobody(launch, machine, ranks):
    api = start_with_failing_nccl(launch, machine, ranks, "send")
    for backend in ("nccl", "nccl_pl"):
        reply = api.post("transpose", field="u", to="z", backend=backend)
        assert reply.refused(500, mentions=["ncclSend", "the link is down"])["rank"] == 1
    api.run("transpose", field="u", to="z")
    assert_same_bits(api.download("u"), index_pattern(GDIMS))


def test_auto_and_autotune_do_without_an_nccl_that_cannot_start(launch, machine, ranks):
    api = start_with_failing_nccl(
        launch, machine, ranks, "start", rank_environment=lambda rank: {"PENCIL_NODE_ID": rank // 2}
    )
    assert api.run("transpose", field="u", to="z")["backend"] == "direct+mpi_p2p"
    assert_same_bits(api.download("u"), index_pattern(GDIMS))
    tuned = api.run("autotune", gdims=16, pdims=[2, 2], trials=1, disable_nvshmem_backends=True)
    reasons = [entry["reason"] for entry in tuned["skipped"] if entry["backend"].startswith("nccl")]
    assert len(reasons) == 2
    assert all("ncclCommInitRank" in reason for reason in reasons)


def test_the_real_nccl_is_aborted_when_a_rank_never_joins_it(launch, machine, ranks, rng):
    folder = machine.build_dir / "stand-ins/nccl"
    if not (folder / "libnccl.so.2").exists():
        pytest.skip("this build has no NCCL")
    path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    absent = {"LD_LIBRARY_PATH": path, "STAND_IN_NCCL": "never starts"}
    service = launch(
        ranks,
        environment={"PENCIL_START_TIMEOUT": 4},
        rank_environment=lambda rank: {
            "PENCIL_NODE_ID": rank // 2,
            "PENCIL_MEASURE_LINKS": "on",  # which starts NCCL; --several-gpus would turn it off
            **(absent if rank == 3 else {}),
        },
    )
    assert "ncclCommInitRankConfig did not finish" in service.cluster["auto_backend"]
    grid = {"gdims": GDIMS, "pdims": [4, 1]}
    assert (
        transpose_and_check(service.client(), rng, grid, "f64", "xy")["backend"] == "direct+mpi_p2p"
    )


def test_a_pinned_field_needs_no_second_pencil_for_halos_and_slices(launch, ranks):
    api = launch(ranks, "--memory-limit", 96**3 * 8 // ranks * 3 // 2).client()
    api.create_grid("g", gdims=GDIMS)
    api.create_field("u", grid="g", memory="host", halo=1)
    api.run("fill", field="u", pattern="index")
    api.run("halo", field="u", periodic=True)
    start, count = [0, 0, 90], [96, 96, 2]
    assert_same_bits(
        api.download("u", start=start, count=count), index_pattern(GDIMS, "f64", start, count)
    )
