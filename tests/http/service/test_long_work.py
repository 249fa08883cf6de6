"""Work in progress is progress, and it can be cancelled with every field whole."""

import time

import pytest

from harness.scenarios import await_state, cancel

OP_TIMEOUT = 1
# Half a minute of work or more on the grids below.
COSTLY = "a = u;" + "a = sin(a);" * 5000 + "a"
REQUESTS = [
    ("compute", {"out": "u"}),
    ("compute", {"out": "new"}),
    ("reduce", {"op": "sum"}),
    ("histogram", {}),
]


def start(launch, machine, **how):
    """Only the last of two ranks has points, so rank 0 has no work of its own to go by."""
    api = launch(2, "--op-timeout", OP_TIMEOUT, **how).client()
    is_gpu = machine.device == "cuda" and not machine.has_stand_ins
    gdims = [65536, 1, 16384 if is_gpu else 256]  # there must be room for two such fields
    api.create_grid("g", gdims=gdims, pdims=[2, 1], remainder="last")
    api.create_field("u", grid="g")
    api.run("fill", field="u", pattern="index")
    assert api.memory_used()[0] == 0
    return api


def cancel_and_check(api, job):
    cancel(api, job)
    assert [field["name"] for field in api.get("/v1/fields")["fields"]] == ["u"]
    assert api.run("verify", field="u", pattern="index")["mismatches"] == 0


@pytest.mark.parametrize("nodes", [1, 2])
def test_work_that_outlasts_the_timeout_is_not_stuck(launch, machine, nodes):
    api = start(launch, machine, rank_environment=lambda rank: {"PENCIL_NODE_ID": rank % nodes})
    job = api.submit("compute", expr=COSTLY, out="u")
    await_state(api, job, "running")
    time.sleep(2 * OP_TIMEOUT + 3 if nodes > 1 else 2 * OP_TIMEOUT)  # other nodes wait longer
    assert api.get(job)["state"] == "running"
    cancel_and_check(api, job)


def test_long_operations_can_be_cancelled(launch, machine):
    api = start(launch, machine)
    for operation, keys in REQUESTS:
        job = api.submit(operation, expr=COSTLY, **keys)
        await_state(api, job, "running")
        time.sleep(0.2)
        cancel_and_check(api, job)
