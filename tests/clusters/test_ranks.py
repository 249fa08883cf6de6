"""How the ranks start, measure their links, and end when they lose each other."""

import itertools
import os
import signal
import time

import pytest


def pairs(service, backend):
    links = service.cluster["links"]
    assert all(link["gb_per_s"] > 0 for link in links)
    return sorted((link["from"], link["to"]) for link in links if link["backend"] == backend)


def test_links_are_all_pairs_in_a_node_and_a_ring_between_nodes(launch):
    nodes = [0, 1, 0, 2, 0, 3, 1]
    service = launch(len(nodes), rank_environment=lambda rank: {"PENCIL_NODE_ID": nodes[rank]})
    neighbours = itertools.permutations(range(len(nodes)), 2)
    assert pairs(service, "direct") == [(a, b) for a, b in neighbours if nodes[a] == nodes[b]]
    firsts_and_seconds = [(0, 1), (1, 3), (3, 5), (5, 0), (2, 6)]
    assert pairs(service, "mpi") == sorted(
        firsts_and_seconds + [p[::-1] for p in firsts_and_seconds]
    )


@pytest.mark.extra
def test_a_large_node_reports_15_links_into_each_rank(launch):
    expected = [((rank + step) % 18, rank) for rank in range(18) for step in range(1, 16)]
    assert pairs(launch(18), "direct") == sorted(expected)


def test_another_mpis_launcher_is_refused(launch):
    """Such as srun without --mpi: it sets its variables, and gives MPI nothing to connect to."""
    service = launch(None, environment={"SLURM_STEP_NUM_TASKS": 3}, wait=False)
    assert service.exit_status() == 1
    assert "started 3 ranks (SLURM_STEP_NUM_TASKS), but MPI sees only this one" in service.log()
    assert not service.connection_file.exists()


def test_one_rank_under_mpirun_in_a_larger_slurm_step_is_accepted(launch):
    assert launch(1, environment={"SLURM_STEP_NUM_TASKS": 3}).cluster["links"] == []


@pytest.mark.extra
def test_a_bad_start_timeout_is_refused(launch):
    service = launch(2, environment={"PENCIL_START_TIMEOUT": "1m"}, wait=False)
    assert service.exit_status() != 0
    assert 'PENCIL_START_TIMEOUT is "1m"' in service.log()


@pytest.mark.extra
def test_a_start_that_sticks_ends(on_stand_ins):
    stuck = {"STAND_IN_PEERS": lambda rank: "stuck" if rank == 1 else None}
    service = on_stand_ins(2, "--op-timeout", 1, wait=False, PENCIL_START_TIMEOUT=0.3, **stuck)
    assert service.exit_status() != 0
    assert "the ranks could not start" in service.log()


@pytest.mark.extra
def test_another_node_outlasts_idleness_but_not_the_loss_of_rank_0(launch):
    service = launch(2, "--op-timeout", 1, rank_environment=lambda rank: {"PENCIL_NODE_ID": rank})
    time.sleep(6)  # beyond the 4 s after which rank 1 gives up
    service.client().run("barrier")
    os.kill(service.pids[0], signal.SIGSTOP)
    assert service.exit_status() != 0
    assert "rank 1 gives up after 4 seconds" in service.log()
