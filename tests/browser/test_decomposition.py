"""The drawn pencils and the table of process grids, against the NumPy model."""

import math

import pytest

from harness import model


def captions(grid, rank):
    for axis in "xyz":
        own = model.pencil(grid, axis, rank)
        ranges = [f"{n} {s}–{s + c - 1}" for n, s, c in zip("xyz", own["start"], own["count"])]
        yield f"{axis.upper()} pencil: {'×'.join(map(str, own['count']))} {', '.join(ranges)}"


def shown(page):
    return [" ".join(text.split()) for text in page.texts("figcaption")]


def test_pointing_at_a_pencil_gives_its_box(api, page):
    grid = {"gdims": [31, 26, 23], "pdims": [2, 3], "remainder": "last", "rank_order": "col"}
    page.sign_in(api.service, "Decomposition")
    page.enter({"Leftover points go to": "the last ranks (2DECOMP&FFT)"})
    page.enter({"Ranks count along": "columns", "Grid": "31 × 26 × 23", "Ranks": 6})
    page.click("3×2")
    page.see("h2", "3×2 process grid")
    page.click("2×3")
    page.see("h2", "31×26×23 points on a 2×3 process grid")
    labels = page.visible(".block .rank")
    assert len(labels) == 3 * 6
    for label in labels:
        page.point_at(label, 0.5, 0.5)
        page.see(".note", f"Rank {label.text} is in")
        assert shown(page) == list(captions(grid, int(label.text)))


def test_every_process_grid_has_its_imbalance_and_memory(api, page):
    gdims, ranks = [1000, 900, 11], 24
    page.sign_in(api.service, "Decomposition")
    page.enter({"Ranks": ranks, "Element type": "float32", "Fields held": 9, "Grid": str(gdims)})
    page.see("h2", "1000×900×11 points")
    rows = page.table("[aria-label^='Process grids']")
    possible = [pdims for pdims in model.process_grids(ranks) if pdims[1] <= 11]
    assert [row["Process grid"] for row in rows] == [f"{r}×{c}" for r, c in possible]
    for row, pdims in zip(rows, possible):
        largest = max(model.pencil({"gdims": gdims, "pdims": pdims}, a, 0)["size"] for a in "xyz")
        assert row["Imbalance"] == f"{largest * ranks / math.prod(gdims) - 1:.1%}"
        memory = float(row["Per GPU, direct"].removesuffix(" MiB"))
        assert memory == pytest.approx(9 * 4 * largest / 2**20, rel=0.005)


def test_a_million_ranks_are_drawn_and_one_more_is_refused(api, page):
    page.sign_in(api.service, "Decomposition")
    page.enter({"Grid": "5000^3", "Ranks": 2**20, "Process grid": "512x2048"})
    page.see("h2", "512×2048")
    page.enter({"Rank": 987654})
    assert shown(page) == list(captions({"gdims": [5000] * 3, "pdims": [512, 2048]}, 987654))
    page.enter({"Ranks": 2**20 + 1})
    refusal = api.post("decompose", gdims=5000, ranks=2**20 + 1).refused(422)
    assert page.message_beside("Ranks") == refusal["detail"].replace("ranks", "“Ranks”", 1)
    page.expect_failed_requests("status of 422")


def test_the_plan_outlasts_a_reload_and_a_visit_elsewhere(api, page):
    heading = "2048×2048×2048 points on a 32×48 process grid"
    page.sign_in(api.service, "Decomposition")
    page.enter({"Grid": "2,048", "Ranks": "1,536", "Process grid": "32,48"})
    page.see("h2", heading)
    page.driver.refresh()
    page.see("h2", heading)
    page.click("History")
    page.click("Decomposition")
    page.see("h2", heading)
    page.enter({"Grid": "1,536"})
    assert "two ways" in page.message_beside("Grid")
    page.enter({"Grid": 64, "Process grid": "3x3"})
    assert page.message_beside("Process grid").startswith("“Process grid” [3,3] does not make")
    page.expect_failed_requests("status of 422")
