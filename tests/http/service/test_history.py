"""Benchmarks and autotuning outlive the service."""

import contextlib
import sqlite3

import pytest

from harness.history import QUICK
from harness.scenarios import ENDLESS, busy, cancel, finished

pytestmark = pytest.mark.prefers_ranks(2)


@pytest.fixture
def start(launch, tmp_path):
    return lambda ranks, **how: launch(ranks, "--state-dir", tmp_path / "a/state", **how)


def open_history(tmp_path):
    (path,) = (p for p in (tmp_path / "a/state").rglob("*") if p.is_file() and is_database(p))
    return contextlib.closing(sqlite3.connect(path))


def is_database(path):
    return path.read_bytes().startswith(b"SQLite format 3")


def test_a_job_reported_done_survives_sigkill_and_ids_never_repeat(start, ranks):
    service = start(ranks)
    api = service.client()
    quick_ids = {api.post("barrier").json["id"] for _ in range(3)}
    jobs = [api.post(operation, **QUICK).json for operation in ("benchmark", "autotune")]
    service.kill()

    api = start(ranks).client()
    assert [job["id"] for job in api.get("/v1/jobs")["jobs"]] == [job["id"] for job in jobs[::-1]]
    for job in jobs:
        assert job["state"] == "done"
        assert api.get(f"/v1/jobs/{job['id']}") == job
        events = api.request("GET", f"/v1/jobs/{job['id']}/events", expect=200).events
        assert events[-1]["job"] == job
    new_ids = {api.post("barrier").json["id"] for _ in range(6)}
    assert len(new_ids) == 6
    assert not new_ids & (quick_ids | {job["id"] for job in jobs})


def test_the_machine_and_versions_are_kept_with_a_job(start, ranks, tmp_path):
    service = start(ranks)
    service.client().run("benchmark", **QUICK)
    with open_history(tmp_path) as database:
        stored = "".join(database.iterdump())
        assert database.execute("PRAGMA journal_mode").fetchone() != ("wal",)
    assert service.cluster["workers"][0]["device_name"] in stored
    assert all(version in stored for version in service.cluster["versions"].values())


@pytest.mark.ranks(4)
def test_autotuning_is_answered_from_history_on_the_same_hardware(start, ranks):
    request = {**QUICK, "transpose_backend": "direct"}
    service = start(ranks)
    first = service.client().run("autotune", **request)
    assert first["cached"] is False
    service.stop()

    api = start(ranks).client()
    respelt = {"transpose_backend": "DIRECT", "trials": 1.0, "warmup": 0, "gdims": [8, 8, 8]}
    assert api.run("autotune", **respelt) == {**first, "cached": True}
    assert api.run("autotune", **request, save_as="tuned")["cached"] is True
    assert api.get("/v1/grids/tuned")["pdims"] == first["best"]["pdims"]
    for change in ({"refresh": True}, {"dtype": "f32"}, {"gdims": 9}, {"trials": 2}):
        assert api.run("autotune", **{**request, **change})["cached"] is False, change
    assert start(1).client().run("autotune", **request)["cached"] is False


def test_two_services_share_a_directory(start):
    services = [start(None, wait=False) for _ in range(2)]
    for service in services:
        service.await_ready()
    first, second = (service.client() for service in services)
    jobs = []
    for _ in range(5):
        for api in (first, second):
            api.send("POST", "/v1/benchmark", QUICK)
        jobs += [api.receive(200).json for api in (first, second)]
    assert len({job["id"] for job in jobs}) == 10

    with busy(first) as running:
        late = start(None).client()
        assert [late.get(f"/v1/jobs/{job['id']}") for job in jobs] == jobs
        assert "another_service" not in first.get(running)
        for seen in (late.get(running), *late.get("/v1/jobs", state="running")["jobs"]):
            assert (seen["state"], seen["another_service"]) == ("running", True)


def test_a_history_from_a_newer_version_is_left_alone(start, tmp_path):
    service = start(None)
    service.client().run("benchmark", **QUICK)
    service.stop()
    with open_history(tmp_path) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        assert version >= 1
        database.execute(f"PRAGMA user_version = {version + 1}")
        before = list(database.iterdump())
    service = start(None, wait=False)
    assert service.exit_status() != 0
    assert "newer" in service.log()
    with open_history(tmp_path) as database:
        assert list(database.iterdump()) == before


def test_the_default_is_under_xdg_state_home(launch, tmp_path):
    environment = {"XDG_STATE_HOME": tmp_path, "PENCILD_STATE_DIR": ""}
    launch(None, environment=environment).client().run("benchmark", **QUICK)
    assert any(is_database(path) for path in (tmp_path / "pencild").iterdir() if path.is_file())


def test_a_timed_step_of_a_pipeline_is_kept_as_a_job(start, ranks):
    service = start(ranks)
    steps = [{"benchmark": QUICK}, {"barrier": {}}, {"autotune": QUICK}]
    pipeline = service.client().post("pipeline", steps=steps).json
    service.stop()

    api = start(None).client()
    for index, op in [(0, "benchmark"), (2, "autotune")]:
        result = pipeline["result"]["steps"][index]
        job = api.get(f"/v1/jobs/{result.pop('job')}")
        assert (job["request"], job["result"], job["pipeline"]) == (QUICK, result, pipeline["id"])
        assert api.get("/v1/jobs", op=op)["jobs"] == [job]


def test_cancelling_a_step_cancels_its_pipeline(start):
    api = start(None).client()
    pipeline = api.submit("pipeline", steps=[{"benchmark": ENDLESS}, {"barrier": {}}])
    (step,) = api.service.machine.wait_until(
        lambda: api.get("/v1/jobs", op="benchmark")["jobs"], "the step"
    )
    cancel(api, f"/v1/jobs/{step['id']}")
    job = finished(api, pipeline)
    assert (job["state"], job["error"]["step"]) == ("cancelled", 0)
