"""Uploads and downloads that stall, break, or meet other jobs."""

import numpy as np
import pytest

from harness.arrays import assert_same_bits, assert_same_bytes, npy_bytes
from harness.scenarios import await_memory, await_state, cancel, snapshot

# Several of the service's pieces, and more than the sockets hold.
GDIMS = [256, 256, 400]
CONTENTS = np.arange(np.prod(GDIMS), dtype="u4")
RAW = "/v1/fields/u/data?format=raw"


@pytest.fixture
def other(api):
    """A second client, beside a field `u` that holds CONTENTS and a small one."""
    api.create_grid("g", gdims=GDIMS, axis_contiguous=True)
    api.create_field("u", grid="g", dtype="u32")
    api.run("fill", field="u", pattern="index")
    api.upload("small", np.ones((4, 4, 4)))
    with api.service.client() as client:
        yield client


def upload_half(client):
    """Gives the other half."""
    body = (CONTENTS + 1).tobytes()
    half = len(body) // 2 + 3
    client.begin("PUT", RAW, len(body), body[:half])
    return body[half:]


def download_some(client):
    client.send("GET", RAW)
    response = client.connection.getresponse()
    assert response.status == 200
    return response, response.read(1000)


def test_an_upload_cut_off_leaves_the_old_contents(api, other):
    before = api.memory_used()
    upload_half(other)
    other.close()
    await_memory(api, before)
    assert api.run("verify", field="u", pattern="index")["mismatches"] == 0


def test_an_upload_cut_off_creates_nothing(api):
    body, before = npy_bytes(CONTENTS.reshape(GDIMS)), api.memory_used()
    with api.service.client() as client:
        client.begin("PUT", "/v1/fields/u/data", len(body), body[: len(body) // 2])
    await_memory(api, before)
    assert snapshot(api) == ({"grids": []}, [], [])


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("start", "status"), [(npy_bytes(np.ones(9)), 422), (b"x,y,z" * 9, 400)], ids=["shape", "text"]
)
def test_a_bad_header_is_refused_before_the_rest_is_sent(api, start, status, chunked):
    api.upload("u", np.ones((4, 4, 4)))
    before = snapshot(api)
    with api.service.client() as client:
        if chunked:
            chunk = b"%x\r\n%s\r\n" % (len(start), start)
            client.send("PUT", "/v1/fields/u/data", chunk, {"Transfer-Encoding": "chunked"})
        else:
            client.begin("PUT", "/v1/fields/u/data", 1 << 40, start)
        assert client.receive(status).headers["Connection"] == "close"
    assert snapshot(api) == before


def test_a_refusal_reaches_clients_that_send_everything_first(api, other):
    other.put_array("small", CONTENTS.reshape(GDIMS)).refused(422, "shape", ["(4, 4, 4)"])
    assert other.get("/v1/fields/small")["gdims"] == [4, 4, 4]


def test_a_stalled_upload_delays_nobody_and_shows_only_at_its_end(api, other):
    rest = upload_half(other)
    assert api.run("transpose", field="small", to="z")["to"] == "z"
    assert api.run("verify", field="u", pattern="index")["mismatches"] == 0
    other.connection.send(rest)
    other.receive(200)
    assert_same_bytes(api.download_bytes("u", format="raw"), (CONTENTS + 1).tobytes())


@pytest.mark.parametrize("change", ["deleted", "recreated", "transposed"])
def test_an_upload_to_a_field_that_changed_meanwhile_is_a_conflict(api, other, change):
    rest = upload_half(other)
    if change == "transposed":
        api.run("transpose", field="u", to="y")
    else:
        api.delete("/v1/fields/u")
    if change == "recreated":
        api.create_field("u", grid="g", dtype="u32")
        api.run("fill", field="u", pattern="index")
    other.connection.send(rest)
    other.receive().refused(409)
    reply = api.post("verify", field="u", pattern="index")
    assert reply.status == (404 if change == "deleted" else 200)


CHANGES = {
    "deleted": lambda api: api.clear(),
    "filled": lambda api: api.run("fill", field="u", pattern="constant", value=7),
    "transposed": lambda api: [api.run("transpose", field="u", to=axis) for axis in "yz"],
    "copied into": lambda api: api.run("copy", field="u", count=99, out_start=[9, 9, 300]),
    "uploaded": lambda api: api.upload("u", bytes(CONTENTS.nbytes), format="raw"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_stalled_download_delays_nobody_and_shows_one_moment(api, other, change):
    response, head = download_some(other)
    assert api.run("transpose", field="small", to="z")["to"] == "z"
    CHANGES[change](api)
    if change == "filled":
        assert api.run("verify", field="u", pattern="constant", value=7)["mismatches"] == 0
    assert_same_bytes(head + response.read(), CONTENTS.tobytes())


def test_a_download_cut_off_gives_its_memory_back(api, other):
    before = api.memory_used()
    response, _ = download_some(other)
    api.run("fill", field="u", pattern="random")
    response.close()
    other.close()
    await_memory(api, before)


def test_many_stalled_downloads_leave_room_for_another_client(api, other):
    stalled = [api.service.client() for _ in range(12)]
    try:
        for client in stalled:
            client.send("GET", RAW)
        responses = [client.connection.getresponse() for client in stalled]
        assert {response.status for response in responses} <= {200, 503}
        assert api.run("transpose", field="small", to="z")["to"] == "z"
        assert_same_bits(api.download("small"), np.ones((4, 4, 4)))
    finally:
        for client in stalled:
            client.close()


# Each part takes a moment, and all of them far longer than a transfer of CONTENTS.
PART = {"gdims": 16, "warmup": 0, "trials": 300}
LONG_JOBS = {
    "pipeline": {"steps": [{"benchmark": PART}] * 1000},
    "benchmark": {**PART, "sweep": {"warmup": [0] * 1000}},
}


def run_beside(api, operation, **request):
    job = api.submit(operation, **request)
    await_state(api, job, "running")
    return job


@pytest.mark.parametrize("operation", LONG_JOBS)
def test_an_open_download_ends_during_a_long_job(api, other, operation):
    response, head = download_some(other)
    job = run_beside(api, operation, **LONG_JOBS[operation])
    assert_same_bytes(head + response.read(), CONTENTS.tobytes())
    assert api.get(job)["state"] == "running"
    cancel(api, job)


@pytest.mark.ranks(4)
def test_transfers_begin_and_end_during_an_autotune(api, machine, rng):
    array = rng.random((64, 64, 256))
    api.upload("old", array)
    # A transfer waits for a candidate's end, and ranks that take turns on one GPU are slow.
    trials = 50 if machine.device == "cuda" else 5000
    job = run_beside(api, "autotune", gdims=16, trials=trials, refresh=True)
    assert_same_bits(api.download("old"), array)
    api.upload("new", -array)
    assert_same_bits(api.download("new"), -array)
    assert api.get(job)["state"] == "running"
    cancel(api, job)


@pytest.mark.ranks(4)
def test_a_transfer_waits_for_a_job_whose_outcome_it_could_see(api, machine):
    trials = 1 if machine.device == "cuda" else 100
    api.submit("autotune", gdims=8, trials=trials, refresh=True, save_as="tuned")
    assert api.upload("u", np.zeros((8, 8, 8)), grid="tuned").json["grid"] == "tuned"
    fill = {"fill": {"field": "u", "pattern": "constant", "value": 7}}
    api.submit("pipeline", steps=[{"benchmark": {**PART, "sweep": {"warmup": [0, 0]}}}, fill])
    assert_same_bits(api.download("u"), np.full((8, 8, 8), 7.0))
    api.submit("benchmark", **PART, sweep={"warmup": [0, 0]})
    api.submit("fill", field="u", pattern="constant", value=8)
    assert_same_bits(api.download("u"), np.full((8, 8, 8), 8.0))
