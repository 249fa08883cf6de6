"""Autotunes, sweeps and comparisons, against the jobs as the API gives them."""

import csv
import json
import math
import re
import statistics

import numpy as np
import pytest

from harness import model

CASES = "[aria-label=Cases]"
LINES = ".u-series:not(:first-child) .u-label"
VIRIDIS_ENDS = {"fast": "rgba(253, 231, 37, 1)", "slow": "rgba(68, 1, 84, 1)"}
# Keeps the page at the last moment of a run, which is otherwise too short to look at.
WITHHOLD_THE_END = """
    const {text} = Response.prototype;
    Response.prototype.text = async function () {
        return (await text.call(this)).replace(/^.*"event": ?"end".*$/m, "");
    };
"""
# Lets a run's events through one at a time.
TRICKLE = """
    const {text} = Response.prototype;
    Response.prototype.text = async function () {
        return /^(.*\\n)*?.*"event": ?"(case|end)".*/.exec(await text.call(this))?.[0] ?? "";
    };
"""
TELL_OF_LINKS = """
    return import("./dashboard/runs/links.js").then(({linkCards}) => {
        const {element, show} = linkCards();
        show({result: arguments[0]});
        return element.textContent;
    });
"""
COUNT_STARS = """
    return import("./dashboard/runs/heat_map.js").then(({heatMapCard}) => arguments[0].map(job => {
        const {element, show} = heatMapCard();
        show(job);
        return element.textContent.split("★").length - 1;
    }));
"""


def times(sizes):
    return "×".join(map(str, sizes))


def three_digits(value):
    return pytest.approx(value, rel=0.0051)


def shown_job(page, api):
    page.find("[aria-label=Run]")
    return api.get("/v1/jobs/" + page.driver.current_url.rpartition("/")[2])


def test_an_autotune_fills_the_heat_map_and_marks_the_winner(api, page):
    page.sign_in(api.service, "Experiments")
    page.enter({"Grid": "24x20x16", "Trials": 3})
    page.click("Measure again, even if known")
    ahead = api.submit("benchmark", gdims=8, trials=1000000)
    page.click("Run autotune")
    page.see("[aria-label=Run]", "Waiting for its turn")
    assert not page.texts(".heat-map")
    api.request("DELETE", ahead)
    page.see(".badge", "done")

    job = shown_job(page, api)
    assert job["request"] == {"gdims": [24, 20, 16], "trials": 3, "refresh": True}
    cases, best = job["result"]["cases"], job["result"]["best"]
    rows = {row["rows×cols"]: row for row in page.table(".heat-map")}
    assert list(rows) == [times(pdims) for pdims in model.process_grids(api.ranks)]
    assert len(page.texts(".heat-map .timed")) == len(cases) >= 4 * len(rows)
    for case in cases:
        ms, remark = rows[times(case["pdims"])][case["backend"]].split("\n")
        assert float(ms) == three_digits(case["cost_ms"])
        won = (case["pdims"], case["backend"]) == (best["pdims"], best["transpose_backend"])
        assert ("fastest" in remark) == won
    cells = sorted(page.visible(".timed"), key=lambda cell: float(cell.text.split()[0]))
    assert page.find(".winner").value_of_css_property("background-color") == VIRIDIS_ENDS["fast"]
    assert VIRIDIS_ENDS["slow"] in [c.value_of_css_property("background-color") for c in cells[-3:]]
    costs = [float(row["Cost (ms)"]) for row in page.table(CASES)]
    assert costs == three_digits([case["cost_ms"] for case in cases])
    assert float(page.texts(".marked td")[3]) == min(costs)
    assert json.loads(page.copy("Copy grid settings")) == best


def test_a_sweep_shows_cases_as_they_come_and_keeps_them_when_cancelled(api, page):
    page.sign_in(api.service, "Experiments")
    page.click("Sweep")
    page.enter({"Grids": "8, 16", "Process grids": "", "Trials": 2, "Warm-up": "0, 1000000"})
    page.find("[name=benchmark] .primary").click()
    backends = sum(each["available"] for each in api.service.cluster["transpose_backends"])
    page.until(lambda: len(page.texts(".heat-map .timed")) == backends, "the quick cases")
    page.see("[aria-label=Run]", f"{backends} of {4 * backends}")
    assert page.find("progress").get_property("position") == 0.25
    assert shown_job(page, api)["state"] == "running"
    page.click("Cancel")
    page.see(".badge", "cancelled")
    assert shown_job(page, api)["state"] == "cancelled"
    assert len(page.table(CASES)) == backends
    assert not page.visible(".winner, .marked")


def test_a_sweep_is_charted_sorted_and_saved(api, page):
    sweep = {"gdims": [8, 16, 32], "backend": ["direct", "mpi_a2a"]}
    job = api.post("benchmark", dtype="f32x3", trials=3, sweep=sweep).json
    cases = job["result"]["cases"]
    page.sign_in(api.service, "History")
    page.find(f"a[href$='{job['id']}']").click()

    for row, case in zip(page.table(CASES), cases, strict=True):
        moved = 4 * 2 * 12 * math.prod(case["gdims"])
        assert float(row["GB/s"]) == three_digits(moved / case["cycle_ms"] / 1e6)
    page.point_at(page.find(".u-over"), 0.5, 0.5)
    page.see(".u-legend", "48 KiB")
    legend = dict(zip(page.texts(".u-legend .u-label"), page.texts(".u-legend .u-value")))
    middle = cases[2:4]
    for case in middle:
        assert float(legend[case["backend"]]) == three_digits(8 * 49152e-6 / case["cycle_ms"])
    copy_ms = min(case["copy_ms"] for case in middle)
    assert float(legend["copy limit"]) == three_digits(2 * 49152e-6 / copy_ms)

    for descending in (False, True):
        page.click("Cycle (ms)")
        expected = sorted((case["cycle_ms"] for case in cases), reverse=descending)
        assert [float(row["Cycle (ms)"]) for row in page.table(CASES)] == three_digits(expected)

    saved = list(csv.DictReader(page.download("Download CSV", "*.csv").read_text().splitlines()))
    assert [float(row["cycle_ms"]) for row in saved] == pytest.approx(
        [c["cycle_ms"] for c in cases]
    )
    page.click("GB/s")
    saved.sort(key=lambda row: float(row["gb_per_s"]))
    for shown, row in zip(page.table(CASES), saved, strict=True):
        assert float(shown["GB/s"]) == three_digits(float(row["gb_per_s"]))
        spread = 100 * float(row["cycle_std_ms"]) / float(row["cycle_ms"])
        assert float(shown["±"].removesuffix("%")) == pytest.approx(spread, abs=0.51)
    assert not [cell for row in saved for cell in row.values() if cell.startswith(tuple("=+-@"))]


def test_a_chart_that_grows_has_true_labels_and_each_figure_can_be_taken_away(api, page):
    ahead = api.submit("benchmark", gdims=8, trials=1000000)
    job = api.submit("benchmark", trials=1, sweep={"gdims": [8, 16, 32, 48]})
    page.sign_in(api.service)
    page.go(job.replace("/v1/jobs", "runs"))
    page.see("[aria-label=Run]", "Waiting for its turn")
    page.script(TRICKLE)
    api.request("DELETE", ahead)
    page.see(".badge", "done")
    cases = api.get(job)["result"]["cases"]
    sizes = [8 * math.prod(case["gdims"]) for case in cases]
    rates = [
        [8e-6 * size / c["cycle_ms"], 2e-6 * size / c["copy_ms"]] for size, c in zip(sizes, cases)
    ]
    across, up = page.ticks()
    for text, share in across.items():
        place = math.log(1024 * float(text.removesuffix(" KiB")) / sizes[0], sizes[-1] / sizes[0])
        assert share == pytest.approx((place + 0.01) / 1.02, abs=0.01)
    for text, share in up.items():
        assert share == pytest.approx((float(text) / np.max(rates) + 0.02) / 1.06, abs=0.01)
    assert min(len(across), len(up)) >= 2
    saved = np.array(page.saved_table("Bandwidth")[1:], float)
    np.testing.assert_allclose(saved, np.column_stack([sizes, rates]), rtol=1e-3)

    job = api.post("benchmark", gdims=8, trials=1, sweep={"backend": ["direct", "mpi_p2p"]}).json
    page.go(f"runs/{job['id']}")
    page.find(".bars")
    times = {row[2]: float(row[3]) for row in page.saved_table("Process grid against backend")[1:]}
    assert times == {case["backend"]: case["cycle_ms"] for case in job["result"]["cases"]}
    assert [row[0] for row in page.saved_table("Bandwidth")[1:]] == [*times, "copy limit"]
    image = page.saved_image("Process grid against backend")
    for colour in ((68, 1, 84), (253, 231, 37)):
        assert (image == colour).all(axis=-1).sum() > 1000


def run_copied_command(page, api):
    return json.loads(page.run_copied_command(api.service))


def test_the_copied_command_runs_what_the_form_holds(api, page):
    page.sign_in(api.service, "Experiments")
    page.click("Sweep")
    page.enter({"Grids": "8; [8, 9, 10] 12 X 8", "Process grids": "", "Workload": "halo update"})
    page.enter({"Halo": 1, "Trials": "1.0"})
    page.click("mpi")
    job = run_copied_command(page, api)
    assert job["state"] == "done"
    backends = [each["name"] for each in api.service.cluster["halo_backends"] if each["available"]]
    sweep = {"gdims": [8, [8, 9, 10], [12, 8]], "backend": sorted(set(backends) - {"mpi"})}
    assert job["request"] == {"workload": "halo", "halo": 1, "trials": 1, "sweep": sweep}


def test_a_refusal_stands_beside_its_input_and_text_stays_text(api, page):
    text = "<b>it's</b> $HOME"
    refusal = api.post("autotune", gdims=8, dtype=text).refused(422, "dtype", [text])
    page.sign_in(api.service, "Experiments")
    page.enter({"Grid": 8, "Element type": text + "\n"})
    shown = page.message_beside("Element type")
    assert shown.startswith(f'“Element type” is "{text}"; give')
    assert "/v1/" not in shown
    assert page.driver.switch_to.active_element == page.control("Element type")
    assert run_copied_command(page, api) == refusal
    page.expect_failed_requests("status of 422")


def test_two_runs_are_compared_case_by_case(api, page):
    a, b = (
        api.post("benchmark", backend=backend, trials=2, sweep={"gdims": sizes}).json
        for backend, sizes in (("mpi_p2p", [8, 12, 16]), ("direct", [20, 16, 8]))
    )
    page.sign_in(api.service, "History")
    for job in (b, a):
        page.find(f"[data-key='pick {job['id']}']").send_keys(" ")
    page.click("Compare")
    rows = {row["Grid"]: row for row in page.table("[aria-label='Case by case']")}
    assert page.see(".differences") == "Backend: mpi_p2p in A, direct in B."
    ms_a, ms_b = ({times(c["gdims"]): c["cycle_ms"] for c in j["result"]["cases"]} for j in (a, b))
    ratios = {grid: ms_a[grid] / ms_b[grid] for grid in ("8×8×8", "16×16×16")}
    for grid, ratio in ratios.items():
        assert float(rows[grid]["A cycle (ms)"]) == three_digits(ms_a[grid])
        assert float(rows[grid]["B cycle (ms)"]) == three_digits(ms_b[grid])
        assert rows[grid]["Speed-up"] == f"{ratio:.2f}×"
    assert "only in A" in rows["12×12×12"].values()
    assert "only in B" in rows["20×20×20"].values()
    assert page.texts(".tiles dd")[0] == f"{statistics.geometric_mean(ratios.values()):.2f}×"


def test_the_history_is_paged_searched_sorted_and_deleted_and_keeps_its_place(launch, page):
    def listed():
        return page.script(
            "return [...document.querySelectorAll('td a')].map(a => a.hash.slice(7))"
        )

    def lists(some):
        page.until(lambda: listed() == [job["id"] for job in some], f"{len(some)} runs")

    service = launch(1)
    with service.client() as client:
        kinds = ["autotune" if i % 15 == 0 else "benchmark" for i in range(70)]
        jobs = [
            client.post(kind, gdims=[71 - i, 2, 2], trials=1, warmup=0).json
            for i, kind in enumerate(kinds)
        ][::-1]
        page.sign_in(service)
        page.go("runs")
        lists(jobs[:50])
        (case,) = jobs[0]["result"]["cases"]
        newest = page.table("[aria-label=Runs]")[0]
        assert newest["Winner"] == f"1×1 {case['backend']}"
        assert float(newest["Time"].removesuffix(" ms")) == three_digits(case["cycle_ms"])
        page.click("Request")
        page.click("Request")
        lists(jobs[::-1])
        page.until(lambda: page.find("tr:nth-child(60) td a").click() or True, "the old run")
        page.find("[aria-label=Run]")
        page.driver.back()
        lists(jobs[::-1])
        assert page.find(".scroller").get_property("scrollTop") > 500

        page.enter({"Search": "Grid 70x2x2"})
        lists([jobs[-2]])
        page.enter({"Search": " ", "Kind": "Autotune", "State": "done"})
        page.driver.refresh()
        lists([job for job in jobs[::-1] if job["op"] == "autotune"])
        page.click("Pick all")
        page.click("Delete")
        page.confirm("Delete 5 runs?")
        lists([])
        assert client.get("/v1/jobs", op="autotune")["jobs"] == []

        page.go("history?count=50")
        jobs = [job for job in jobs if job["op"] == "benchmark"]
        lists(jobs[:50])
        page.click("Show older runs")
        lists(jobs)
        client.request("DELETE", f"/v1/jobs?id={jobs.pop(55)['id']}", expect=200)
        lists(jobs)


def test_a_solvers_snippet_is_shown_and_copied(api, page):
    page.sign_in(api.service, "Experiments")
    page.enter({"Grid": 16, "Solver": "Xcompact3D", "Trials": "1\n"})
    shown = page.see(".snippet", "p_row")
    snippet = shown_job(page, api)["result"]["snippet"]
    assert shown.strip() == snippet.strip()
    assert page.copy("Copy snippet") == snippet


def test_a_cans_run_counts_its_halo_candidates_too(api, page):
    ahead = api.submit("benchmark", gdims=8, trials=1000000)
    job = api.submit("autotune", gdims=16, preset="cans", trials=1, warmup=0, refresh=True)
    page.sign_in(api.service)
    page.go(job.replace("/v1/jobs", "runs"))
    page.see("[aria-label=Run]", "Waiting for its turn")
    page.script(WITHHOLD_THE_END)
    api.request("DELETE", ahead)
    count = len(api.get(job, wait=60)["result"]["cases"])
    page.until(lambda: len(page.table(CASES)) == count, "every case")
    assert {row["Workload"] for row in page.table(CASES)} == {"transpose", "halo"}
    assert not page.visible(".winner, .marked")
    assert re.search(r"\d+ of \d+", page.see("[aria-label=Run]"))[0] == f"{count} of {count}"


def test_an_autotune_that_was_cut_short_claims_no_best(api, page):
    job = api.post("autotune", gdims=16, time_limit_s=1e-6).json
    timed = len(job["result"]["cases"])
    late = sum("time_limit_s" in skip["reason"] for skip in job["result"]["skipped"])
    page.sign_in(api.service, "History")
    page.see("td", "cut short")
    page.go(f"runs/{job['id']}")
    page.see(".caution", f"Only {timed} of {timed + late} candidates")
    assert "Best" not in page.see("[aria-label=Run]")
    assert "time_limit_s" not in page.see("main")

    # No time limit is sure to fall after the second candidate, so that part of the reply is made.
    job = api.post("autotune", gdims=12, trials=1, refresh=True).json
    late = {"workload": "transpose", "pdims": [0, 0], "backend": "nccl", "reason": "time_limit_s"}
    endings = [{"state": "cancelled"}, {"result": {**job["result"], "skipped": [late]}}, {}]
    stars = page.script(COUNT_STARS, [job | ending for ending in endings])
    assert stars == [0, 0, 1]


def test_a_cached_autotune_is_no_new_measurement(api, page):
    request = {"gdims": [10, 11, 12], "trials": 1}
    first = api.post("autotune", **request, refresh=True).json
    again = api.post("autotune", **request).json
    page.sign_in(api.service, "History")
    newest, original, *_ = page.table("[aria-label=Runs]")
    assert (newest["State"], newest["Took"], original["State"]) == ("cached", "–", "done")
    for job in (first, again):
        page.find(f"[data-key='pick {job['id']}']").click()
    page.click("Compare")
    page.see(".empty", "one and the same measurement")
    assert "1.00×" not in page.see("main")
    page.click("an earlier run")
    assert shown_job(page, api)["id"] == first["id"]


def test_the_history_follows_jobs_as_they_come_and_end(api, page):
    page.sign_in(api.service, "History")
    job = api.submit("benchmark", gdims=[8, 9, 13], trials=1000000)

    def newest_is(state):
        newest = page.table("[aria-label=Runs]")[0]
        return "8×9×13" in newest["Request"] and newest["State"] == state

    page.until(lambda: newest_is("running"), "the new run")
    api.request("DELETE", job)
    page.until(lambda: newest_is("cancelled"), "its end")


def test_shapes_and_halo_widths_have_lines_and_bars_of_their_own(api, page):
    sweep = {"gdims": [8, 16, [32, 4, 4]], "halo": [1, 2], "workload": ["transpose", "halo"]}
    both = api.post("benchmark", trials=1, sweep=sweep).json
    page.sign_in(api.service)
    page.go(f"runs/{both['id']}")
    page.until(lambda: len(page.visible(".u-legend")) == 2, "a figure for each workload")
    lines = [f"direct · halo {w}×{w}×{w} · shape {s}" for s in ("1:1:1", "8:1:1") for w in (1, 2)]
    # Only the transposes have the copy of the field as their limit.
    assert page.texts(LINES) == [*lines, "copy limit", *lines]
    assert {row["±"] for row in page.table(CASES)} == {"–"}  # of one trial
    assert {row["Of a copy"] for row in page.table(CASES) if row["Workload"] == "halo"} == {"–"}

    sweep = {"gdims": [[16, 16, 8], [32, 8, 8]], "axis_contiguous": [False, True]}
    sweep |= {"in_place": [False, True], "padding": [0, 1]}
    job = api.post("benchmark", trials=1, sweep=sweep).json
    page.go(f"runs/{job['id']}")
    *rates, _ = page.until(lambda: page.texts(".bars .number"), "the bars")
    expected = [8 * 8 * 2048e-6 / case["cycle_ms"] for case in job["result"]["cases"]]
    assert [float(rate.split()[0]) for rate in rates] == three_digits(expected)
    assert page.find(".track").size["width"] > page.find(".bars").size["width"] / 3


def test_many_lines_have_distinct_keys_and_too_many_are_parted(api, page):
    sweep = {"gdims": [8, 12], "dtype": ["f32", "f64", "c64", "u8"]}
    sweep["backend"] = ["direct", "mpi_a2a", "mpi_p2p"]
    job = api.post("benchmark", trials=1, warmup=0, sweep=sweep).json
    page.sign_in(api.service)
    page.go(f"runs/{job['id']}")
    page.find(".u-legend")
    keys = page.script(
        "return [...document.querySelectorAll('.u-marker path')]"
        ".map(key => getComputedStyle(key).stroke + getComputedStyle(key).strokeDasharray)"
    )
    assert len(set(keys)) == len(keys) == 12 + 1

    job = api.post("benchmark", trials=1, warmup=0, sweep={**sweep, "padding": [0, 1]}).json
    page.go(f"runs/{job['id']}")
    page.until(lambda: page.texts(LINES) == [*sweep["backend"], "copy limit"], "one part")
    assert (
        len(page.script("return [...document.querySelectorAll('[aria-label=Bandwidth] option')]"))
        == 8
    )


def test_runs_on_other_rank_counts_are_compared_best_against_best(launch, page, tmp_path):
    jobs = []
    for ranks in (2, 4):
        service = launch(ranks, "--state-dir", tmp_path / "state")
        sweep = {"gdims": [8, 16], "pdims": model.process_grids(ranks)}
        with service.client() as client:
            jobs.append(client.post("benchmark", trials=2, sweep=sweep).json)
    page.sign_in(service)
    page.go(f"compare/{jobs[0]['id']}/{jobs[1]['id']}")
    rows = page.table("[aria-label='Best against best']")
    for row, size in zip(rows, (8, 16), strict=True):
        a, b = (
            min(
                (c for c in job["result"]["cases"] if c["gdims"][0] == size),
                key=lambda c: c["cycle_ms"],
            )
            for job in jobs
        )
        assert row["Best in A"] == f"{times(a['pdims'])} {a['backend']}"
        assert row["Best in B"] == f"{times(b['pdims'])} {b['backend']}"
        assert row["Speed-up"] == f"{a['cycle_ms'] / b['cycle_ms']:.2f}×"
        assert row["Efficiency"] == f"{a['cycle_ms'] / b['cycle_ms'] / 2:.0%}"
    assert "only in" not in page.see("main")

    with service.client() as client:
        other = client.post("benchmark", trials=1, gdims=12).json
    page.go(f"compare/{jobs[0]['id']}/{other['id']}")
    page.see(".empty", "no case in common with this one: none has the same “Grid”")
    page.expect_failed_requests("status of 422")


def test_the_links_are_measured_and_runs_are_judged_against_a_baseline(api, page):
    page.sign_in(api.service)
    page.click("Measure now")
    page.see(".badge", "done")
    first = shown_job(page, api)
    rows = page.table(".links")
    assert len(first["result"]["links"]) == api.ranks * (api.ranks - 1)
    for link in first["result"]["links"]:
        assert float(rows[link["from"]][str(link["to"])]) == three_digits(link["gb_per_s"])
    slow = {**first["result"]["links"][0], "slow": True}
    said = page.script(TELL_OF_LINKS, first["result"] | {"slow": {"links": [slow], "ranks": []}})
    assert f"Slow: rank {slow['from']} on {slow['from_host']} to rank {slow['to']} on" in said
    page.click("Run again against this")
    line = page.see("[aria-label=Run] strong", "its baseline")
    second = shown_job(page, api)
    assert second["request"] == {"workload": "links", "baseline": first["id"]}
    assert second["result"]["verdict"] in line
    page.click("Compare them")
    ratios = [row["Speed-up"] for row in page.table("[aria-label='Link by link']")]
    assert ratios == [f"{link['speedup']:.2f}×" for link in second["result"]["links"]]

    quick = api.post("benchmark", gdims=4, backend="direct", trials=1).json
    page.click("Experiments")
    page.click("Sweep")
    page.enter({"Grids": 8, "Process grids": "", "Trials": 1})
    baselines = page.control("Baseline")
    page.until(lambda: "grid 4 · backend direct" in baselines.text, "the earlier run")
    baselines.find_element("css selector", f"[value='{quick['id']}']").click()
    page.enter({"Tolerance": "10\n"})
    assert "Write 10%" in page.message_beside("Tolerance")
    page.enter({"Tolerance": "0%\n"})
    page.see("[aria-label=Run] strong", "its baseline")
    job = shown_job(page, api)
    assert (job["request"]["baseline"], job["request"]["tolerance"]) == (quick["id"], 0)
    (case,) = [case for case in job["result"]["cases"] if case["backend"] == "direct"]
    ratio = quick["result"]["cases"][0]["cycle_ms"] / case["cycle_ms"]
    verdict = "slower" if ratio < 1 else "faster"
    judged = {row["Backend"]: (row["Speed-up"], row["Verdict"]) for row in page.table(CASES)}
    assert judged["direct"] == (f"{ratio:.2f}×", verdict)
    page.see("[aria-label=Run] .note", f"1 {verdict}")
    page.click("Compare them")
    page.see(".verdict", f"B is {verdict} than A")
    page.enter({"Tolerance": "100000000%\n"})
    page.see(".verdict", "B is level with A")


def test_ticks_outlast_a_change_of_workload_and_one_is_needed(api, page):
    def ticked():
        return page.script("return new FormData(document.forms.benchmark).getAll('backend')")

    page.sign_in(api.service, "Experiments")
    page.click("Sweep")
    for backend in set(ticked()) - {"direct"}:
        page.click(backend)
    for workload in ("FFT", "halo update", "transposes"):
        page.enter({"Workload": workload})
        assert ticked() == ["direct"]
    page.click("direct")
    before = api.get("/v1/jobs", limit=1)
    page.click("Run")
    page.see("fieldset .problem", "Tick at least one backend")
    assert api.get("/v1/jobs", limit=1) == before
