"""What a benchmark of the links reports. That it finds a slow one is tested in tests/deploy."""

import csv
import itertools
import socket

import pytest

from harness.scenarios import cancel

QUICK = {"workload": "links", "warmup": 0, "trials": 1}


def ends(links):
    return [(link["from"], link["to"]) for link in links]


def assert_judged(result):
    for name in ("links", "ranks"):
        for entry in result[name]:
            assert entry["gb_per_s"] > 0
            assert entry["slow"] == (entry["gb_per_s"] < 0.6 * entry["usual_gb_per_s"])
        assert result["slow"][name] == [entry for entry in result[name] if entry["slow"]]


@pytest.mark.one_node
@pytest.mark.prefers_ranks(1, 3)
def test_every_pair_of_a_node_is_measured_and_kept(api):
    before = api.memory_used()
    job = api.post("benchmark", **QUICK).json
    result, host = job["result"], socket.gethostname()
    assert sorted(ends(result["links"])) == list(itertools.permutations(range(api.ranks), 2))
    assert all(link["from_host"] == link["to_host"] == host for link in result["links"])
    assert [(own["rank"], own["host"]) for own in result["ranks"]] == [
        (rank, host) for rank in range(api.ranks)
    ]
    assert_judged(result)
    if not any(own["spread"] for own in result["ranks"]):  # each had one trial
        median = sorted(own["gb_per_s"] for own in result["ranks"])[api.ranks // 2]
        assert [own["usual_gb_per_s"] for own in result["ranks"]] == [
            pytest.approx(median)
        ] * api.ranks
    assert api.memory_used() == before

    table = api.request("GET", f"/v1/jobs/{job['id']}", headers={"Accept": "text/csv"}).body
    rows = list(csv.DictReader(table.decode().splitlines(), strict=True))
    own = [(rank, rank) for rank in range(api.ranks)]
    assert [(int(row["from"]), int(row["to"])) for row in rows] == ends(result["links"]) + own
    for row, entry in zip(rows, result["links"] + result["ranks"]):
        assert (row["from_host"], row["to_host"]) == (host, host)
        assert float(row["gb_per_s"]) == entry["gb_per_s"]


@pytest.mark.prefers_ranks(4)
def test_the_links_are_those_of_the_start_and_get_a_verdict(api):
    first = api.post("benchmark", **QUICK).json
    result = api.run("benchmark", **QUICK, baseline=first["id"], tolerance=1e6)
    assert ends(result["links"]) == ends(api.service.cluster["links"]) or (
        not api.service.cluster["links"]
    )
    assert result["verdict"] == "level"
    for name in ("links", "ranks"):
        for earlier, entry in zip(first["result"][name], result[name], strict=True):
            assert entry["speedup"] == pytest.approx(entry["gb_per_s"] / earlier["gb_per_s"])
    api.post("benchmark", gdims=8, baseline=first["id"]).refused(422, "baseline", ["links"])


@pytest.mark.ranks(3)
@pytest.mark.own_service
@pytest.mark.one_node
def test_messages_around_an_odd_circle(launch, ranks):
    api = launch(ranks, environment={"PENCIL_PEER_MAPPING": "off"}).client()
    result = api.run("benchmark", **QUICK)
    assert sorted(ends(result["links"])) == list(itertools.permutations(range(3), 2))
    assert "direct" not in {link["backend"] for link in result["links"]}
    assert_judged(result)


@pytest.mark.prefers_ranks(4)
def test_it_can_be_cancelled(api):
    job = api.submit("benchmark", workload="links", trials=1000000)
    api.service.machine.wait_until(lambda: "progress" in api.get(job), "its first round")
    cancel(api, job)
    assert api.run("benchmark", gdims=8, trials=1)["cases"][0]["verified"]


@pytest.mark.prefers_ranks(1)
def test_keys_that_do_not_apply_are_refused(api):
    api.post("benchmark", **QUICK, gdims=8).refused(422, "gdims", ["trials"])
    api.post("benchmark", **QUICK, sweep={"trials": [1, 2]}).refused(422, "sweep")
    api.post("benchmark", gdims=8, sweep={"workload": ["links"]}).refused(422, "workload")
    api.post("autotune", gdims=8, workload="links").refused(422, "workload")
    api.post("benchmark", workload="link").refused(422, "workload", ["links"])
