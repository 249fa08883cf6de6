"""Stopping on request, on signals, and when a rank is lost."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.processes import mapped_files
from harness.scenarios import ENDLESS, await_queued, await_state, busy

pytestmark = pytest.mark.ranks(4)

QUICK = {"gdims": 8, "warmup": 0, "trials": 1}


def running_job(api):
    def running():
        return [job for job in api.get("/v1/jobs")["jobs"] if job["state"] == "running"]

    return f"/v1/jobs/{api.service.machine.wait_until(running, 'a running job')[0]['id']}"


def forwards_sigusr1(machine):
    """Whether the launcher passes the signal on, to a shell. Ubuntu 24.04's does not."""
    script = "trap 'echo heard; exit' USR1; echo ready; for i in $(seq 30); do sleep 0.1; done"
    command = [machine.mpirun(), "-n", "1", "sh", "-c", script]
    how = {"env": machine.environment(), "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **how) as launcher:
        launcher.stdout.readline()
        launcher.send_signal(signal.SIGUSR1)
        return b"heard" in launcher.communicate(timeout=machine.patience)[0]


@pytest.mark.parametrize("how", ["request", "SIGUSR1 to mpirun", "SIGUSR1 to rank 0"])
def test_draining_finishes_the_running_job_and_cancels_the_queued(launch, machine, ranks, how):
    if "mpirun" in how and not forwards_sigusr1(machine):
        pytest.skip("this mpirun passes SIGUSR1 on to no program")
    service = launch(ranks)
    api, running, queued = (service.client() for _ in range(3))
    # While a rank is paused, the job cannot finish before the drain has begun.
    os.kill(service.pids[1], signal.SIGSTOP)
    running.send("POST", "/v1/benchmark", QUICK)
    running_job(api)
    queued.send("POST", "/v1/barrier")
    await_queued(api, 1)

    if how == "request":
        api.request("POST", "/v1/shutdown", expect=202)
    else:
        os.kill(service.process.pid if "mpirun" in how else service.pids[0], signal.SIGUSR1)
    service.machine.wait_until(lambda: api.request("GET", "/readyz").status == 503, "the drain")
    late = api.post("barrier")
    late.refused(503)
    assert late.headers["Retry-After"]
    os.kill(service.pids[1], signal.SIGCONT)

    assert running.receive(200).json["result"]["cases"][0]["verified"]
    assert queued.receive().status in (409, 503)
    assert service.exit_status() == 0
    assert not service.connection_file.exists()


def test_a_signal_that_the_parent_blocked_still_stops_it(launch):
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
    try:
        service = launch(None)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    os.kill(service.pids[0], signal.SIGUSR1)
    assert service.exit_status() == 0


def test_stalled_clients_do_not_prevent_a_shutdown(launch, ranks):
    service = launch(ranks)
    api, uploader, downloader = (service.client() for _ in range(3))
    api.create_grid("g", gdims=200)
    api.create_field("u", grid="g")
    uploader.begin("PUT", "/v1/fields/u/data?format=raw", 8 * 200**3, bytes(8 * 100 * 200**2))
    downloader.send("GET", "/v1/fields/u/data")
    response = downloader.connection.getresponse()
    assert response.status == 200
    service.stop()


def test_sigterm_answers_those_who_wait_and_removes_the_connection_file(launch, ranks):
    service = launch(ranks)
    api, waiter = service.client(), service.client()
    waiter.send("POST", "/v1/benchmark", ENDLESS)
    running_job(api)
    service.process.terminate()
    assert waiter.receive().status in (409, 503)
    service.exit_status()
    assert not service.connection_file.exists()


def test_a_long_job_that_makes_progress_is_not_timed_out(launch, ranks):
    api = launch(ranks, "--op-timeout", 2).client()
    with busy(api) as job:
        assert api.get(job, wait=3)["state"] == "running"


@pytest.mark.parametrize(
    ("rank", "sent"),
    [(2, signal.SIGSTOP), (3, signal.SIGKILL), (0, signal.SIGKILL)],
    ids=["rank 2 stopped", "rank 3 killed", "rank 0 killed"],
)
def test_a_rank_lost_in_mid_job_and_the_history_afterwards(launch, ranks, tmp_path, rank, sent):
    options = ("--state-dir", tmp_path, "--op-timeout", 2)
    service = launch(ranks, *options)
    api, waiter, queued = (service.client() for _ in range(3))
    earlier = api.post("benchmark", **QUICK).json
    api.create_grid("g", gdims=32)
    api.create_field("u", grid="g")
    waiter.send("POST", "/v1/benchmark", ENDLESS)
    job = running_job(api)
    queued.send("POST", "/v1/barrier")
    await_queued(api, 1)
    in_shm = {p for pid in service.pids for p in mapped_files(pid) if p.startswith("/dev/shm/")}
    # MPICH's launcher kills the other ranks at once, and leaves MPICH's own files.
    of_mpich = {path for path in in_shm if "/mpich_" in path}
    has_time_to_reply = sent == signal.SIGSTOP or (rank != 0 and not of_mpich)

    os.kill(service.pids[rank], sent)
    if sent == signal.SIGSTOP:
        assert waiter.receive().refused(504)["rank"] == rank
    elif has_time_to_reply:
        assert waiter.receive().status >= 500
    if has_time_to_reply:
        assert queued.receive().status in (409, 500, 503, 504)
    assert service.exit_status() != 0
    for path in of_mpich:
        Path(path).unlink(missing_ok=True)
    assert [path for path in in_shm if os.path.exists(path)] == []

    api = launch(1, "--state-dir", tmp_path).client()
    assert api.get(f"/v1/jobs/{earlier['id']}") == earlier
    await_state(api, job, "failed")
    assert api.get(job)["error"]["detail"]
