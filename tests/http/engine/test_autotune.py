"""Which candidates autotuning times, and that it chooses the cheapest by its own figures."""

import csv
import itertools

import pytest

from harness import model

pytestmark = pytest.mark.ranks(4)

QUICK = {"warmup": 0, "trials": 2, "refresh": True}
NO_GPU_LIBRARIES = {"disable_nccl_backends": True, "disable_nvshmem_backends": True}


def offered(api, kind):
    return [e["name"] for e in api.service.cluster[kind] if e["available"] and e["name"] != "auto"]


def candidates(entries):
    return sorted((entry["pdims"], entry["backend"]) for entry in entries)


def of_workload(result, workload):
    return [case for case in result["cases"] if case["workload"] == workload]


def cheapest(cases, weights=(1, 1, 1, 1)):
    return min(cases, key=lambda c: sum(w * s["ms"]["mean"] for w, s in zip(weights, c["steps"])))


@pytest.mark.one_node
def test_every_process_grid_and_backend_is_timed_and_streamed(api):
    *events, end = api.stream("autotune", gdims=[12, 13, 14], **QUICK)
    result = end["job"]["result"]
    everything = itertools.product(model.process_grids(4), offered(api, "transpose_backends"))
    assert candidates(result["cases"]) == sorted(everything)
    assert candidates(e for e in events if e["event"] == "case") == candidates(result["cases"])
    assert any(event["event"] == "progress" for event in events)
    assert all(case["verified"] for case in result["cases"])
    assert result["cached"] is False

    winner = cheapest(result["cases"])
    chosen = {"pdims": winner["pdims"], "transpose_backend": winner["backend"]}
    model.assert_has(result["best"], {"gdims": [12, 13, 14], **chosen})
    model.assert_has(api.create_grid("g", **result["best"]), chosen)


@pytest.mark.parametrize("halo_backend_given", ["auto", "mpi"])
def test_progress_counts_a_presets_halo_candidates_from_the_start(api, halo_backend_given):
    request = {"gdims": 12, "preset": "cans", "halo_backend": halo_backend_given}
    *events, end = api.stream("autotune", **request, **QUICK, **NO_GPU_LIBRARIES)
    count = len(end["job"]["result"]["cases"])
    assert {event["total"] for event in events if event["event"] == "progress"} == {count}
    assert end["job"]["progress"] == {"done": count, "total": count}


def test_a_cached_answer_names_the_job_that_measured_it(api):
    request = {"gdims": [9, 7, 11], "warmup": 0, "trials": 1}
    first = api.post("autotune", **request, refresh=True).json
    assert first["result"]["measured_by"] == first["id"]
    for _ in range(2):
        assert api.run("autotune", **request)["measured_by"] == first["id"]


def test_save_as_creates_the_winning_grid(api):
    settings = {"gdims": [8, 9, 10], "remainder": "last", "mem_order": ["xyz", "yxz", "zyx"]}
    best = api.run("autotune", **settings, **QUICK, **NO_GPU_LIBRARIES, save_as="tuned")["best"]
    model.assert_has(best, settings)
    model.assert_has(api.get("/v1/grids/tuned"), best)
    api.create_field("u", grid="tuned")
    carrier, chosen = api.run("transpose", field="u", to="z")["backend"], best["transpose_backend"]
    assert carrier == chosen or (chosen == "auto" and carrier.startswith("direct+"))


def test_save_as_keeps_a_grid_of_another_winner_and_says_so(api):
    request = {"gdims": 8, **QUICK, **NO_GPU_LIBRARIES, "save_as": "tuned"}
    assert api.run("autotune", **request, pdims=[api.ranks, 1])["saved"] is True
    earlier = api.get("/v1/grids/tuned")
    job = api.post("autotune", **request, pdims=[1, api.ranks], transpose_backend="mpi_a2a").json
    assert (job["state"], job["result"]["saved"]) == ("done", False)
    assert job["result"]["best"]["pdims"] == [1, api.ranks]
    assert 'not saved: the grid "tuned" exists' in job["warning"]
    assert api.get("/v1/grids/tuned") == earlier


@pytest.mark.one_node
def test_given_pdims_and_backends_stay(api):
    result = api.run("autotune", gdims=8, pdims=[4, 1], **QUICK, **NO_GPU_LIBRARIES)
    names = ["direct", "mpi_a2a", "mpi_p2p", "mpi_p2p_pl"]
    assert candidates(result["cases"]) == [([4, 1], name) for name in names]
    result = api.run("autotune", gdims=8, transpose_backend="mpi_a2a", **QUICK)
    assert candidates(result["cases"]) == [(pdims, "mpi_a2a") for pdims in model.process_grids(4)]
    assert result["best"]["transpose_backend"] == "mpi_a2a"


@pytest.mark.one_node
def test_filters(api):
    filters = {"disable_mpi_backends": True, **NO_GPU_LIBRARIES}
    result = api.run(
        "autotune", gdims=[8, 8, 6], allow_uneven_decompositions=False, **filters, **QUICK
    )
    assert candidates(result["cases"]) == [([2, 2], "direct"), ([4, 1], "direct")]
    assert any(s["pdims"] == [1, 4] and "even" in s["reason"] for s in result["skipped"])
    api.post("autotune", gdims=7, allow_uneven_decompositions=False, **QUICK).refused(422)


@pytest.mark.one_node
def test_grids_with_empty_pencils_are_skipped(api):
    result = api.run("autotune", gdims=[3, 8, 8], transpose_backend="direct", **QUICK)
    assert [pdims for pdims, _ in candidates(result["cases"])] == [[1, 4], [2, 2]]
    assert any(s["pdims"] == [4, 1] and "empty" in s["reason"] for s in result["skipped"])


def test_weights_in_place_steps_and_halos_are_what_is_timed(api):
    options = {
        "transpose_op_weights": [1, 0, 0, 3],
        "transpose_input_halo_extents": [[1, 1, 1], [0, 0, 0], [0, 0, 0], [0, 2, 0]],
        "transpose_output_halo_extents": [[0, 2, 0], [0, 0, 0], [0, 0, 0], [1, 1, 1]],
        "transpose_input_padding": [[1, 0, 0]] * 4,
        "transpose_output_padding": [[0, 0, 3]] * 4,
    }
    trials = {"n_warmup_trials": 1, "n_trials": 4, "dtype": "c64", "refresh": True}
    in_place = [True, False, False, False]
    request = {**options, **trials, **NO_GPU_LIBRARIES, "transpose_use_inplace_buffers": in_place}
    result = api.run("autotune", gdims=[9, 10, 11], **request)
    for case in result["cases"]:
        model.assert_has(case, {"warmup": 1, "trials": 4, "dtype": "c64", "verified": True})
        model.assert_has(case, {**options, "in_place": in_place})
        assert [step["name"].lower() for step in case["steps"]] == ["xy", "yx"]
    assert result["best"]["pdims"] == cheapest(result["cases"], (1, 3))["pdims"]


@pytest.mark.one_node
def test_the_halo_backend_is_tuned_on_the_grid_that_transposes_chose(api):
    result = api.run("autotune", gdims=12, halo=1, transpose_backend="direct", **QUICK)
    pdims = cheapest(of_workload(result, "transpose"))["pdims"]
    halos = of_workload(result, "halo")
    assert candidates(halos) == sorted((pdims, name) for name in offered(api, "halo_backends"))
    model.assert_has(result["best"], {"pdims": pdims, "halo_backend": cheapest(halos)["backend"]})


def test_halos_can_choose_the_grid(api):
    options = {"halo_extents": [1, 2, 1], "halo_periods": [True, False, True], "halo_axis": 2}
    result = api.run("autotune", gdims=12, grid_mode="halo", **options, **QUICK, **NO_GPU_LIBRARIES)
    halos = of_workload(result, "halo")
    assert len(halos) == 3 * 3
    model.assert_has(halos[0], {"halo": [1, 2, 1], "periodic": [True, False, True]})
    assert result["best"]["pdims"] == cheapest(halos)["pdims"]
    assert [case["pdims"] for case in of_workload(result, "transpose")] == [
        result["best"]["pdims"]
    ] * 4


@pytest.mark.parametrize("limit", [{"time_limit_s": 1e-9}, {"skip_threshold": 1e9}], ids=str)
@pytest.mark.one_node
def test_limits_skip_all_but_the_first_candidate(api, limit):
    result = api.run("autotune", gdims=8, transpose_backend="direct", **limit, **QUICK)
    (case,) = result["cases"]
    assert result["best"]["pdims"] == case["pdims"]
    assert len(result["skipped"]) == 2
    assert all(entry["reason"] for entry in result["skipped"])


@pytest.mark.one_node
def test_running_out_of_memory_is_a_skip(launch, ranks):
    """Two pencils fit, but no workspace beside them."""
    api = launch(ranks, "--memory-limit", 2 * (8 << 20)).client()
    result = api.run("autotune", gdims=[128, 128, 256], pdims=[2, 2], **QUICK, **NO_GPU_LIBRARIES)
    assert result["best"]["transpose_backend"] == "direct"
    assert "memory" in next(s["reason"] for s in result["skipped"] if s["backend"] == "mpi_a2a")
    api.post("autotune", gdims=256, **QUICK, **NO_GPU_LIBRARIES).refused(507)


@pytest.mark.one_node
def test_csv(api):
    reply = api.post(
        "autotune", {"Accept": "text/csv"}, gdims=8, transpose_backend="direct", **QUICK
    )
    rows = list(csv.DictReader(reply.body.decode().splitlines(), strict=True))
    assert [row["backend"] for row in rows] == ["direct"] * 3
    assert len({row["pdims"] for row in rows}) == 3
