"""Jobs: waiting, listing, cancelling, streaming and retrying."""

import re
import uuid

import numpy as np
import pytest

from harness import model, specification
from harness.arrays import assert_same_bits, index_pattern
from harness.client import parse_json
from harness.scenarios import ENDLESS, await_queued, await_state, busy, cancel, finished

NDJSON, SSE = {"Accept": "application/x-ndjson"}, {"Accept": "text/event-stream"}
SWEEP = {"gdims": 8, "warmup": 0, "trials": 1, "sweep": {"dtype": ["u8", "f32", "c128"]}}


@pytest.fixture(autouse=True)
def field(api):
    api.create_grid("g", gdims=[6, 5, 4])
    api.create_field("u", grid="g")


def test_a_finished_job(api):
    job = api.post("transpose", field="u", to="y").json
    model.assert_has(job, {"op": "transpose", "state": "done"})
    model.assert_has(job["request"], {"field": "u", "to": "y"})
    assert min(job["timing"]["queue_ms"], job["timing"]["run_ms"]) >= 0
    assert api.get(f"/v1/jobs/{job['id']}") == job


def test_respond_async_answers_before_the_job_runs(api):
    with busy(api):
        reply = api.post("fill", {"Prefer": "respond-async"}, field="u", pattern="index")
        assert (reply.status, reply.json["state"]) == (202, "queued")
        job = reply.headers["Location"]
        assert job == f"/v1/jobs/{reply.json['id']}"
        assert api.get(job, wait=0.05)["state"] == "queued"
    assert finished(api, job)["state"] == "done"
    assert_same_bits(api.download("u"), index_pattern([6, 5, 4]))


def test_a_failed_job_keeps_its_problem(api):
    job = finished(api, api.submit("verify", field="u", pattern="index"))
    assert (job["state"], job["error"]["status"]) == ("failed", 422)
    end = api.stream("verify", field="u", pattern="index")[-1]
    assert end["job"]["error"]["detail"] == job["error"]["detail"]


def test_jobs_run_in_order_and_downloads_see_them(api):
    with api.service.client() as reader:
        with busy(api):
            for value in range(1, 6):
                api.submit("fill", field="u", pattern="constant", value=value)
            api.submit("transpose", field="u", to="z", out="made_later")
            reader.send("GET", "/v1/fields/made_later/data?format=raw")
        assert reader.receive(200).body == np.full(6 * 5 * 4, 5.0).tobytes()


def test_reading_is_answered_while_a_job_runs(api):
    with busy(api) as job:
        for path in ("/healthz", "/readyz", "/metrics", "/v1/cluster", "/v1/fields", "/v1/jobs"):
            api.request("GET", path, expect=200)
        assert api.decompose(gdims=64, ranks=64)["ranks"] == 64
        assert api.get(job)["state"] == "running"


def test_listing_is_newest_first_and_paged(api):
    ids = [api.post("barrier").json["id"] for _ in range(5)][::-1]
    assert [job["id"] for job in api.get("/v1/jobs")["jobs"][:5]] == ids
    assert [job["id"] for job in api.get("/v1/jobs", limit=2)["jobs"]] == ids[:2]
    assert [job["id"] for job in api.get("/v1/jobs", limit=3, offset=2)["jobs"]] == ids[2:]


def test_a_cancelled_job_never_runs_and_its_waiter_is_told(api):
    with api.service.client() as waiter, busy(api):
        waiter.send("POST", "/v1/fill", {"field": "u", "pattern": "index"})
        cancel(api, f"/v1/jobs/{await_queued(api, 1)[0]['id']}")
        waiter.receive().refused(409)
    assert not api.download("u").any()


def test_cancelling_a_finished_job_changes_nothing(api):
    job = api.post("barrier").json
    assert api.request("DELETE", f"/v1/jobs/{job['id']}").status in (200, 409)
    assert api.get(f"/v1/jobs/{job['id']}") == job


@pytest.mark.parametrize("operation", ["benchmark", "autotune"])
def test_a_running_job_stops_and_frees_its_memory(api, operation):
    before = api.memory_used()
    job = api.submit(operation, **ENDLESS)
    await_state(api, job, "running")
    cancel(api, job)
    assert api.memory_used() == before
    assert api.run("transpose", field="u", to="z")["to"] == "z"


def test_a_sweep_streams_live_and_stops_within_one_case(api):
    with api.service.client() as watcher:
        job = api.submit("benchmark", gdims=48, sweep={"trials": [1, ENDLESS["trials"], 1, 1]})
        try:
            watcher.send("GET", f"{job}/events", headers=NDJSON)
            lines = watcher.lines(watcher.connection.getresponse())
            events = (parse_json(line) for line in lines if line.strip())
            progress = next(e for e in events if e["event"] == "progress")
            assert 0 <= progress["done"] < progress["total"]
            assert next(e for e in events if e["event"] == "case")["trials"] == 1
        finally:
            cancel(api, job)
        *rest, end = events
    specification.check_event(end)
    assert end["job"]["state"] == "cancelled"
    assert not any(event["event"] == "case" for event in rest)


def test_the_count_before_a_slow_case_is_not_held_back(api):
    trials = [1] * 20 + [ENDLESS["trials"]]
    with api.service.client() as watcher:
        job = api.submit("benchmark", gdims=8, warmup=0, sweep={"trials": trials})
        try:
            watcher.send("GET", f"{job}/events", headers=NDJSON)
            lines = watcher.lines(watcher.connection.getresponse())
            assert {"event": "progress", "done": 20, "total": 21} in map(parse_json, lines)
        finally:
            cancel(api, job)


def test_the_last_count_of_a_failed_job_is_sent(api):
    steps = [{"barrier": {}}] * 5 + [{"verify": {"field": "u", "pattern": "index"}}]
    assert api.stream("pipeline", steps=steps)[-2] == {"event": "progress", "done": 5, "total": 6}


@pytest.mark.parametrize("other", ["text/csv", "text/event-stream", "application/x-ndjson"])
def test_accept_ranks_the_forms_of_a_reply(api, other):
    for accept, expected in {
        f"application/json, {other};q=0.5": "application/json",
        f"application/json;q=0.5, {other}": other,
        f"{other};q=0": "application/json",
    }.items():
        assert api.post("benchmark", {"Accept": accept}, **SWEEP).media_type == expected


def test_events_are_replayed_in_both_forms(api):
    live = api.post("benchmark", SSE, **SWEEP)
    assert live.media_type == "text/event-stream"
    path = f"/v1/jobs/{live.events[-1]['job']['id']}/events"

    def lasting(reply):
        return [event for event in reply.events if event["event"] != "progress"]

    assert [event.get("dtype") for event in lasting(live)] == ["u8", "f32", "c128", None]
    assert lasting(api.request("GET", path, headers=NDJSON)) == lasting(live)
    replay = api.request("GET", path, headers=SSE)
    assert lasting(replay) == lasting(live)

    first_case = next(m for m in replay.body.decode().split("\n\n") if '"u8"' in m)
    last_seen = re.search(r"(?m)^id: ?(.*)", first_case)[1]
    resumed = api.request("GET", path, headers={**SSE, "Last-Event-ID": last_seen})
    assert lasting(resumed) == lasting(live)[1:]


def test_the_events_so_far_are_given_without_waiting_for_the_end(api):
    job = api.submit("benchmark", gdims=8, trials=1, sweep={"warmup": [0, 1000000]})
    behind = api.submit("barrier")

    def so_far(path, seen=0):
        return api.request(
            "GET", f"{path}/events?wait=0", headers={"Last-Event-ID": str(seen)}
        ).events

    def kinds(seen=0):
        return [event["event"] for event in so_far(job, seen)]

    api.service.machine.wait_until(lambda: "case" in kinds(), "the first case")
    seen = kinds().index("case") + 1
    assert set(kinds(seen)) <= {"progress"}
    assert so_far(behind) == []
    api.request("DELETE", job)
    api.get(job, wait=60)
    assert kinds(seen)[-1] == "end"


@pytest.mark.heavy
def test_a_quiet_stream_is_kept_alive(api):
    with api.service.client() as watcher, busy(api):
        watcher.send("GET", f"{api.submit('barrier')}/events", headers=SSE)
        lines = watcher.lines(watcher.connection.getresponse())
        assert any(line.startswith(b":") for line in lines)


def test_clients_that_leave_or_stop_reading_hold_up_nobody(api):
    with api.service.client() as deaf:
        deaf.send("POST", "/v1/benchmark", {**SWEEP, "sweep": {"warmup": [0] * 50}}, NDJSON)
        with busy(api):
            for headers in ({}, NDJSON, SSE):
                with api.service.client() as leaver:
                    leaver.send("POST", "/v1/barrier", headers=headers)
        assert api.run("transpose", field="u", to="z")["to"] == "z"


def test_a_retry_with_an_idempotency_key_does_not_run_again(api):
    key, body = {"Idempotency-Key": str(uuid.uuid4())}, {"field": "u", "pattern": "index"}
    first = api.post("fill", key, **body).json
    api.run("fill", field="u", pattern="constant", value=0)
    assert api.post("fill", key, **body).json == first
    assert api.post("fill", key, field="u", pattern="random").status in (409, 422)
    assert not api.download("u").any()
    assert api.post("fill", {"Idempotency-Key": str(uuid.uuid4())}, **body).json != first


def test_retries_of_a_waiting_job_join_it(api):
    key = {"Idempotency-Key": str(uuid.uuid4())}
    clients = [api.service.client() for _ in range(6)]
    with busy(api):
        for client in clients:
            client.send("POST", "/v1/barrier", headers=key)
        await_queued(api, 1)
    assert len({client.receive(200).json["id"] for client in clients}) == 1
    for client in clients:
        client.close()
