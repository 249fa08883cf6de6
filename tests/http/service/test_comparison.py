"""Runs against their baselines. The times are made up, in copies of real jobs in the history."""

import contextlib
import copy
import csv
import itertools
import json
import sqlite3

import pytest

from harness.service import Service

pytestmark = pytest.mark.own_service

QUICK = {"warmup": 0, "trials": 1}
NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="module")
def client(machine, state, tmp_path_factory):
    service = Service(machine, tmp_path_factory.mktemp("service"), 2, "--state-dir", state)
    try:
        with service.client() as client:
            yield client
        service.stop()
    finally:
        service.kill()


@pytest.fixture(scope="module")
def invent(client, state):
    real = client.post("benchmark", gdims=8, **QUICK).json

    def case(ms, std=0, **changes):
        made = {**copy.deepcopy(real["result"]["cases"][0]), "cycle_ms": ms, "cost_ms": ms}
        made |= {"gdims_dist": changes.get("gdims", made["gdims"]), **changes}
        for step in made["steps"]:
            step["ms"]["std"] = std / 2  # four of them, which add in squares
        return made

    def store(*cases, op="benchmark"):
        job = {**real, "id": f"{next(NUMBERS):013x}-00000000", "op": op}
        job["result"] = {"cases": [case(**each) for each in cases]}
        with contextlib.closing(sqlite3.connect(state / "history.sqlite3")) as history, history:
            history.execute(
                "INSERT INTO jobs (id, service, op, state, document) VALUES (?, 0, ?, 'done', ?)",
                (job["id"], op, json.dumps(job, separators=(",", ":"))),
            )
        return job["id"]

    return store


def compare(client, baseline, job, **query):
    return client.get(f"/v1/jobs/{job}/comparison", baseline=baseline, **query)


def pairs(listed):
    return [(pair["baseline_index"], pair["index"], pair["speedup"]) for pair in listed]


@pytest.mark.parametrize(
    ("times", "std", "query", "verdict"),
    [
        ((10.9, 9.2), 0, {}, "level"),
        ((11.1, 10), 0, {}, "slower"),
        ((9, 10), 0, {}, "faster"),
        ((1, 11.1), 0, {}, "slower"),
        ((14, 7), 0, {"tolerance": 0.5}, "level"),
        ((10.1, 10), 0, {"tolerance": 0}, "slower"),
        ((14, 7), 4.5, {}, "level"),
        ((14, 10), 3.5, {}, "slower"),
    ],
)
def test_a_change_counts_beyond_the_tolerance_and_the_spread(
    client, invent, times, std, query, verdict
):
    before = invent(*({"ms": 10, "std": std, "dtype": dtype} for dtype in ("f32", "f64")))
    after = invent({"ms": times[1], "dtype": "f64"}, {"ms": times[0], "dtype": "f32"})
    comparison = compare(client, before, after, **query)
    assert comparison["verdict"] == verdict
    assert pairs(comparison["cases"]) == [
        (0, 1, pytest.approx(10 / times[0])),
        (1, 0, pytest.approx(10 / times[1])),
    ]
    assert [pair["spread"] for pair in comparison["cases"]] == [pytest.approx(std / 10)] * 2


def test_what_varies_is_matched_and_what_is_fixed_is_named(client, invent):
    sizes = [{"gdims": [n] * 3, "ms": n} for n in (8, 16, 16, 32)]
    before = invent(*({**size, "dtype": "f32"} for size in sizes[:3]))
    after = invent(*({**size, "ms": 4} for size in sizes[1:]))
    comparison = compare(client, before, after)
    assert (comparison["matched"], comparison["changed"]) == (["gdims"], ["dtype"])
    assert pairs(comparison["cases"]) == [(1, 0, 4), (2, 1, 4)]


def test_autotunes_are_picked_and_divided_by_their_cost(client, invent):
    def tuning(*candidates):
        keys = ("pdims", "ms", "cost_ms")
        return invent(*(dict(zip(keys, each)) for each in candidates), op="autotune")

    before = tuning(([1, 2], 1, 8), ([2, 1], 9, 6))
    after = tuning(([1, 4], 2, 12), ([4, 1], 1, 20))
    comparison = compare(client, before, after)
    assert (comparison["measure"], comparison["verdict"]) == ("cost_ms", "slower")
    assert (comparison["cases"], pairs(comparison["best"])) == ([], [(1, 0, 0.5)])


@pytest.mark.parametrize(("ms", "verdict"), [(1e-9, "slower"), (1e9, "faster")])
def test_a_benchmark_gets_the_same_verdict_from_its_baseline(client, invent, ms, verdict):
    baseline = invent({"ms": ms, "dtype": "f32"}, {"ms": ms, "dtype": "u8"})
    request = {"gdims": 8, **QUICK, "sweep": {"dtype": ["f64", "f32"]}, "baseline": baseline}
    job = client.post("benchmark", **request).json
    new, paired = job["result"]["cases"]
    assert (job["result"]["verdict"], paired["verdict"]) == (verdict, verdict)
    assert paired["speedup"] == pytest.approx(ms / paired["cycle_ms"])
    assert "speedup" not in new
    assert pairs(compare(client, baseline, job["id"])["cases"]) == [(0, 1, paired["speedup"])]
    table = client.request("GET", f"/v1/jobs/{job['id']}", headers={"Accept": "text/csv"}).body
    cells = [row["speedup"] for row in csv.DictReader(table.decode().splitlines(), strict=True)]
    assert (cells[0], float(cells[1])) == ("", paired["speedup"])
    (step,) = client.run("pipeline", steps=[{"benchmark": request}])["steps"]
    assert step["verdict"] == verdict


def test_a_baseline_that_cannot_serve_is_refused_before_the_timing(client, invent):
    def refused(baseline, status, *words):
        endless = {"gdims": 8, "warmup": 1000000, "trials": 1000000}
        client.post("benchmark", **endless, baseline=baseline).refused(status, "baseline", words)

    refused(invent({"ms": 1, "dtype": "f32"}, {"ms": 1, "dtype": "u8"}), 422, "common", "dtype")
    refused(invent(), 422, "before it had timed anything")
    refused(client.post("barrier").json["id"], 422, "is a barrier")
    refused("yesterday", 404, "no job")
    refused(7, 422, "id of a job")
    client.post("benchmark", gdims=8, sweep={"tolerance": [1]}).refused(422, "sweep", ["beside"])
    barrier = client.post("barrier").json["id"]
    client.request("GET", f"/v1/jobs/{barrier}/comparison?baseline=0").refused(
        422, None, ["barrier"]
    )
    client.request("GET", f"/v1/jobs/{invent({'ms': 1})}/comparison").refused(422, "baseline")


def test_other_backends_show_only_afterwards_and_the_cases_are_kept(client, invent):
    baseline = invent({"ms": 1, "backend": "nvshmem"}, {"ms": 1, "backend": "mpi_a2a"})
    reply = client.post("benchmark", gdims=8, **QUICK, baseline=baseline)
    job = reply.refused(422, "baseline", ["backend"])["job"]
    assert len(client.get(f"/v1/jobs/{job}")["result"]["cases"]) == 1
