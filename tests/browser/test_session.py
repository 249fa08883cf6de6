"""Signing in, the page's policy, proxies, themes, and a service that goes away."""

import http.client
import http.server
import re
import subprocess
import threading
import urllib.parse

import numpy as np
import pytest

from harness import REPOSITORY

VIEWS = {
    "Decomposition": ".block",
    "Experiments": "form",
    "History": ".empty, table",
    "Fields": ".empty",
    "Cluster": ".meter",
}


def test_the_files_are_public_exact_and_under_a_strict_policy(api):
    folder = REPOSITORY / "server/dashboard"
    files = {f"/dashboard/{file.relative_to(folder)}": file for file in folder.glob("*/*.js")}
    for path, file in {"/": folder / "index.html", **files}.items():
        reply = api.request("GET", path, headers={"Authorization": None}, expect=200)
        assert reply.body == file.read_bytes()
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    for path in ("/dashboard/app/none.js", "/dashboard/../index.html", "/dashboard/./assets.c"):
        api.request("GET", path).refused(404)


def test_the_start_up_address_signs_in_and_the_token_leaves_it(page, machine, tmp_path):
    options = ["--listen", "127.0.0.1:0", "--device", machine.device, "--state-dir", tmp_path]
    output, log = tmp_path / "output", tmp_path / "log"
    with output.open("w") as out, log.open("w") as err:
        command, environment = machine.command(2, options), machine.environment()
        service = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
    try:
        line = r"(http://\S+/)#token=(\w+)\n"
        found = machine.wait_until(lambda: re.search(line, output.read_text()), "the address")
        page.driver.get(found[0].strip())
        page.see("#connection", "2 ranks")
        assert page.driver.current_url == f"{found[1]}#/cluster"
        page.driver.refresh()
        page.see("#connection", "2 ranks")
        assert found[2] not in log.read_text()
        page.click("Sign out")
        page.control("Token")
        assert page.script("return sessionStorage.length") == 0
    finally:
        service.terminate()
        service.wait(machine.patience)


def test_a_link_leads_to_its_run_after_a_wrong_token_and_a_right_one(page, api):
    job = api.post("benchmark", gdims=8, trials=1).json
    page.driver.get(f"{api.service.url}/#/runs/{job['id']}")
    page.enter({"Token": "wrong\n"})
    assert "refused" in page.message_beside("Token")
    page.enter({"Token": f" {api.service.token} \n"})
    page.see("[aria-label=Run]", "grid 8")
    page.expect_failed_requests("status of 401")


def test_the_cluster_shows_ranks_memory_backends_and_the_queue(page, api):
    api.create_grid("g", gdims=[64, 64, 32 * api.ranks], pdims=[1, api.ranks])
    api.create_field("u", grid="g", dtype="c128")
    job = api.submit("benchmark", gdims=8, trials=1000000)
    page.sign_in(api.service)
    page.see("[aria-label=Queue]", "running")
    page.click("Cancel")
    page.see("[aria-label=Queue]", "No job")
    assert api.get(job)["state"] == "cancelled"
    page.driver.refresh()
    rows = page.table("[aria-label=Ranks]")
    assert [int(row["Process"]) for row in rows] == api.service.pids
    assert {row["In fields"] for row in rows} == {"2 MiB"}
    shown = page.see("[aria-label='Transpose backends']")
    for backend in api.service.cluster["transpose_backends"]:
        assert re.search(
            rf"{backend['name']}\s+{re.escape(backend['reason'] or 'available')}", shown
        )


@pytest.fixture
def proxy(api):
    """Serves the service below /node/7/ and nothing elsewhere."""
    upstream = urllib.parse.urlsplit(api.service.url).netloc

    class Forwarder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/node/7/"):
                return self.send_error(404)
            connection = http.client.HTTPConnection(upstream)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            connection.request(self.command, self.path[7:], body or None, dict(self.headers))
            reply = connection.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name not in ("Transfer-Encoding", "Connection"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
            return connection.close()

        do_POST = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/node/7"
        server.shutdown()


def test_every_view_works_below_a_proxys_path(api, proxy, page):
    page.sign_in(api.service, url=proxy)
    for view, landmark in VIEWS.items():
        page.click(view)
        page.see("nav [aria-current]", view)
        page.find(landmark)
        assert page.script("return document.body.scrollWidth <= innerWidth")
    page.click("Experiments")
    page.enter({"Grid": "8\n"})
    page.see(".best")
    assert f"'{proxy}/v1/autotune'" in page.copy("Copy as curl")


def test_the_theme_changes_and_is_remembered(api, page):
    def brightness():
        colour = page.script("return getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    page.sign_in(api.service)
    assert brightness() > 200
    page.click("Dark theme")
    page.driver.refresh()
    page.see("#theme", "Light theme")
    assert brightness() < 50
    page.click("Light theme")


def test_the_page_tells_of_a_stopped_service_and_finds_its_runs_after_a_restart(
    launch, page, tmp_path
):
    (tmp_path / "token").write_text("a+lasting/token=")
    options = ("--token-file", tmp_path / "token", "--state-dir", tmp_path / "state")
    service = launch(2, *options)
    page.sign_in(service, "History")
    page.see(".empty", "No runs yet")
    with service.client() as client:
        client.run("benchmark", gdims=[8, 9, 10], trials=1)
    page.click("Experiments")
    page.click("Sweep")
    page.enter({"Grids": 12, "Trials": 1, "Warm-up": 0})
    service.stop()
    page.see("#gone", "does not answer")
    page.click("Fields")
    page.click("History")
    page.see("main", "did not answer")

    same_place = ("--listen", urllib.parse.urlsplit(service.url).netloc)
    service = launch(1, *options, *same_place)
    page.see("td", "grid 8×9×10")
    assert not page.visible("#gone, .problem")
    page.find("td a").click()
    assert [row["Grid"] for row in page.table("[aria-label=Cases]")] == ["8×9×10"]

    page.click("Experiments")
    page.find("[name=benchmark]")
    service.stop()
    backends = launch(3, *options, *same_place).cluster["transpose_backends"]
    page.click(f"Run {2 * sum(backend['available'] for backend in backends)} cases")
    page.see(".badge", "done")
    shown = {(row["Grid"], row["Process grid"]) for row in page.table("[aria-label=Cases]")}
    assert shown == {("12×12×12", "1×3"), ("12×12×12", "3×1")}
    page.expect_failed_requests("net::ERR_", "status of 503")


@pytest.mark.prefers_ranks(4)
def test_the_bandwidth_between_ranks_is_mapped(api, page):
    links = api.service.cluster["links"]
    page.sign_in(api.service)
    rows = page.table(".links")
    shown = {(a, b): row[str(b)] for a, row in enumerate(rows) for b in range(api.ranks)}
    assert len(links) == api.ranks * (api.ranks - 1)
    for link in links:
        assert float(shown.pop((link["from"], link["to"]))) == pytest.approx(
            link["gb_per_s"], rel=0.0051
        )
    assert set(shown.values()) == {""}
    slowest = min(links, key=lambda link: link["gb_per_s"])
    page.see("p", f"Slowest: from rank {slowest['from']} to rank {slowest['to']},")


def test_the_outcome_of_an_action_outlasts_an_outage_and_slow_work_shows(
    connect, ranks, page, tmp_path
):
    api = connect(ranks, "--data-dir", tmp_path.parent)
    api.upload("u", np.ones((4, 5, 6)))
    page.sign_in(api.service, "Fields")
    page.find(".frame")
    page.click("Compute")
    page.slow_down(offline=True)
    page.enter({"Plane": "x–z", "Expression": "2 * u\n"})
    page.click("Y pencils")
    page.click("Save")
    for card in ("Slice", "Field", "New field", "Save to a file"):
        page.see(f"[aria-label='{card}'] .problem", "did not answer")
    page.slow_down()
    page.find("[aria-label^='The plane y = 2']")
    assert not page.visible("#gone, [aria-label=Slice] .problem")
    page.see("[aria-label=Field]", "is not known")
    for card in ("New field", "Save to a file"):
        page.see(f"[aria-label='{card}'] .problem", "did not answer")
    page.expect_failed_requests("net::ERR_INTERNET_DISCONNECTED")

    page.click("Experiments")
    page.enter({"Grid": 8, "Trials": 1})
    page.slow_down(latency=700)
    page.click("Run autotune")
    page.see("aside .working", "Working")
    page.slow_down()
    page.find("[aria-label=Run]")
    page.click("Decomposition")
    page.find(".block")
    page.slow_down(latency=700)
    page.enter({"Ranks": 6})
    page.see("aside .working", "Planning")
    page.slow_down()
    page.until(lambda: not page.visible(".working"), "the plan")
