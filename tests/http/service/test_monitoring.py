"""The metrics and the log."""

import re
import shutil
import subprocess
import uuid

import numpy as np
import pytest

from harness.scenarios import busy


def metrics(api):
    lines = api.request("GET", "/metrics", expect=200).body.decode().splitlines()
    samples = [line.rpartition(" ") for line in lines if line and not line.startswith("#")]
    assert len({series for series, _, _ in samples}) == len(samples)
    return {series: float(value) for series, _, value in samples}


def total(samples, pattern):
    return sum(value for series, value in samples.items() if re.match(f"pencild_{pattern}", series))


def test_promtool_accepts_the_metrics(api):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool, which `deploy/setup lint` puts in build-tools/bin")
    api.run("benchmark", gdims=8, trials=1)
    api.request("GET", "/v1/fields/a%22%0A%5C").refused(404)
    text = api.request("GET", "/metrics").body
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert checked.returncode == 0, checked.stderr


def test_metrics_count_what_happened(api):
    api.create_grid("g", gdims=[16, 16, 16])
    api.create_field("u", grid="g")
    api.run("transpose", field="u", to="y", out="v")
    before = metrics(api)
    for _ in range(3):
        api.run("transpose", field="u", to="y", out="v")
    api.post("transpose").refused(422)
    after = metrics(api)

    def rise(pattern):
        return total(after, pattern) - total(before, pattern)

    assert rise(r'requests_total.*"422"') == 1
    assert rise(r'job_duration_seconds_count.*"transpose"') == 3
    assert rise(r"moved_bytes_total") == 3 * 8 * 16**3
    assert rise(r"plan_cache_hits_total") == 3
    used = [total(after, rf'memory_used_bytes.*rank="{rank}"') for rank in range(api.ranks)]
    assert used == api.memory_used()
    with busy(api):
        for _ in range(2):
            api.submit("barrier")
        assert total(metrics(api), "queue_depth") == 2


def test_what_users_send_makes_no_new_series(api):
    def series_after_strange_requests():
        for path in ("/", "/v1/fields/", "/v1/jobs/"):
            api.request("GET", path + uuid.uuid4().hex).refused(404)
        api.request(uuid.uuid4().hex[:8].upper(), "/v1/cluster").refused(405)
        metrics(api)
        return set(metrics(api))

    assert series_after_strange_requests() == series_after_strange_requests()


def logged_lines(api, reply):
    def lines():
        ident = re.compile(rf"\b{re.escape(reply.headers['X-Request-Id'])}\b")
        return [line for line in api.service.log().splitlines() if ident.search(line)]

    return api.service.machine.wait_until(lines, "the request's line in the log")


def test_each_request_has_one_line_with_its_id(api):
    replies = [api.request("GET", "/v1/grids/absent"), api.post("barrier")]
    assert replies[0].headers["X-Request-Id"] != replies[1].headers["X-Request-Id"]
    for reply, words in zip(replies, (["GET", "/v1/grids/absent", "404"], ["POST", "200"])):
        (line,) = logged_lines(api, reply)
        assert all(word in line for word in words)


def test_polling_can_stay_out_of_the_log_but_nothing_else_can(api):
    unlogged = {"Prefer": "unlogged"}
    polled = ("/v1/cluster", "/metrics", "/healthz", "/readyz", "/v1/grids", "/v1/fields")
    job = api.submit("barrier")
    polled += ("/v1/jobs", job, f"{job}/events")
    api.upload("u", np.zeros(4))
    polls = [api.request("GET", path, headers=unlogged, expect=200) for path in polled]
    for reply in (
        api.request("GET", "/v1/cluster"),
        api.request("GET", "/v1/cluster", headers={**unlogged, "Authorization": None}),
        api.request("GET", "/v1/fields/u/data", headers=unlogged),
        api.request("DELETE", job, headers=unlogged),
        api.post("barrier", unlogged),
    ):
        logged_lines(api, reply)
    log = api.service.log()
    assert not any(f"={reply.headers['X-Request-Id']} " in log for reply in polls)


def test_users_text_cannot_forge_a_line(api):
    api.request("GET", "/v1/grids/a%0AFORGED%0D%1B[2J%E2%80%A8FORGED?b=%0AFORGED")
    api.post("transpose", field="u\nFORGED", to="y")
    api.post("transpose", **{"key\r\nFORGED": 1})
    logged_lines(api, api.post("barrier"))
    log = api.service.log()
    assert not any(line.startswith("FORGED") for line in log.splitlines())
    assert "\x1b" not in log
