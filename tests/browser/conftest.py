"""One Chromium serves all tests, each in a tab of its own. A console error fails the test."""

import importlib.util
import shutil

import pytest

MISSING = [name for name in ("chromium-headless-shell", "chromedriver") if not shutil.which(name)]
MISSING += [] if importlib.util.find_spec("selenium") else ["Python's selenium"]


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    if MISSING:
        reason = f"the browser tests need {', '.join(MISSING)}; run deploy/setup browser"
        pytest.exit(f"\nSkipped: {reason}\n", 77)
    from browser_page import start_chromium

    with start_chromium(tmp_path_factory.mktemp("profile")) as chromium:
        yield chromium


@pytest.fixture
def api(api, ranks):
    """A test that fails must not leave its endless job in the next one's way."""
    yield api
    for job in api.get("/v1/jobs")["jobs"]:
        if job["state"] in ("queued", "running"):
            api.request("DELETE", f"/v1/jobs/{job['id']}")


@pytest.fixture
def page(driver, machine, tmp_path):
    from browser_page import Page

    first_tab = driver.current_window_handle
    driver.switch_to.new_window("tab")
    opened = Page(driver, machine, tmp_path)
    yield opened
    try:
        print(opened.texts("body")[0])
        assert opened.errors() == []
    finally:
        opened.script("try { localStorage.clear() } catch {}")  # a blank tab has none
        for tab in set(driver.window_handles) - {first_tab}:
            driver.switch_to.window(tab)
            driver.close()
        driver.switch_to.window(first_tab)
