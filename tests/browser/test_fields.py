"""Uploads, slices and downloads, against NumPy."""

import contextlib
import json
import re
import select
import socket
import socketserver
import threading
import urllib.parse

import numpy as np
import pytest

from harness import model

# Viridis at 0, 1/4, 1/2, 3/4 and 1. A level of 256 is within two counts of each.
VIRIDIS = np.array([[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]])
PIXELS = """
    const canvas = document.querySelector(".frame canvas");
    const {width, height} = canvas, copy = new OffscreenCanvas(width, height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    return [width, height, [...copy.getImageData(0, 0, width, height).data]];
"""
OUTLINES = """
    const frame = document.querySelector(".frame").getBoundingClientRect();
    return [...document.querySelectorAll(".outlines div")].map(outline => {
        const {left, bottom, width, height} = outline.getBoundingClientRect();
        return [Number(outline.innerText), (left - frame.left) / frame.width,
                (frame.bottom - bottom) / frame.height, width / frame.width, height / frame.height];
    });
"""


def upload(page, path, indexed=None):
    page.control("NumPy file").send_keys(str(path))
    if indexed:
        page.enter({"Indexed as": indexed})
    page.click("Upload file")


def pixels(page, plane):
    """RGBA, indexed across and then up."""
    page.find(f".card > .stack:not([aria-busy]) .slice [aria-label^='The plane {plane} ']")
    width, height, data = page.script(PIXELS)
    return np.reshape(data, (height, width, 4))[::-1].swapaxes(0, 1)


def assert_colours(actual, levels):
    np.testing.assert_allclose(actual[..., :3], VIRIDIS[levels], atol=2)
    assert (actual[..., 3] == 255).all()


def assert_outlines(page, grid, axis, index):
    """Of the plane z = index."""
    expected = []
    for rank in range(np.prod(grid["pdims"])):
        own = model.pencil(grid, axis, rank)
        if 0 <= index - own["start"][2] < own["count"][2]:
            sides = np.divide([own["start"], own["count"]], grid["gdims"])[:, :2]
            expected.append([rank, *sides.ravel()])
    np.testing.assert_allclose(page.script(OUTLINES), expected, atol=0.005)


def test_a_field_is_uploaded_sliced_transposed_downloaded_and_deleted(api, page, rng, tmp_path):
    levels = rng.integers(0, 5, (21, 14, 9))
    array = np.asfortranarray(2.5 * levels - 3)
    np.save(tmp_path / "my flow (1).npy", array)
    page.sign_in(api.service, "Fields")
    page.see(".empty", "No fields yet")
    upload(page, tmp_path / "my flow (1).npy")

    assert_colours(pixels(page, "z = 4"), levels[:, :, 4])
    assert page.texts(".color-bar span") == ["-3", "7"]
    grid = api.get("/v1/grids/my_flow_1_")
    assert_outlines(page, grid, "x", 4)
    page.click("Z pencils")
    page.see(".status", "Transposed from x to z")
    assert api.get("/v1/fields/my_flow_1_")["axis"] == "z"
    assert_colours(pixels(page, "z = 4"), levels[:, :, 4])
    assert_outlines(page, grid, "z", 4)
    page.point_at(page.find(".frame"), 20.5 / 21, 0.5 / 14)
    assert (
        page.see(".readout", "on rank")
        == f"[20, 13, 4] = {array[20, 13, 4]:g}, on rank {api.ranks - 1}"
    )

    page.enter({"Plane": "x–z"})
    assert_colours(pixels(page, "y = 7"), levels[:, 7, :])
    page.enter({"Plane": "y–z"})
    page.control("x = 10").send_keys("\ue014")  # the right arrow
    assert_colours(pixels(page, "x = 11"), levels[11, :, :])

    np.testing.assert_array_equal(np.load(page.download("Download", "my_flow_1_.npy")), array)
    page.click("Delete")
    page.confirm("Delete the field my_flow_1_ and its grid?")
    page.see(".empty", "No fields yet")
    assert api.get("/v1/grids") == {"grids": []}


def test_every_kind_of_element_is_read(api, page, rng):
    levels = rng.integers(0, 5, (12, 10, 1))
    arrays = {
        **{f"i{n}": ((levels - 2) << (8 * n - 3)).astype(f"i{n}") for n in (1, 2, 4, 8)},
        **{
            f"u{n}": levels.astype(f"u{n}") * np.array(3 << (8 * n - 4), f"u{n}")
            for n in (1, 2, 4, 8)
        },
        "half": ((levels - 2) * 2.0**-15).astype("f2"),  # normal and subnormal
        "single": levels.astype("f4"),
        "widest": (levels - 2) * 8e307,
        "complex": (levels * np.exp(1j * rng.uniform(0, 6, levels.shape))).astype("c8"),
        "vector": np.stack([3 * levels, 0 * levels, -4 * levels], axis=-1).astype("f4"),
    }
    for name, array in arrays.items():
        api.upload(name, array)
    page.sign_in(api.service, "Fields")
    for name in arrays:
        page.go(f"fields/{name}")
        page.find(f"[aria-label$=' of {name}']")
        assert_colours(pixels(page, "z = 0"), levels[..., 0])
    page.enter({"Value": "lane 2"})
    assert_colours(pixels(page, "z = 0"), 4 - levels[..., 0])


def test_the_first_field_does_not_replace_an_address_just_chosen(api, page):
    page.sign_in(api.service, "Fields")
    page.see("main", "No fields yet")
    # A browser changes the address first, and tells the page a moment later.
    page.script("history.pushState(null, '', '#/fields/b')")
    for name in "ab":
        api.upload(name, np.zeros((2, 2, 2)))
    page.find("[data-key=b]")
    page.script("dispatchEvent(new Event('hashchange'))")
    assert page.script("return location.hash") == "#/fields/b"
    page.find("[aria-label$=' of b']")


def test_what_is_not_finite_is_left_out_of_the_scale(api, page):
    api.upload("u", 101325 + np.array([[0, np.nan, 4], [np.inf, 1, -np.inf]]) / 16)
    page.sign_in(api.service, "Fields")
    shown = pixels(page, "z = 0")
    assert_colours(shown[[0, 0, 1], [0, 2, 1]], [0, 4, 1])
    assert not shown[[0, 1, 1], [1, 0, 2], 3].any()
    assert page.texts(".color-bar span") == ["101325", "101325.25"]
    page.see(".note", "3 points")


@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n" * 500000], ids=["empty", "csv"])
def test_a_file_that_is_no_array_is_refused_beside_its_input(api, page, tmp_path, content):
    (tmp_path / "u.npy").write_bytes(content)
    page.sign_in(api.service, "Fields")
    upload(page, tmp_path / "u.npy")
    assert page.message_beside("NumPy file").endswith("choose a whole file that numpy.save wrote")
    page.expect_failed_requests("status of 400")


def test_a_slow_upload_shows_its_progress_and_can_be_stopped(api, page, tmp_path):
    np.save(tmp_path / "u.npy", np.ones((128, 128, 128)))
    page.sign_in(api.service, "Fields")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 100000}
    page.driver.execute_cdp_cmd("Network.enable", {})
    page.driver.execute_cdp_cmd("Network.emulateNetworkConditions", slow)
    upload(page, tmp_path / "u.npy")
    page.until(lambda: 0 < page.find("progress").get_property("position") < 1, "some progress")
    page.see(".note", "of 16 MiB")
    page.click("Stop")
    page.until(lambda: not page.visible("progress"), "the upload to end")
    assert not page.texts(".problem")
    assert api.get("/v1/fields") == {"fields": []}


@pytest.mark.parametrize("order", ["zyx", "czyx"])
def test_an_array_comes_back_indexed_as_it_was_given(api, page, rng, tmp_path, order):
    array = rng.normal(size=(3, 5, 6, 7)[-len(order) :])
    (tmp_path / "given").mkdir()
    np.save(tmp_path / "given/u.npy", array)
    indexed = f"a[{', '.join(order)}]"
    page.sign_in(api.service, "Fields")
    upload(page, tmp_path / "given/u.npy", indexed)
    page.find(".frame")
    np.testing.assert_array_equal(api.download("u"), array.T)
    page.driver.refresh()
    saved = page.download("Download", "u.npy")
    np.testing.assert_array_equal(np.load(saved), array)
    page.see(".status", f"u.npy is indexed {indexed}")
    saved.unlink()
    page.run_copied_command(api.service, "Download for NumPy")
    np.testing.assert_array_equal(np.load(saved), array)

    page.control("NumPy file").send_keys(str(saved))
    page.enter({"Indexed as": indexed})
    api.delete("/v1/fields/u")
    page.run_copied_command(api.service, "New field")
    np.testing.assert_array_equal(api.download("u"), array.T)


def test_a_name_keeps_nothing_of_the_field_that_it_had(api, page, rng, tmp_path):
    def downloaded():
        saved = page.download("Download", "u.npy")
        array = np.load(saved)
        saved.unlink()
        return array

    def replace(array, indexed, facts):
        np.save(given / f"{array.ndim}/u.npy", array)
        upload(page, given / f"{array.ndim}/u.npy", indexed)
        page.confirm("Replace the field u")
        page.see("aside .status", f"Uploaded u: {facts}")
        page.see("[aria-label=Field]", facts)
        np.testing.assert_array_equal(downloaded(), array, strict=True)

    given = tmp_path / "given"
    for dimensions in "23":
        (given / dimensions).mkdir(parents=True)
    api.upload("u", np.ones((4, 5, 6)))
    page.sign_in(api.service, "Fields")
    replace(rng.normal(size=(50, 37, 2)), "a[x, y, c]", "50×37×1 · f64x2")
    assert page.see("small", "Shape") == "Shape (50, 37, 2) gives 50×37×1 points of 2 components"
    assert "a[x, y, z, c]" not in page.control("Indexed as").text
    replace(rng.integers(0, 2, (7, 9), "u1"), "a[y, x]", "9×7×1 · u8")

    mask = api.download("u")
    page.click("Compute")
    page.enter({"Expression": "u / 2", "Name": "u\n"})
    page.confirm("Replace the field u (9×7×1 · u8")
    page.see("[aria-label=Field]", "9×7×1 · f64")
    np.testing.assert_array_equal(downloaded(), mask[..., 0].T / 2, strict=True)

    cube = rng.normal(size=(3, 4, 5))
    api.delete("/v1/fields/u")
    api.delete("/v1/grids/u")
    api.upload("u", cube)
    page.see("[aria-label=Field]", "3×4×5")
    np.testing.assert_array_equal(downloaded(), cube, strict=True)


def test_the_view_follows_what_a_script_does(api, page, rng):
    def shows(levels):
        return np.allclose(pixels(page, "z = 1")[..., :3], VIRIDIS[levels[..., 1]], atol=2)

    first, second, third = rng.integers(0, 5, (3, 10, 8, 2))
    page.sign_in(api.service, "Fields")
    page.see(".empty", "No fields yet")
    api.upload("u", first.astype("f4"))
    page.until(lambda: shows(first), "the new field")
    api.upload("u", second.astype("f4"))
    page.until(lambda: shows(second), "its new values")
    api.run("transpose", field="u", to="y")
    page.see("[aria-pressed=true]", "Y pencils")
    page.until(lambda: page.script(OUTLINES)[0][3] < 1, "its new owners")
    assert_outlines(page, api.get("/v1/grids/u"), "y", 1)

    # The slice is asked for before the page has heard of the new type.
    api.delete("/v1/fields/u")
    api.upload("u", third.astype("f8"))
    page.enter({"Colours": "about zero"})
    page.see("[aria-label=Field]", "f64")
    page.until(lambda: shows(third), "the field of another type")
    api.delete("/v1/fields/u")
    page.see(".empty", "There is no field u")


def test_a_large_plane_is_shown_whole_with_a_stride(api, page, rng):
    levels = rng.integers(0, 5, (2500, 9, 1))
    api.upload("u", levels.astype("f4"))
    page.sign_in(api.service, "Fields")
    assert_colours(pixels(page, "z = 0"), levels[::3, :, 0])
    page.see(".note", "one point in 3 along x")
    assert_outlines(page, api.get("/v1/grids/u"), "x", 0)
    page.point_at(page.find(".frame"), 0.9, 0.5)
    point, value = re.match(r"(.*) = (\d)", page.see(".readout", "on rank")).groups()
    x, y, z = json.loads(point)
    assert (x % 3, x, int(value)) == (0, pytest.approx(2250, abs=15), levels[x, y, z])
    page.run_copied_command(api.service, "Slice")
    np.testing.assert_array_equal(np.load(page.downloads / "u-slice.npy"), levels[::3])


def test_a_leftover_grid_is_deleted_by_hand_and_is_in_no_fields_way(api, page, tmp_path):
    for name in ("u", "spare"):
        api.create_grid(name, gdims=8)
    np.save(tmp_path / "u.npy", np.ones((4, 5, 6)))
    page.sign_in(api.service, "Fields")
    page.find("[data-key='delete spare']").click()
    page.confirm("Delete the grid spare?")
    upload(page, tmp_path / "u.npy")
    page.see("[aria-label=Field]", "4×5×6")
    grids = {grid["name"]: grid["gdims"] for grid in api.get("/v1/grids")["grids"]}
    assert grids == {"u": [8, 8, 8], "u.2": [4, 5, 6]}


@pytest.fixture
def lossy_tunnel(api):
    """Passes everything on, except that a connection breaks where the reply to a PUT would come."""
    upstream = urllib.parse.urlsplit(api.service.url)

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            address, is_put = (upstream.hostname, upstream.port), False
            with socket.create_connection(address) as service, contextlib.suppress(OSError):
                while True:
                    source = select.select([self.request, service], [], [])[0][0]
                    data = source.recv(1 << 16)
                    is_put |= data.startswith(b"PUT ")
                    if not data or (is_put and source is service):
                        return
                    (self.request if source is service else service).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_an_upload_whose_reply_is_lost_is_not_called_undone(api, lossy_tunnel, page, tmp_path):
    api.upload("u", np.zeros((4, 5, 6)))
    np.save(tmp_path / "u.npy", np.ones((4, 5, 6)))
    page.sign_in(api.service, "Fields", url=lossy_tunnel)
    upload(page, tmp_path / "u.npy")
    page.confirm("Replace the field u")
    page.see(".caution", "seems to have arrived")
    assert api.download("u").all()
    page.expect_failed_requests("net::ERR_")
