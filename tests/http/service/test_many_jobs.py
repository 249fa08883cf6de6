"""Many jobs and large ones: what they cost to list and to hold, and how to be rid of them."""

import datetime
import itertools

import pytest

from harness.client import with_query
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
from harness.processes import bytes_read, status_bytes
from harness.scenarios import busy, cancel, finished

DAY = 86400
NEW_YEAR = datetime.datetime.fromisoformat("2020-01-01T00:00+00:00").timestamp()


@pytest.fixture
def start(launch, tmp_path):
    """Gives a client of a service whose history holds these rows, as the release wrote them."""

    def start_with(rows):
        restore(tmp_path)
        with open_history(tmp_path) as database:
            database.execute("DELETE FROM jobs")
        insert_jobs(tmp_path, rows)
        return launch(None, "--state-dir", tmp_path).client()

    return start_with


def listed(api, **query):
    return [job["id"] for job in api.get("/v1/jobs", **query)["jobs"]]


def delete(api, **query):
    return api.request("DELETE", with_query("/v1/jobs", query))


def test_listings_of_100000_jobs_read_indexes_and_not_the_jobs(start, tmp_path):
    rare = [("autotune", "done"), ("benchmark", "failed"), ("autotune", "cancelled")]
    kinds = [*rare, *[("benchmark", "done")] * 100_000]
    api = start(job_row(second, *kind, padding=200) for second, kind in enumerate(kinds))
    size = history_file(tmp_path).stat().st_size
    for query, seconds, most in [
        ({"op": "autotune"}, [2, 0], size / 200),
        ({"state": "failed"}, [1], size / 200),
        ({"state": "running"}, [], size / 200),
        ({"op": "autotune", "state": "done"}, [0], size / 200),
        ({"op": "benchmark", "state": "cancelled"}, [], size / 200),
        ({"op": "benchmark", "before": job_id(5)}, [4, 3, 1], size / 200),
        ({"offset": 100_000}, [2, 1, 0], size / 5),
        ({"offset": 99_999, "op": "benchmark", "state": "done"}, [3], size / 5),
    ]:
        before = bytes_read(api.service.pids[0])
        assert listed(api, **query) == [job_id(second) for second in seconds]
        assert bytes_read(api.service.pids[0]) - before < most, query


def test_deleting_takes_what_the_same_listing_shows(start, tmp_path):
    states = ("done", "failed", "running")  # the last of a service that is gone
    kinds = list(itertools.product(range(4), ("benchmark", "autotune"), states))
    left = {
        job_id(NEW_YEAR + day * DAY + i): (day, op, state.replace("running", "failed"))
        for i, (day, op, state) in enumerate(kinds)
    }
    api = start(job_row(NEW_YEAR + day * DAY + i, *kind) for i, (day, *kind) in enumerate(kinds))
    for query, is_meant in [
        ({"before": "2020-01-01"}, lambda *kind: False),
        (
            {"before": "2020-01-02", "op": "autotune"},
            lambda day, op, _: (day, op) == (0, "autotune"),
        ),
        ({"before": "2020-01-02T01:00:00+01:00"}, lambda day, *_: day == 0),
        (
            {"before": "2020-01-02T23:59:59.999Z", "state": "failed"},
            lambda day, _, state: (day, state) == (1, "failed"),
        ),
        ({"before": job_id(NEW_YEAR + 3 * DAY + 18)}, lambda day, *_: day < 3),
    ]:
        meant = {job for job, kind in left.items() if is_meant(*kind)}
        assert set(listed(api, **query)) == meant, query
        assert delete(api, **query).json == {"deleted": len(meant)}, query
        left = {job: kind for job, kind in left.items() if job not in meant}
        assert set(listed(api)) == set(stored_states(tmp_path)) == set(left), query
    assert delete(api, id=min(left)).json == {"deleted": 1}
    assert set(listed(api)) == set(left) - {min(left)}


def test_an_offset_may_be_typed_with_its_plus(start):
    api = start([job_row(NEW_YEAR - 1), job_row(NEW_YEAR + 1)])
    assert api.request("DELETE", "/v1/jobs?before=2020-01-01T02:00:00+02:00").json["deleted"] == 1
    assert listed(api) == [job_id(NEW_YEAR + 1)]


def test_a_slip_deletes_nothing(start):
    api = start([job_row(NEW_YEAR)])
    slips = ["", "yesterday", "z", "7", "2021", "21-01-01", "2021-02-30", "2021-01-01T10:00:00"]
    for before in [*slips, "2021-01-01x", "2099-01-01", "1700000000", job_id(4e9)]:
        delete(api, before=before).refused(422, "before")
    delete(api).refused(422, "before")
    delete(api, op="benchmark").refused(422, "before")
    delete(api, id="").refused(422, "id")
    delete(api, before="now", op="").refused(422, "op")
    delete(api, before="now", stat="failed").refused(422, "stat")
    api.request("DELETE", "/v1/jobs/").refused(404)
    assert listed(api) == [job_id(NEW_YEAR)]


def test_deleting_everything_leaves_the_jobs_that_have_not_ended(start, launch, tmp_path):
    api = start(job_row(second) for second in range(2500))
    other = launch(None, "--state-dir", tmp_path).client()
    ended = [api.post("barrier").json["id"], api.post("benchmark", **QUICK).json["id"]]
    with busy(api) as running, busy(other) as foreign:
        queued = api.submit("benchmark", **QUICK)
        assert delete(api, before="now").json == {"deleted": 2502}
        assert [f"/v1/jobs/{job}" for job in listed(api)] == [queued, foreign, running]
    for job in ended:
        api.request("GET", f"/v1/jobs/{job}").refused(404)
    assert finished(api, queued)["state"] == "done"


def test_the_requests_in_the_queue_are_bounded(launch):
    api = launch(None).client(check_replies=False)
    request = {"field": "nobody", "value": "1" * 1_000_000}
    with busy(api):
        fitting = api.service.cluster["limits"]["queued_bytes"] // 1_000_100
        jobs = [api.submit("fill", **request) for _ in range(fitting)]
        reply = api.post("fill", {"Prefer": "respond-async"}, **request)
        assert reply.refused(503, mentions=["32 MiB"])["code"] == "queue_full"
        api.submit("barrier")
        cancel(api, jobs[0])
        api.submit("fill", **request)


@pytest.mark.heavy
def test_jobs_hold_their_requests_as_text(launch):
    """Parsed, each of these takes half a megabyte. Their texts take 64 MiB and the queue's 4."""
    service = launch(None)
    api = service.client(check_replies=False)
    steps = [{"halo": {"field": "nobody"}}] + [{"barrier": {}}] * 1023
    api.post("pipeline", steps=steps).refused(404)
    before = status_bytes(service.pids[0], "VmRSS")
    with busy(api):
        jobs = [api.submit("pipeline", steps=steps) for _ in range(256)]
        assert status_bytes(service.pids[0], "VmRSS") - before < 32 << 20
    finished(api, jobs[-1])
    for _ in range(850):
        api.post("pipeline", steps=steps).refused(404)
    assert status_bytes(service.pids[0], "VmRSS") - before < 80 << 20
