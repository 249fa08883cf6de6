"""Browsing the data folder, loading from it and saving to it, against NumPy and h5py."""

import json
import re
import shutil
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from harness import REPOSITORY


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(REPOSITORY / "tests/data/cans-channel", folder / "run #1 <b>")
    return folder


@pytest.fixture
def api(connect, ranks, folder):
    return connect(ranks, "--data-dir", folder)


def open_entry(page, name):
    page.until(lambda: page.find(f"[data-name='{name}']").click() or True, name)


def test_a_dataset_and_a_raw_checkpoint_are_found_and_loaded(api, page, folder):
    with h5py.File(folder / "run #1 <b>/fld_u.h5") as file:
        u = file["fields/u"][...].T
    page.sign_in(api.service, "Fields")
    page.click("Load")
    open_entry(page, "run #1 <b>")
    open_entry(page, "fld_u.h5")
    page.control("Dataset")
    page.click("Load field")
    page.see("[aria-label=Field]", "24×16×20")
    np.testing.assert_array_equal(api.download("u"), u)

    v = np.fromfile(folder / "run #1 <b>/fld_v.bin")
    open_entry(page, "fld_v.bin")
    page.enter({"Name": "v\n"})
    assert page.see("aside .problem").endswith("give “Points”")
    page.enter({"Points": "24x16x20\n"})
    refusal = page.message_beside("Path")
    assert f"{8 * 24 * 16 * 20} for [24,16,20] points of f64, and 0 after it" in refusal
    assert "“Bytes after”" in refusal
    page.enter({"Bytes after": 16, "Stride": "2\n"})
    page.see(".status", f"After the array come the numbers {v[-2]}, 200.")
    expected = v[:-2].reshape(20, 16, 24).T[::2, ::2, ::2]
    np.testing.assert_array_equal(api.download("v"), expected)
    api.delete("/v1/fields/v")
    assert json.loads(page.run_copied_command(api.service, "New field"))["state"] == "done"
    np.testing.assert_array_equal(api.download("v"), expected)


def test_a_long_folder_is_paged_and_a_path_can_be_typed(api, page, folder):
    (folder / "steps").mkdir()
    for step in range(250):
        np.save(folder / f"steps/{step}.npy", np.full((3, 4, 5, 6), step, "f4"))
    page.sign_in(api.service, "Fields")
    page.click("Load")
    page.enter({"Path": "../none/../steps/\n"})
    page.click("Show more of the 250")
    open_entry(page, "249.npy")
    page.enter({"Indexed as": "a[c, x, y, z]"})
    page.click("Load field")
    page.see("[aria-label=Field]", "4×5×6 · f32x3")
    assert (api.download("249") == 249).all()


def test_each_kind_of_file_loads_and_leaves_nothing_to_the_next(api, page, folder, rng):
    def load(values, facts):
        page.enter(values)
        page.click("Load field")
        page.see("aside .status", facts)

    series = rng.normal(size=(3, 4, 5, 6))
    with h5py.File(folder / "series.h5", "w") as file:
        for name, values in (("a", series), ("b", -series)):
            file[name] = values
            for dimension, label in zip(file[name].dims, ("time", "z", "y", "x")):
                dimension.label = label
    series[0].astype(">f4").tofile(folder / "big.bin")
    marker = np.int32(series.nbytes).tobytes()
    (folder / "record.dat").write_bytes(marker + series.tobytes() + marker)
    page.sign_in(api.service, "Fields")
    page.click("Load")

    page.enter({"Path": f"{folder}/big.bin\n"})
    options = {"Points": "6x5x4", "Element type": "f32", "Byte order": "big-endian", "Stride": 2}
    load(options, "Loaded big: 3×3×2 · f32")
    np.testing.assert_array_equal(api.download("big"), series[0].astype("f4").T[::2, ::2, ::2])

    open_entry(page, "record.dat")
    page.control("Record")
    load({"Points": "6x5x4", "Bytes before": 960, "Bytes after": "any"}, "record: 6×5×4 · f64")
    np.testing.assert_array_equal(api.download("record"), series[1].T)

    page.enter({"Path": "series.h5\n"})
    page.enter({"Dataset": "b · (3, 4, 5, 6) · f64", "Name": "mine\n"})
    assert "3 steps" in page.message_beside("Step in time")
    page.click("Compute")
    page.click("Load")
    page.enter({"Path": "./series.h5\n"})
    page.until(lambda: not page.visible("aside .working"), "the file to be read again")
    load({"Step in time": -1}, "Loaded mine: 6×5×4")
    np.testing.assert_array_equal(api.download("mine"), -series[-1].T)


def test_fields_are_saved_with_their_geometry_and_nothing_is_replaced_unasked(
    api, page, folder, rng
):
    arrays = dict(zip("uv", rng.normal(size=(2, 5, 6, 3))))
    for name, array in arrays.items():
        api.upload(name, array)
    for name in ("u.h5", "u.xmf"):
        (folder / name).write_text("precious")
    page.sign_in(api.service, "Fields")
    page.click("Save")
    page.confirm("u.h5 exists")
    page.confirm("which would be lost", False)
    page.click("v", "Save to a file")
    page.enter({"x": "0 to 2pi", "z": "0, 0.1, 1", "Time": 2.5})
    page.enter({"File in the data folder": "new.h5\n"})
    page.see(".status", "In ParaView, open new.xmf")
    assert (folder / "u.h5").read_text() == (folder / "u.xmf").read_text() == "precious"
    items = ElementTree.parse(folder / "new.xmf").iterfind(".//Attribute/DataItem")
    with h5py.File(folder / "new.h5") as file:
        for item, array in zip(items, arrays.values(), strict=True):
            np.testing.assert_array_equal(file[item.text.strip().split(":")[1]][...].T, array)
        np.testing.assert_allclose(file["x"], np.linspace(0, 2 * np.pi, 5))
        assert (list(file["z"]), file["time"][()]) == ([0, 0.1, 1], 2.5)
    (folder / "new.h5").unlink()
    page.run_copied_command(api.service, "Save to a file")
    assert h5py.is_hdf5(folder / "new.h5")

    (folder / "latest.h5").symlink_to("u.h5")
    page.enter({"File in the data folder": "latest.h5\n"})
    page.confirm("latest.h5 exists")
    page.confirm("Replace the whole of it")
    page.see(".status", "In ParaView, open u.xmf")
    assert h5py.is_hdf5(folder / "u.h5")
    assert ElementTree.parse(folder / "u.xmf").find(".//Attribute") is not None

    # A refusal asks only for what the form has.
    page.click("v", "Save to a file")
    page.click("With an .xmf for ParaView")
    for name, remedy in (("u.vtr", "or .raw for bare elements"), ("u.raw", "tick “With an .xmf")):
        page.enter({"File in the data folder": f"{name}\n"})
        assert not re.search("xdmf|format", page.see(".problem", remedy))
    page.expect_failed_requests("status of 422")


def test_without_a_data_folder_the_page_says_how_to_get_one(connect, ranks, page):
    api = connect(ranks)
    api.upload("u", np.ones(4))
    page.sign_in(api.service, "Fields")
    page.click("Load")
    for card in ("New field", "Save to a file"):
        page.see(f"[aria-label='{card}']", "start pencild with --data-dir")
