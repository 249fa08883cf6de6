"""Operations as methods: their results, progress, Ctrl-C, and retries."""

import os
import signal
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import pencild
from harness.scenarios import ENDLESS, await_queued, busy, finished


def test_an_operation_needs_no_code_of_its_own(api, service, rng):
    array = rng.random((8, 6, 4))
    u = service.upload("u", array)
    assert "fft" not in dir(service) + dir(u)
    assert service.fft(field=u, out="modes", axes=np.array([0, 1, 2]), norm=None)["out"] == "modes"
    np.testing.assert_allclose(service["modes"][...], np.fft.fftn(array)[:5], atol=1e-12)
    u.fill(value=np.float32("-inf"))
    assert u.max() == -np.inf
    for thing in (service, u):
        with pytest.raises(AttributeError, match="autotunes"):
            thing.autotunes()
    assert not hasattr(service, "fields")
    assert service.request("GET", "/v1/jobs", op="fill", limit=1)["jobs"][0]["state"] == "done"
    assert service.decompose(gdims=64, ranks=16, limit=0)["ranks"] == 16


def test_a_solve_takes_expressions_and_arrays(service, rng):
    array, diagonal = rng.random((3, 4, 9)), rng.uniform(3, 4, 9)
    u = service.upload("u", array)
    service.solve(expr=u * u, axis=2, bands=(1, diagonal, 0), out="v")
    u.solve(axis="z", bands=np.array([np.ones(9), diagonal, np.zeros(9)]))
    matrix = np.diag(diagonal) + np.eye(9, k=-1)
    np.testing.assert_allclose(service["v"][...] @ matrix.T, array**2, atol=1e-14)
    np.testing.assert_allclose(service["u"][...] @ matrix.T, array, atol=1e-14)


def test_results_hold_arrays_also_in_a_pipeline(service, rng):
    array = rng.random((8, 8, 8))
    u = service.upload("u", array)
    steps = [
        {"compute": {"expr": u * 2, "out": "v"}},
        {"reduce": {"expr": "v", "op": "sum", "axes": ["x", "y"]}},
        {"spectrum": {"fields": [u]}},
    ]
    _, reduced, spectrum = service.pipeline(steps=steps)["steps"]
    np.testing.assert_allclose(reduced["value"] / 2, array.sum((0, 1)))
    for result in (spectrum, u.spectrum()):
        assert result["energy"].sum() == pytest.approx((array**2).mean() / 2)
    with pytest.raises(pencild.Problem, match=r"^step 1: ") as caught:
        service.pipeline(steps=[steps[1], {"fill": {"field": "nothing"}}])
    assert caught.value.result["steps"][0]["value"].shape == (8,)


def test_cases_are_records_for_pandas(api, service):
    sweep = {"gdims": [8, 12], "dtype": ["f32", np.complex128]}
    job = service.submit("benchmark", sweep=sweep, trials=2, warmup=0)
    table = pd.DataFrame(job.result()["cases"])
    cases = api.get(f"/v1/jobs/{job.id}")["result"]["cases"]
    assert list(table["dtype"]) == ["f32", "c128"] * 2
    assert list(table["yz_ms"]) == [case["steps"][1]["ms"]["median"] for case in cases]
    assert table.groupby("gdims")["cycle_ms"].max()[(12, 12, 12)] == max(
        case["cycle_ms"] for case in cases[2:]
    )
    assert len(table.drop_duplicates()) == 4  # every cell can be hashed
    assert next(service.jobs(op="benchmark")).result() == service.job(job.id).result()

    again = service.submit("benchmark", sweep=sweep, trials=1, warmup=0, baseline=job.id)
    speedups = list(pd.DataFrame(again.result()["cases"])["speedup"])
    comparison = again.compare(job, tolerance=1e9)
    assert [pair["speedup"] for pair in comparison["cases"]] == speedups
    assert comparison["verdict"] == "level"

    tuning = service.autotune(gdims=8, trials=1, warmup=0)
    table = pd.DataFrame(tuning["cases"])
    assert list(table.loc[table["cost_ms"].idxmin(), "pdims"]) == tuning["best"]["pdims"]
    assert service.create_grid("best", **tuning["best"])["gdims"] == [8, 8, 8]


@pytest.fixture
def frequent_reports(monkeypatch):
    monkeypatch.setattr("pencild.jobs.REPORT_SECONDS", 0.02)


def test_progress_goes_to_a_function(api, service, frequent_reports):
    def report(done, total):
        if (done, total) == (2, 3):
            job.cancel()

    service.progress = report
    job = service.submit("benchmark", gdims=ENDLESS["gdims"], sweep={"trials": [1, 2, 1000000]})
    with pytest.raises(pencild.Problem, match="job_cancelled") as caught:
        job.result(api.service.machine.patience)
    assert [case["trials"] for case in caught.value.result["cases"]] == [1, 2]


@pytest.mark.parametrize(("has_tqdm", "shown"), [(True, "1/2"), (False, "1 of 2")])
def test_progress_shows_in_a_terminal(
    api, service, has_tqdm, shown, frequent_reports, capsys, monkeypatch
):
    def wait_briefly():
        with pytest.raises(TimeoutError, match="is still"):
            job.result(timeout=0.1)
        return capsys.readouterr().err

    if not has_tqdm:
        monkeypatch.setitem(sys.modules, "tqdm", None)
    job = service.submit("benchmark", gdims=ENDLESS["gdims"], sweep={"trials": [1, 1000000]})
    assert wait_briefly() == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    api.service.machine.wait_until(lambda: shown in wait_briefly(), "progress")
    assert job.state == "running"
    job.cancel()


def test_ctrl_c_cancels_the_job_and_keeps_the_service(python, machine):
    script = f"""if True:
        import signal, pencild
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pencild.start(2, progress=lambda *_: print("going")) as service:
            u = service.upload("u", [1.0, 2.0])
            try:
                service.benchmark(**{ENDLESS})
            except KeyboardInterrupt:
                print(u.sum(), next(service.jobs(op="benchmark")).state)"""
    program = python(script)
    assert program.stdout.readline() == "going\n"
    os.killpg(program.pid, signal.SIGINT)
    output, errors = program.communicate(timeout=machine.patience)
    assert (output.splitlines()[-1], errors, program.returncode) == ("3.0 cancelled", "", 0)


def test_ctrl_c_cancels_a_job_whose_id_has_not_come_yet(api, relay, relayed):
    with busy(api):
        relay.cuts["down"].append(0)
        relay.on_cut = lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            relayed.run("barrier")
        newest = api.get("/v1/jobs", limit=2)["jobs"]
        assert [(job["op"], job["state"]) for job in newest] == [
            ("barrier", "cancelled"),
            ("benchmark", "running"),
        ]


def test_a_retry_never_runs_a_job_twice(api, relay, relayed):
    u = relayed.upload("u", np.zeros((2, 3, 4)))
    relay.cuts["up"].append(20)
    relay.cuts["down"] += [0, 0, 50]
    (u + 1).compute(u)
    assert relay.sent.count(b"POST /v1/compute") == 5
    np.testing.assert_array_equal(api.download("u"), 1)


def test_a_lost_connection_does_not_lose_the_job(api, relay, relayed):
    with busy(api):
        job = relayed.submit("barrier")
        assert await_queued(api, 1)[0]["id"] == job.id
    finished(api, f"/v1/jobs/{job.id}")
    relay.cuts["down"] += [0, 100]
    assert len(job.result()["wait_ms"]) == api.service.ranks
    assert relay.cuts["down"] == []


def test_a_key_of_ones_own_holds_across_clients(api, service, relayed, request):
    service.upload("u", [0.0])
    for client in (service, relayed):
        client.compute(expr="u + 1", out="u", idempotency_key=f"étape\n{request.node.name} ")
    assert api.download("u") == 1


def test_a_full_queue_is_waited_out(api, relay, relayed):
    with busy(api):
        for _ in range(api.service.cluster["limits"]["queued_jobs"]):
            api.submit("barrier")
        results = []
        caller = threading.Thread(target=lambda: results.append(relayed.run("barrier")))
        caller.start()
        api.service.machine.wait_until(lambda: relay.sent.count(b"POST") > 1, "a second attempt")
    caller.join()
    assert len(results) == 1


def test_retries_end(api, relay):
    with pencild.connect(relay.url, token=api.service.token, retry_seconds=0.1) as service:
        relay.cuts["down"] += [0] * 100
        with pytest.raises(pencild.Unreachable, match=relay.url):
            service.cluster()
