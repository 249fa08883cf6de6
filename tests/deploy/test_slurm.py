"""The batch script, on a real Slurm."""

import dataclasses
import json
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest
from programs import TOOLS, required, run
from slurm import GPUS, Job, Slurm

from harness import REPOSITORY
from harness.processes import is_alive
from harness.scenarios import ENDLESS

pytestmark = pytest.mark.extra

SCRIPT = REPOSITORY / "deploy/slurm/pencild.sbatch"
CALL = REPOSITORY / "deploy/workflows/pencil-call"
with_each_launcher = pytest.mark.parametrize("launcher", ["srun", "mpirun"])


@pytest.fixture(scope="module")
def slurm(machine):
    # Slurm looks at time limits only twice a minute.
    patient = dataclasses.replace(machine, patience=machine.patience + 60)
    # A short path, for the sockets in it.
    with tempfile.TemporaryDirectory() as folder, Slurm(patient, Path(folder)) as slurm:
        try:
            slurm.start()
            yield slurm
        finally:
            print(*(log.read_text() for log in Path(folder).glob("*.log")))


@pytest.fixture
def submit(slurm, machine, tmp_path):
    jobs = []

    def submit_job(*options, client=(), **variables):
        defaults = {
            "PENCIL_PROGRAM": str(machine.build_dir / "pencild"),
            "PENCILD_STATE_DIR": str(tmp_path / "state"),
            "PENCILD_DEVICE": machine.device,
        }
        jobs.append(Job(slurm, tmp_path, *options, SCRIPT, *client, **{**defaults, **variables}))
        return jobs[-1]

    yield submit_job
    for job in jobs:
        job.cancel()
        print(job.output())


def write_program(path, script):
    path.write_text(f'#!/bin/sh -e\ncall() {{ {CALL} "$PENCILD_CONNECTION_FILE" "$@"; }}\n{script}')
    path.chmod(0o755)
    return path


def await_service(job):
    """The connection file, and the ranks' process ids."""
    job.slurm.machine.wait_until(lambda: "To stop it" in job.output() or job.outcome(), "pencild")
    connection = job.folder / f"pencild-{job.id}.json"
    workers = json.loads(run(CALL, connection, "/v1/cluster"))["workers"]
    return connection, [worker["pid"] for worker in workers]


def assert_nothing_is_left(job, pids):
    assert not list(job.folder.glob("pencild-*.json"))
    assert not any(map(is_alive, pids))


@with_each_launcher
@pytest.mark.parametrize(
    ("options", "count", "status"),
    [(f"--gpus-per-node={GPUS} --cpus-per-gpu=2", GPUS, 0), ("--ntasks=2", 2, 7)],
)
def test_the_clients_status_is_the_jobs(submit, tmp_path, launcher, options, count, status):
    script = """call /v1/cluster >"$1"; call /v1/benchmark -d '{"gdims": 16}' >job.json; exit $2"""
    write_program(tmp_path / "client", script)
    client = ("client", "the cluster", status)
    job = submit(*options.split(), client=client, PENCIL_LAUNCHER=launcher)
    assert job.wait() == ("FAILED" if status else "COMPLETED", status)
    workers = json.loads((tmp_path / "the cluster").read_text())["workers"]
    assert len(workers) == count
    (case,) = json.loads((tmp_path / "job.json").read_text())["result"]["cases"]
    assert (case["verified"], case["backend"]) == (True, "direct")
    assert_nothing_is_left(job, [worker["pid"] for worker in workers])


@with_each_launcher
@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
def test_it_prints_the_tunnel_and_how_to_stop(submit, slurm, tmp_path, launcher, listen):
    job = submit("--ntasks=2", PENCIL_LAUNCHER=launcher, PENCILD_LISTEN=listen.format(tmp_path))
    connection, pids = await_service(job)
    content = json.loads(connection.read_text())
    address = re.sub("^(http://|unix:)", "", content["url"])
    assert f"ssh -N -L 8080:{address} -J root@node root@node\n" in job.output()
    assert content["token"] not in job.output()

    run(CALL, connection, "/v1/benchmark", "-HPrefer: respond-async", "-d", json.dumps(ENDLESS))
    slurm.run(*re.search("To stop it: (.*)", job.output())[1].split())
    assert job.wait() == ("COMPLETED", 0)
    assert_nothing_is_left(job, pids)


def test_it_stops_before_the_time_limit(submit, slurm, tmp_path):
    """Two jobs at once, since each waits for Slurm's next look at the clock."""
    script = "trap 'call /v1/cluster >last.json; exit 5' TERM; sleep 600 & wait"
    clients = [(), [write_program(tmp_path / "client", script)]]
    jobs = [submit("--ntasks=2", client=client) for client in clients]
    pids = [pid for job in jobs for pid in await_service(job)[1]]
    for job in jobs:
        slurm.run("scontrol", "update", f"JobId={job.id}", "TimeLimit=2")
    assert [job.wait() for job in jobs] == [("COMPLETED", 0), ("FAILED", 5)]
    assert json.loads((tmp_path / "last.json").read_text())["ranks"] == 2
    assert_nothing_is_left(jobs[0], pids)


@with_each_launcher
def test_a_dead_rank_fails_the_job(submit, launcher):
    job = submit("--ntasks=2", PENCIL_LAUNCHER=launcher)
    _, pids = await_service(job)
    os.kill(pids[1], signal.SIGKILL)
    assert job.wait()[0] == "FAILED"
    assert_nothing_is_left(job, pids)


def test_an_image_is_run_with_its_gpus_and_shared_namespaces(submit, slurm, tmp_path):
    """With a stand-in for Apptainer, which notes its arguments and runs the last."""
    script = 'printf "%s\\n" "$@" >arguments.$SLURM_PROCID; shift $(($# - 1)); exec "$1"'
    write_program(tmp_path / "apptainer", script)
    (tmp_path / "my image.sif").touch()
    path = f"{tmp_path}:{slurm.environment['PATH']}"
    options = ("--gpus-per-node=2", "--cpus-per-gpu=2")
    job = submit(*options, client=["true"], PENCIL_IMAGE="my image.sif", PATH=path)
    assert job.wait() == ("COMPLETED", 0)
    arguments = (tmp_path / "arguments.1").read_text().splitlines()
    assert arguments[:-1] == ["exec", "--sharens", "--nv", "my image.sif"]


def with_stand_ins(slurm, folder, **scripts):
    """A PATH on which these programs come first."""
    (folder / "bin").mkdir()
    for name, script in scripts.items():
        write_program(folder / "bin" / name, script)
    return f"{folder}/bin:{slurm.environment['PATH']}"


@pytest.mark.parametrize(
    ("default", "given", "used"),
    [
        ("none", {}, "pmix"),
        ("cray_shasta", {}, "cray_shasta"),
        ("pmix", {"SLURM_MPI_TYPE": "pmi2"}, "pmi2"),
    ],
)
def test_srun_gets_the_clusters_mpi_type_and_unbound_gpus(
    submit, slurm, tmp_path, default, given, used
):
    shown = f"echo 'MpiDefault    = {default}'; echo 'ConstrainDevices    = yes'"
    path = with_stand_ins(slurm, tmp_path, scontrol=shown, srun='echo "$@"')
    job = submit("--gpus-per-node=2", "--cpus-per-gpu=2", PATH=path, **given)
    job.wait()
    assert re.search(f"^--mpi={used} .* --gpu-bind=none ", job.output(), re.M)


@pytest.mark.parametrize("gpus", ["--gpus-per-task=1", "--gpus=2", "--gres=gpu:2"])
def test_a_rank_sees_all_gpus_of_its_job_and_no_others(submit, tmp_path, gpus):
    program = write_program(tmp_path / "program", 'echo "sees $CUDA_VISIBLE_DEVICES."')
    job = submit("--ntasks=2", gpus, "--cpus-per-task=2", PENCIL_PROGRAM=str(program))
    job.wait()
    assert job.output().count("sees 0,1.") == 2


def test_the_wrong_mpi_type_fails_the_job(submit, machine, tmp_path):
    """Open MPI refuses a Slurm step without PMI itself, unless it is kept from noticing."""
    pencild = machine.build_dir / "pencild"
    program = write_program(tmp_path / "program", f"unset SLURM_NODELIST; exec {pencild}")
    job = submit("--ntasks=3", SLURM_MPI_TYPE="none", PENCIL_PROGRAM=str(program))
    assert job.wait() == ("FAILED", 1)
    assert "started 3 ranks (SLURM_STEP_NUM_TASKS)" in job.output()


def test_mpichs_mpirun_starts_a_rank_for_each_gpu(submit, slurm, tmp_path):
    if not (TOOLS / "mpich").exists():
        pytest.skip("MPICH is missing; `deploy/setup mpich` installs it")
    program = write_program(tmp_path / "program", 'echo "rank $PMI_RANK of $PMI_SIZE"')
    path = f"{TOOLS}/mpich/bin:{slurm.environment['PATH']}"
    how = {"PENCIL_LAUNCHER": "mpirun", "PENCIL_PROGRAM": str(program), "PATH": path}
    job = submit(f"--gpus-per-node={GPUS}", "--cpus-per-gpu=2", **how)
    job.wait()
    ranks = re.findall(rf"rank (\d) of {GPUS}", job.output())
    assert sorted(map(int, ranks)) == list(range(GPUS))


def test_it_stops_cleanly_without_http_and_without_the_launchers_help(submit, slurm, tmp_path):
    deaf = f'trap : USR1; {required("mpirun")} "$@"'
    path = with_stand_ins(slurm, tmp_path, mpirun=deaf, curl="exit 7")
    job = submit("--ntasks=2", client=["true"], PENCIL_LAUNCHER="mpirun", PATH=path)
    assert job.wait() == ("COMPLETED", 0)
    assert "SIGUSR1: stopping" in job.output()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"client": ["absent"]}, "the client absent is not an executable file"),
        ({"client": ["taken"]}, "taken is not an executable file"),
        ({"PENCIL_PROGRAM": "absent"}, "there is no program absent"),
        ({"PENCIL_IMAGE": "absent"}, "absent, which does not exist"),
        ({"PENCIL_LAUNCHER": "aprun"}, "give srun or mpirun"),
        ({"PENCILD_CONNECTION_FILE": "taken"}, "taken exists"),
        ({"PENCILD_MEMORY_LIMIT": "lots"}, "pencild did not start"),
    ],
)
def test_a_mistake_fails_the_job_with_its_cause(submit, tmp_path, mistake, message):
    (tmp_path / "taken").write_text("kept")
    job = submit(**mistake)
    assert job.wait() == ("FAILED", 1)
    assert message in job.output()
    assert (tmp_path / "taken").read_text() == "kept"


def test_gpus_without_cpus_are_refused(submit):
    job = submit(f"--gpus-per-node={GPUS}")
    assert job.wait() == ("FAILED", 1)
    assert "--cpus-per-gpu" in job.output()


def test_a_job_with_gpus_does_not_fall_back_to_cpus(submit):
    job = submit("--gpus-per-node=1", client=["true"], PENCILD_DEVICE="")
    assert job.wait() == ("FAILED", 1) or "device cuda" in job.output()
    assert "CUDA" in job.output().upper()
