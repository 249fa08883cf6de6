"""The history is never wrong and never in the way, whatever befalls the ranks or its file."""

import contextlib
import csv
import fcntl
import io
import json
import os
import resource
import signal

import pytest

from harness.client import parse_json
from harness.history import (
    QUICK,
    history_file,
    insert_jobs,
    job_id,
    job_row,
    open_history,
    restore,
    stored_states,
)
from harness.scenarios import ENDLESS, busy, cancel, finished

pytestmark = pytest.mark.prefers_ranks(2)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def start(launch, state):
    return lambda ranks, *options: launch(ranks, "--state-dir", state, *options)


def extra(*values):
    return pytest.param(*values, marks=[pytest.mark.heavy, pytest.mark.extra])


def await_cases(service, job, count):
    """The first cases that a follower of the job is told of."""
    with service.client() as watcher:
        watcher.send("GET", f"{job}/events")
        events = map(parse_json, watcher.lines(watcher.connection.getresponse()))
        cases = (event for event in events if event.pop("event") == "case")
        return [next(cases) for _ in range(count)]


def table(api, job):
    text = api.request("GET", job, headers={"Accept": "text/csv"}, expect=200).body.decode()
    return list(csv.DictReader(io.StringIO(text)))


def assert_keeps(api, path, cases):
    job = api.get(path)
    assert job["state"] in ("failed", "cancelled")
    assert job["result"]["cases"][: len(cases)] == cases
    assert job in api.get("/v1/jobs", state=job["state"])["jobs"]
    rows = table(api, path)[: len(cases)]
    assert [float(row["cycle_ms"]) for row in rows] == [case["cycle_ms"] for case in cases]
    events = api.request("GET", f"{path}/events").events
    assert sum(event["event"] == "case" for event in events) == len(job["result"]["cases"])


SWEEP = {"gdims": 8, "warmup": 0, "sweep": {"trials": [*range(1, 15), ENDLESS["trials"]]}}


@pytest.mark.ranks(4)
@pytest.mark.parametrize(
    ("operation", "victim"),
    [("benchmark", 1), ("autotune", 0), extra("benchmark", 0), extra("autotune", 1)],
)
def test_finished_cases_survive_a_killed_rank(start, ranks, operation, victim):
    service = start(ranks)
    request, count = (SWEEP, 14) if operation == "benchmark" else ({**QUICK, "trials": 300}, 1)
    job = service.client().submit(operation, **request)
    cases = await_cases(service, job, count)
    os.kill(service.pids[victim], signal.SIGKILL)
    service.exit_status()
    assert_keeps(start(None).client(), job, cases)


def test_the_cases_of_a_pipeline_survive_too(start):
    service = start(None)
    steps = [{"autotune": QUICK}, {"barrier": {}}, {"benchmark": SWEEP}]
    api = service.client()
    pipeline = api.submit("pipeline", steps=steps)
    service.machine.wait_until(lambda: api.get("/v1/jobs", op="benchmark")["jobs"], "the step")
    sweep = f"/v1/jobs/{api.get('/v1/jobs', op='benchmark')['jobs'][0]['id']}"
    cases = await_cases(service, sweep, 14)
    service.kill()

    api = start(None).client()
    assert_keeps(api, sweep, cases)
    jobs = api.get("/v1/jobs")["jobs"]
    assert [(job["op"], job["state"]) for job in jobs] == [
        ("benchmark", "failed"),
        ("autotune", "done"),
    ]
    assert {f"/v1/jobs/{job['pipeline']}" for job in jobs} == {pipeline}


def test_cases_that_the_release_stored_only_as_events_are_a_result(start, state):
    restore(state)
    with open_history(state) as database:
        document, events = database.execute("SELECT document, events FROM jobs").fetchone()
    insert_jobs(state, [job_row(1, state="failed", events=events)])
    cases = json.loads(document)["result"]["cases"]
    assert_keeps(start(None).client(), f"/v1/jobs/{job_id(1)}", cases)


@pytest.mark.parametrize("marked_by_the_release", [False, True])
def test_a_history_with_early_events_opens_whole(start, state, marked_by_the_release):
    restore(state, "history-0.2.0-interrupted.sql")
    with open_history(state) as database:
        (job,) = database.execute("SELECT id FROM jobs").fetchone()
        stretches = database.execute("SELECT lines FROM early_events ORDER BY first_byte")
        events = map(json.loads, "".join(lines for (lines,) in stretches).splitlines())
        cases = [event for event in events if event.pop("event") == "case"]
        if marked_by_the_release:
            database.execute(
                "UPDATE jobs SET state = 'failed', "
                "document = json_set(document, '$.state', 'failed', '$.error', json(?))",
                [json.dumps(json.loads(job_row(1, state="failed")[6])["error"])],
            )
    assert len(cases) == 3
    assert_keeps(start(None).client(), f"/v1/jobs/{job}", cases)


def test_a_job_that_has_ended_keeps_its_events_in_its_own_row(start, state):
    job = start(None).client().post("benchmark", **QUICK).json
    with open_history(state) as database:
        document, events = database.execute("SELECT document, events FROM jobs").fetchone()
        assert (json.loads(document), events.count('"event":"case"')) == (job, 1)
        assert database.execute("SELECT * FROM early_events").fetchall() == []


def test_a_history_that_cannot_be_upgraded_is_refused_and_left_alone(launch, state):
    restore(state)
    with open_history(state) as database:
        database.execute("CREATE TABLE jobs_by_state (x)")  # the migration fails half way
        before = list(database.iterdump())
        service = launch(None, "--state-dir", state, wait=False)
        assert service.exit_status() != 0
        assert str(history_file(state)) in service.log()
        assert list(database.iterdump()) == before


@contextlib.contextmanager
def open_cursor(service, state):
    with open_history(state) as database:
        cursor = database.execute("SELECT * FROM sqlite_master")
        cursor.fetchone()
        yield
        cursor.close()


@contextlib.contextmanager
def locked(service, state):
    with open_history(state) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield


@contextlib.contextmanager
def stuck_disk(service, state):
    """Opening a file for writing blocks while somebody has a lease on it."""
    journal = os.open(f"{history_file(state)}-journal", os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.fcntl(journal, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
        fcntl.fcntl(journal, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        yield
    finally:
        os.close(journal)


@contextlib.contextmanager
def file_size_limit(service, state, missing=0):
    limits = resource.prlimit(service.pids[0], resource.RLIMIT_FSIZE)
    most = history_file(state).stat().st_size - missing
    resource.prlimit(service.pids[0], resource.RLIMIT_FSIZE, (most, limits[1]))
    yield
    resource.prlimit(service.pids[0], resource.RLIMIT_FSIZE, limits)


def file_past_the_limit(service, state):
    return file_size_limit(service, state, missing=1 << 19)


def start_with_large_history(start, state, ranks=None):
    """Larger than the log and the pencils, which a limit on the size of files binds too."""
    restore(state)
    insert_jobs(state, [job_row(1, padding=1 << 20)])
    return start(ranks)


@pytest.mark.parametrize(
    "obstacle",
    [open_cursor, file_size_limit, *map(extra, [locked, stuck_disk, file_past_the_limit])],
)
def test_jobs_go_on_and_are_recorded_later(start, state, ranks, obstacle):
    service = start_with_large_history(start, state, ranks)
    api, sweep = service.client(), {**QUICK, "sweep": {"warmup": [0] * 8}}
    # These libraries keep shared memory in files, and a tuning that had to skip one is not kept.
    tuning = {**QUICK, "disable_nccl_backends": True, "disable_nvshmem_backends": True}
    with obstacle(service, state):
        jobs = [api.post("benchmark", **sweep).json, api.post("autotune", **tuning).json]
        jobs.append(api.post("autotune", **tuning).json)
        assert "warning" not in api.post("barrier").json
        assert [job.get("state") for job in jobs] == ["done"] * 3, jobs
        assert [job["result"]["cached"] for job in jobs[1:]] == [False, True]
        assert all("history" in job.pop("warning") for job in jobs)
        if obstacle not in (locked, stuck_disk):
            assert api.get(f"/v1/jobs/{job_id(1)}")["state"] == "done"
    service.machine.wait_until(
        lambda: [api.get(f"/v1/jobs/{job['id']}") for job in jobs] == jobs, "the warnings to go"
    )
    service.kill()

    api = start(ranks).client()
    assert [api.get(f"/v1/jobs/{job['id']}") for job in jobs] == jobs
    assert api.run("autotune", **tuning)["cached"] is True


def test_a_job_whose_end_is_not_recorded_never_runs_again(start, state):
    service = start(None)
    api = service.client(check_replies=False)
    with busy(api) as job, open_cursor(service, state):
        cancel(api, job)
        for _ in range(service.cluster["limits"]["remembered_jobs"] + 1):
            last = api.post("barrier").json
        assert list(stored_states(state).values()) == ["running"]
        assert api.get(job)["state"] == "cancelled"
        assert api.get(f"/v1/jobs/{last['id']}") == last
        assert api.get("/v1/jobs", state="running")["jobs"] == []
        assert len(api.get("/v1/jobs", state="cancelled")["jobs"]) == 1


def test_a_clean_stop_writes_what_is_left(start, state):
    service = start(None)
    api = service.client()
    with open_cursor(service, state):
        job = api.post("benchmark", **QUICK).json
        api.request("POST", "/v1/shutdown", expect=202)
        service.machine.wait_until(lambda: not service.connection_file.exists(), "the stop")
    assert service.exit_status() == 0
    assert stored_states(state) == {job["id"]: "done"}


@pytest.mark.extra
@pytest.mark.heavy
@pytest.mark.parametrize("obstacle", [locked, stuck_disk])
def test_a_history_that_stays_out_of_reach_is_refused_and_holds_up_no_stop(start, state, obstacle):
    service = start(None)
    api = service.client()
    with obstacle(service, state):
        finished(api, api.submit("benchmark", **QUICK))
        assert api.request("GET", "/v1/jobs").refused(503)["code"] == "history_unavailable"
        service.stop()
    assert "could not record 1 job" in service.log()


def test_reading_after_a_crash_needs_no_write(start, state):
    restore(state)
    start(None).stop()  # which upgrades the schema
    insert_jobs(state, [job_row(1, state="running"), job_row(2, state="queued")])
    with open_history(state) as database:
        database.execute("BEGIN IMMEDIATE")  # so that every write fails, as on a full disk
        api = start(None).client()
        failed = api.get("/v1/jobs", state="failed")["jobs"]
        assert [job["id"] for job in failed] == [job_id(2), job_id(1)]
        assert {job["error"]["code"] for job in failed} == {"interrupted"}
        assert api.get(f"/v1/jobs/{job_id(2)}") == failed[0]
        assert api.get("/v1/jobs", state="running")["jobs"] == []
        assert len(api.get("/v1/jobs")["jobs"]) == 4


@pytest.mark.ranks(4)
def test_an_autotune_that_lacked_memory_is_not_the_cached_answer(start, ranks):
    """A pencil has 512 KiB. The field leaves room for two, but not for MPI's workspace too."""
    api = start(ranks, "--memory-limit", "4M").client()
    request = {**QUICK, "gdims": 64}
    api.create_grid("g", gdims=[64, 64, 352])
    api.create_field("ballast", grid="g")
    cramped = api.run("autotune", **request)
    assert any("out of memory" in skip["reason"] for skip in cramped["skipped"])
    api.delete("/v1/fields/ballast")
    roomy = api.run("autotune", **request)
    assert roomy["cached"] is False
    assert len(roomy["cases"]) > len(cramped["cases"])
    assert api.run("autotune", **request) == {**roomy, "cached": True}


def test_an_autotune_that_ran_out_of_time_is_not_the_cached_answer(start, ranks):
    api = start(ranks).client()
    one_candidate = {"pdims": [ranks, 1], "transpose_backend": "direct"}
    for request in ({"time_limit_s": 1e-6}, {"time_limit_s": 1e-6, **one_candidate}):
        assert [api.run("autotune", **QUICK, **request)["cached"] for _ in "12"] == [False, False]
    ample = {**QUICK, "time_limit_s": 1000}
    assert [api.run("autotune", **ample)["cached"] for _ in "12"] == [False, True]
