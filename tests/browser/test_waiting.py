"""Clicks and requests while the service is busy, and while the page changes under the pointer."""

import time

import numpy as np

ENDLESS = {"gdims": 8, "trials": 1000000}


def test_a_double_click_starts_one_job(api, page):
    page.sign_in(api.service, "Experiments")
    page.enter({"Grid": "8x9x14", "Trials": 1})
    place = page.aim_at(".primary")
    page.click_at(place)
    page.find("[aria-label=Run]")
    page.click_at(place, count=2)
    page.see(".best")
    requests = [job["request"] for job in api.get("/v1/jobs", op="autotune")["jobs"]]
    assert requests.count({"gdims": [8, 9, 14], "trials": 1}) == 1


def test_no_job_slides_under_the_pointer_in_the_queue(api, page):
    first, *others = [api.submit("benchmark", **ENDLESS) for _ in range(3)]
    page.sign_in(api.service)
    place = page.aim_at("[data-key^=cancel]")
    page.click_at(place)
    page.click_at(place, count=2)
    page.until(lambda: page.texts(".queue .badge") == ["ended", "running", "queued"], "the cancel")
    page.click_at(place)
    page.aim_at(".brand")
    page.until(lambda: page.texts(".queue .badge") == ["running", "queued"], "the rows to close up")
    assert [api.get(job)["state"] for job in (first, *others)] == ["cancelled", "running", "queued"]


def test_a_slow_click_on_a_heading_counts_while_rows_arrive(api, page):
    job = api.submit("benchmark", gdims=8, sweep={"trials": [100] * 4000})
    page.sign_in(api.service)
    page.go(job.replace("/v1/jobs", "runs"))
    place = page.aim_at("[data-key='GB/s']")
    page.mouse("Pressed", place)
    done = api.get(job)["progress"]["done"]
    page.until(lambda: api.get(job)["progress"]["done"] > done, "another case")
    time.sleep(0.8)  # the page asks for new rows every 0.3 s
    page.mouse("Released", place)
    page.see("[aria-sort=ascending]", "GB/s")


def test_actions_say_what_they_wait_for_and_can_be_given_up(api, page):
    api.upload("u", np.ones((4, 5, 6)))
    page.sign_in(api.service, "Fields")
    page.find(".frame")
    ahead = api.submit("benchmark", **ENDLESS)
    page.click("Y pencils")
    page.see("[aria-label=Field]", "behind a running benchmark")
    page.click("Give up")
    page.until(lambda: not page.visible(".waiting"), "the wait to end")
    assert api.get("/v1/jobs", limit=1)["jobs"][0]["state"] == "cancelled"

    page.click("Z pencils")
    page.click("Download")
    page.enter({"Plane": "x–z"})
    page.until(lambda: len(page.visible(".waiting")) == 3, "all three to say so")
    api.request("DELETE", ahead)
    page.see(".status", "Transposed from x to z")
    page.see(".status", "u.npy is indexed")
    page.find("[aria-label^='The plane y = 2']")
    assert not page.visible(".waiting, .problem")


def test_many_waiting_tabs_leave_a_connection_for_cancel(api, page):
    """A browser has six connections for all of its tabs."""
    api.upload("u", np.ones((4, 5, 6)))
    ahead = api.submit("benchmark", **ENDLESS)
    page.sign_in(api.service)
    # Tabs that a page opens share its token. These are windows, so that all are in sight.
    own = page.driver.current_window_handle
    places = [*["#/fields/u"] * 6, *[ahead.replace("/v1/jobs", "#/runs")] * 2]
    tabs = "window.tabs = arguments[0].map(place => open(place, '', 'width=400,height=300'))"
    page.script(tabs, places)

    def count(selector):
        found = "return tabs.filter(tab => tab.document.querySelector(arguments[0])).length"
        return page.script(found, selector)

    page.driver.switch_to.window(own)
    page.until(lambda: (count(".waiting"), count("[aria-label=Run]")) == (6, 2), "all tabs to wait")
    assert count("body.gone") == 0
    page.click("Cancel")
    page.until(lambda: (count(".frame"), count(".badge.cancelled")) == (6, 2), "all tabs to go on")


def test_another_services_job_is_marked_and_has_no_cancel(launch, page, tmp_path):
    own, other = (launch(2, "--state-dir", tmp_path / "state") for _ in range(2))
    with other.client() as client:
        job = client.submit("benchmark", gdims=8, sweep={"trials": [1, *[1000000] * 500]})
        try:
            page.sign_in(own)
            page.see(".queue", "another service")
            page.see("[aria-label=Queue]", "No job is running")
            assert not page.visible(".queue button")
            page.click("benchmark")
            page.see("[aria-label=Run]", "another service")
            page.find("[aria-label=Cases]")
            assert "Cancel" not in page.texts("button")
        finally:
            client.request("DELETE", job)
    page.see(".badge", "cancelled")
