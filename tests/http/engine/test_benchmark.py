"""What benchmarks report. How fast anything is, is not tested."""

import csv
import itertools

import pytest

from harness import model

QUICK = {"warmup": 1, "trials": 3}
STEPS = ["xy", "yz", "zy", "yx"]


def assert_consistent(case, ranks):
    assert case["verified"] is True
    assert 1 <= case["ranks_per_device"] <= ranks
    for step in case["steps"]:
        ms = step["ms"]
        assert 0 < ms["min"] <= min(ms["median"], ms["mean"])
        assert max(ms["median"], ms["mean"]) <= ms["max"]
        assert 0 <= ms["std"] <= ms["max"] - ms["min"] + 1e-6
        assert 0 <= step["slowest_rank"] < ranks
    medians = [step["ms"]["median"] for step in case["steps"]]
    assert case["cycle_ms"] == pytest.approx(sum(medians), rel=0.02)
    fraction = len(medians) * case["copy_ms"] / case["cycle_ms"]
    assert case["copy_fraction"] == pytest.approx(fraction, rel=0.02)


@pytest.mark.parametrize("in_place", [False, True])
def test_transpose_workload(api, backend, in_place):
    settings = {"gdims": [33, 30, 29], "dtype": "f32x3", "backend": backend, "in_place": in_place}
    (case,) = api.run("benchmark", **settings, **QUICK, halo=[1, 0, 2], padding=1)["cases"]
    model.assert_has(case, {**settings, **QUICK, "halo": [1, 0, 2], "padding": [1, 1, 1]})
    assert_consistent(case, api.ranks)
    assert [step["name"].lower() for step in case["steps"]] == STEPS
    for step in case["steps"]:
        rate = 2 * 33 * 30 * 29 * 12 / step["ms"]["median"] / 1e6
        assert step["gb_per_s"] == pytest.approx(rate, rel=0.02)


def test_defaults_and_scratch_fields(api):
    before = api.memory_used()
    (case,) = api.run("benchmark", gdims=[2, 3, 1])["cases"]
    model.assert_has(case, {"dtype": "f64", "warmup": 3, "trials": 10, "workload": "transpose"})
    assert_consistent(case, api.ranks)
    assert api.get("/v1/fields")["fields"] == api.get("/v1/grids")["grids"] == []
    assert all(after <= earlier for after, earlier in zip(api.memory_used(), before))


def test_cases_are_streamed_and_the_job_comes_last(api):
    *events, end = api.stream("benchmark", gdims=16, **QUICK)
    assert (end["event"], end["job"]["state"]) == ("end", "done")
    (streamed,) = (event for event in events if event["event"] == "case")
    model.assert_has(streamed, end["job"]["result"]["cases"][0])


@pytest.mark.parametrize("periodic", [False, True])
def test_halo_workload(api, halo_backend, periodic):
    settings = {"workload": "halo", "halo": [1, 2, 3], "backend": halo_backend}
    (case,) = api.run("benchmark", gdims=[17, 12, 9], periodic=periodic, **settings, **QUICK)[
        "cases"
    ]
    model.assert_has(case, {**settings, "periodic": [periodic] * 3})
    assert_consistent(case, api.ranks)


@pytest.mark.one_node
def test_a_sweep_is_a_cross_product(api):
    sweep = {
        "gdims": [[8, 8, 8], [12, 9, 7]],
        "dtype": ["u8", "c128"],
        "pdims": model.process_grids(api.ranks),
        "backend": ["direct", "mpi_p2p"],
    }
    cases = api.run("benchmark", sweep=sweep, warmup=0, trials=1)["cases"]
    assert sorted(tuple(case[key] for key in sweep) for case in cases) == sorted(
        itertools.product(*sweep.values())
    )
    for case in cases:
        assert_consistent(case, api.ranks)


def test_a_sweep_that_runs_out_of_memory_names_its_case(api):
    sweep = {"dtype": "f32", "gdims": [8, 20000]}
    problem = api.post("benchmark", sweep=sweep, **QUICK).refused(507)
    assert problem["detail"].startswith('case 1 (dtype "f32", gdims 20000): ')
    assert (problem["case"], problem["bytes_needed"] > 0) == (1, True)
    assert len(api.get(f"/v1/jobs/{problem['job']}")["result"]["cases"]) == 1


def test_csv_has_a_row_for_each_case(api):
    sweep = {"dtype": ["f32", "f64", "i8x3"]}
    reply = api.post("benchmark", {"Accept": "text/csv"}, gdims=[9, 8, 7], sweep=sweep, **QUICK)
    assert (reply.status, reply.media_type) == (200, "text/csv")
    rows = list(csv.DictReader(reply.body.decode().splitlines(), strict=True))
    job = api.get(f"/v1/jobs/{api.get('/v1/jobs')['jobs'][0]['id']}")
    assert [row["dtype"] for row in rows] == sweep["dtype"]
    for row, case in zip(rows, job["result"]["cases"]):
        assert None not in (*row, *row.values())
        for key in ("cycle_ms", "copy_ms", "copy_fraction"):
            assert float(row[key]) == pytest.approx(case[key], rel=0.01)
        moved = 4 * 2 * 9 * 8 * 7 * {"f32": 4, "f64": 8, "i8x3": 3}[row["dtype"]]
        assert float(row["gb_per_s"]) == pytest.approx(moved / case["cycle_ms"] / 1e6, rel=0.01)
        variance = sum(step["ms"]["std"] ** 2 for step in case["steps"])
        assert float(row["cycle_std_ms"]) == pytest.approx(variance**0.5, rel=0.01)
