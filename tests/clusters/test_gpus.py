"""What the service makes of several GPUs and their libraries, all of them stand-ins."""

import re

import numpy as np
import pytest

from harness.history import QUICK
from harness.scenarios import transpose_and_check

GPU_MEMORY_SENT = "MPI was given GPU memory"


def on_rank_1(value):
    return lambda rank: value if rank == 1 else None


def a_node_each(rank):
    return rank


def backend_used(service, rng, backend="auto"):
    """Transposes, checks every byte, and gives what carried them."""
    grid = {"gdims": [9, 8, 7], "pdims": [service.ranks, 1]}
    with service.client() as api:
        return transpose_and_check(api, rng, grid, "f64", "xy", backend)["backend"]


def why_not(service, backend):
    return next(e for e in service.cluster["transpose_backends"] if e["name"] == backend)["reason"]


def link_backends(service):
    return {link["backend"] for link in service.cluster["links"]}


def test_one_rank_that_reads_wrong_bytes_turns_all_away_from_peer_access(on_stand_ins, rng):
    service = on_stand_ins(
        3,
        STAND_IN_PEERS=on_rank_1("corrupt"),
        STAND_IN_NCCL="corrupts",
        STAND_IN_MPI="MPICH with CUDA",
        PENCIL_MEASURE_LINKS="off",
    )
    assert re.match(r"rank 1 cannot read .* from rank 2 .* IOMMU", why_not(service, "direct"))
    assert why_not(service, "nvshmem")
    assert why_not(service, "nccl")
    assert backend_used(service, rng) == "mpi_p2p"
    assert "IOMMU" in service.log()
    assert GPU_MEMORY_SENT not in service.log()


def test_a_buffer_moves_from_an_address_that_mpi_has_left_mapped(on_stand_ins, rng):
    stale = {"STAND_IN_PEERS": on_rank_1("stale"), "PENCIL_MEASURE_LINKS": "off"}
    service = on_stand_ins(2, STAND_IN_MPI="MPICH with CUDA", **stale)
    assert backend_used(service, rng) == "direct"
    assert "already mapped" in why_not(on_stand_ins(2, **stale), "direct")


def test_isolated_gpus_use_nccl_and_never_give_their_memory_to_mpi(on_stand_ins, rng):
    service = on_stand_ins(
        2,
        needs="NCCL",
        STAND_IN_PEERS="isolated",
        STAND_IN_MPI="MPICH with CUDA",
        STAND_IN_MPI_IS_SLOW=1,
    )
    assert "--gpu-bind=none" in why_not(service, "direct")
    assert backend_used(service, rng) == "nccl"
    assert backend_used(service, rng, "mpi_p2p") == "mpi_p2p"
    assert GPU_MEMORY_SENT not in service.log()


@pytest.mark.parametrize(
    ("mpi", "staging", "aware"),
    [
        ("MPICH with CUDA", None, True),
        ("MPICH without", None, False),
        ("Open MPI with CUDA", None, True),
        ("Open MPI with CUDA switched off", None, False),
        ("not to be asked", "on", False),
        ("not to be asked", "off", True),
    ],
)
def test_mpi_gets_gpu_memory_only_if_it_can_take_it(on_stand_ins, rng, mpi, staging, aware):
    service = on_stand_ins(2, STAND_IN_MPI=mpi, PENCIL_MPI_STAGING=staging)
    assert service.cluster["cuda_aware_mpi"] == aware
    backend_used(service, rng, "mpi_p2p")
    service.stop()
    assert (GPU_MEMORY_SENT in service.log()) == aware


def test_slow_peer_reads_lose_to_a_transport(on_stand_ins, rng):
    service = on_stand_ins(2, STAND_IN_PEERS=on_rank_1("slow"), STAND_IN_NCCL="is slow")
    assert backend_used(service, rng) == "mpi_p2p"
    assert re.search(r"is slow; GB/s within nodes: direct .* mpi", service.cluster["auto_backend"])
    assert link_backends(service) == {"mpi"}
    assert backend_used(service, rng, "direct") == "direct"


def test_the_links_show_which_rank_is_slow(on_stand_ins, rng):
    """The stand-in sleeps for a microsecond every 20 bytes, and the transports twice as long."""
    slow = {"STAND_IN_NCCL": "is slow", "STAND_IN_MPI_IS_SLOW": 1}
    service = on_stand_ins(3, STAND_IN_PEERS=on_rank_1("slow"), **slow)
    assert backend_used(service, rng) == "direct"
    links = service.cluster["links"]
    assert {(link["from"], link["to"]) for link in links if link["gb_per_s"] <= 0.02} == {
        (0, 1),
        (2, 1),
    }
    assert len(links) == 6


@pytest.mark.parametrize(
    ("slow", "winner"),
    [({"STAND_IN_NCCL": "is slow"}, "mpi"), ({"STAND_IN_MPI_IS_SLOW": 1}, "nccl")],
    ids=["NCCL", "MPI"],
)
def test_the_slower_transport_loses_between_nodes(on_stand_ins, rng, slow, winner):
    service = on_stand_ins(2, needs="NCCL", PENCIL_NODE_ID=a_node_each, **slow)
    assert backend_used(service, rng).startswith(winner)
    assert re.search(r"GB/s between nodes: nccl \S+, mpi \S+$", service.cluster["auto_backend"])
    assert link_backends(service) == {winner}
    assert backend_used(service, rng, "nccl_pl") == "nccl_pl"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("never starts", "ncclCommInitRankConfig did not finish in 0.5 seconds"),
        ("never starts, never aborts", "ncclCommInitRankConfig did not finish"),
        ("never connects", "ncclGroupEnd did not finish"),
        ("never finishes", "an NCCL transfer did not finish"),
        ("cannot send", "the link is down"),
        ("corrupts", "from rank 0 arrived wrong at rank 1"),
    ],
)
def test_a_bad_nccl_on_one_rank_leaves_all_with_mpi(on_stand_ins, rng, fault, cause):
    service = on_stand_ins(
        2,
        needs="NCCL",
        PENCIL_NODE_ID=a_node_each,
        PENCIL_START_TIMEOUT=0.5 if "never" in fault else None,
        STAND_IN_NCCL=on_rank_1(fault),
    )
    assert cause in service.cluster["auto_backend"]
    assert backend_used(service, rng) == "mpi_p2p"
    assert bool(why_not(service, "nccl")) == (fault == "corrupts")


def refusals(service, backend):
    """Asks twice for a backend that fails."""
    api = service.client()
    api.create_grid("g", gdims=8, pdims=[service.ranks, 1])
    api.create_field("u", grid="g")
    return [api.post("transpose", field="u", to="y", backend=backend) for _ in range(2)]


def test_every_word_of_distress_is_received(on_stand_ins):
    """Or the stand-in for MPI aborts when the service stops."""
    fault = {"STAND_IN_NCCL": lambda rank: "cannot send" if rank > 0 else None}
    service = on_stand_ins(3, needs="NCCL", PENCIL_MEASURE_LINKS="off", **fault)
    for reply in refusals(service, "nccl"):
        assert reply.refused(500, mentions=["ncclSend"])["rank"] == 1
    service.stop()


def test_totals_need_nccl_only_from_64_kib_and_fail_cleanly_with_it(on_stand_ins):
    fault = {"STAND_IN_NCCL": on_rank_1("cannot send")}
    api = on_stand_ins(2, needs="NCCL", PENCIL_MEASURE_LINKS="off", **fault).client()
    api.upload("small", np.ones((128, 63, 4)))
    api.upload("large", np.ones((128, 64, 4)))
    api.post("reduce", field="large", axes=["z"]).refused(500, mentions=["ncclAllReduce"])
    assert api.run("reduce", field="small", axes=["z"])["value"] == [[4] * 63] * 128


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"STAND_IN_NCCL": "never starts", "PENCIL_START_TIMEOUT": 0.1}, "ncclCommInitRank"),
        ({"STAND_IN_NCCL": on_rank_1("cannot send")}, "ncclSend"),
    ],
)
def test_an_autotune_goes_on_without_a_failing_nccl_and_is_measured_again(
    on_stand_ins, fault, cause
):
    api = on_stand_ins(2, needs="NCCL", PENCIL_MEASURE_LINKS="off", **fault).client()
    for _ in range(2):
        result = api.run("autotune", **QUICK, pdims=[2, 1])
        assert result["cached"] is False
        reasons = [s["reason"] for s in result["skipped"] if s["backend"].startswith("nccl")]
        assert len(reasons) == 2
        assert all("could not start" in reason and cause in reason for reason in reasons)


def test_an_autotune_of_auto_turns_from_a_failing_nccl_to_mpi(on_stand_ins):
    fault = {"STAND_IN_NCCL": on_rank_1("cannot send"), "PENCIL_NODE_ID": a_node_each}
    api = on_stand_ins(2, needs="NCCL", PENCIL_MEASURE_LINKS="off", **fault).client()
    assert "nccl" in api.service.cluster["auto_backend"].lower()
    result = api.run("autotune", **QUICK, pdims=[2, 1], autotune_transpose_backend=False)
    assert (result["best"]["pdims"], result["skipped"]) == ([2, 1], [])


def test_an_nvshmem_that_hides_its_failure_is_not_used(on_stand_ins, rng):
    service = on_stand_ins(2, needs="NVSHMEM", PENCIL_MEASURE_LINKS="off")
    for reply in refusals(service, "nvshmem"):
        assert reply.refused(500, mentions=["could not set up its heap"])["rank"] == 1
    service.stop()


def test_one_rank_without_nvrtc_has_expressions_refused_with_its_reason(on_stand_ins):
    service = on_stand_ins(2, STAND_IN_NVRTC=on_rank_1("absent"))
    assert not service.cluster["expressions"]["available"]
    assert "libnvrtc.so" in service.cluster["expressions"]["reason"]
    with service.client() as api:
        api.create_grid("g", gdims=4)
        api.create_field("u", grid="g")
        for operation, keys in [("compute", {"out": "u"}), ("reduce", {}), ("histogram", {})]:
            api.post(operation, expr="u", **keys).refused(422, mentions=["libnvrtc.so"])
        for extreme in (1e-200, 1e200):  # whose squares are beyond f64
            api.run("fill", field="u", pattern="constant", value=extreme)
            norm = api.run("reduce", field="u", op="norm2")["value"]
            assert norm / extreme == pytest.approx(8)
