"""Browsing the data folder, loading from it and saving to it, against NumPy and h5py."""

import json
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


def test_a_field_is_saved_for_paraview_and_nothing_is_replaced_unasked(api, page, folder, rng):
    array = rng.normal(size=(5, 6, 7))
    api.upload("u", array)
    for name in ("u.h5", "u.xmf"):
        (folder / name).write_text("precious")
    page.sign_in(api.service, "Fields")
    page.click("Save")
    page.confirm("Replace the whole of u.h5 and u.xmf?", False)
    page.enter({"File in the data folder": "new.h5\n"})
    page.see(".status", "In ParaView, open new.xmf")
    assert (folder / "u.h5").read_text() == (folder / "u.xmf").read_text() == "precious"
    items = ElementTree.parse(folder / "new.xmf").iterfind(".//Attribute/DataItem")
    ((name, dataset),) = [item.text.strip().split(":") for item in items]
    with h5py.File(folder / name) as file:
        np.testing.assert_array_equal(file[dataset][...].T, array)
    (folder / name).unlink()
    page.run_copied_command(api.service, "Save for ParaView")
    assert h5py.is_hdf5(folder / name)
    page.enter({"File in the data folder": "u.h5\n"})
    page.confirm("Replace the whole of u.h5")
    page.see(".status", "open u.xmf")
    assert h5py.is_hdf5(folder / "u.h5")


def test_without_a_data_folder_the_page_says_how_to_get_one(connect, ranks, page):
    api = connect(ranks)
    api.upload("u", np.ones(4))
    page.sign_in(api.service, "Fields")
    page.click("Load")
    for card in ("New field", "Save for ParaView"):
        page.see(f"[aria-label='{card}']", "start pencild with --data-dir")
