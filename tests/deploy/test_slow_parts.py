"""Three hosts with two ranks each, of which one link is slowed or one rank throttled."""

import contextlib
import os
import signal
import threading
import time

import pytest
from hosts import Hosts

from harness.service import Service

pytestmark = pytest.mark.extra

SLOW_BYTES_PER_SECOND = 20e6
NOTHING = {"links": [], "ranks": []}


@pytest.fixture
def hosts(tmp_path):
    with Hosts(tmp_path, 3) as hosts:
        hosts.create()
        yield hosts


@pytest.fixture
def api(hosts, machine, tmp_path):
    service = Service(hosts.launcher(machine), tmp_path, 6, "--listen", f"unix:{tmp_path}/socket")
    try:
        with service.client() as client:
            yield client
        service.stop()
    finally:
        service.kill()


@contextlib.contextmanager
def throttled(pid):
    """As under a cgroup's quota: a hard one, since on a busy machine no rank has a whole core."""
    has_ended = threading.Event()

    def throttle():
        while not has_ended.wait(0.001):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.1)
            os.kill(pid, signal.SIGCONT)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def test_twenty_healthy_runs_raise_no_alarm(api):
    for _ in range(20):
        result = api.run("benchmark", workload="links")
        shares = [e["gb_per_s"] / e["usual_gb_per_s"] for e in result["links"] + result["ranks"]]
        print(f"the slowest has {min(shares):.2f} of the usual")
        assert result["slow"] == NOTHING


def between_hosts(links):
    return sorted((link["from_host"], link["to_host"]) for link in links)


@pytest.mark.parametrize("both_ways", [False, True])
def test_a_slowed_cable_is_named(hosts, api, both_ways):
    healthy = api.post("benchmark", workload="links", trials=3).json["id"]
    hosts.limit("second", "link0", SLOW_BYTES_PER_SECOND)
    expected = [("second", "first"), ("second", "third")]
    if both_ways:
        hosts.limit("switch", "second", SLOW_BYTES_PER_SECOND)
        expected += [(to, sender) for sender, to in expected]
    result = api.run("benchmark", workload="links", warmup=0, trials=3, baseline=healthy)
    assert between_hosts(result["slow"]["links"]) == sorted(2 * expected)
    assert result["slow"]["ranks"] == []
    assert result["verdict"] == "slower"
    for link in result["slow"]["links"]:  # two ranks share the cable
        assert 0.25 < link["gb_per_s"] * 1e9 / SLOW_BYTES_PER_SECOND < 1.2


@pytest.mark.parametrize("rank", [2, 5])
def test_a_throttled_rank_is_named(api, rank):
    with throttled(api.service.pids[rank]):
        slow = api.run("benchmark", workload="links", warmup=0, trials=3)["slow"]
    host = api.service.cluster["workers"][rank]["host"]
    assert [(each["rank"], each["host"]) for each in slow["ranks"]] == [(rank, host)]


@pytest.mark.parametrize("rank", [0, 3])
def test_the_slowest_rank_of_each_step_is_the_throttled_one(api, rank):
    with throttled(api.service.pids[rank]):
        (case,) = api.run("benchmark", gdims=128, warmup=0, trials=5)["cases"]
    assert [step["slowest_rank"] for step in case["steps"]] == [rank] * 4
