"""GET /v1/files."""

import os
import shutil
import urllib.parse

import h5py
import numpy as np

from harness import REPOSITORY


def test_a_folder_in_pages(files, data):
    (data / "run 1/é").mkdir(parents=True)
    for number in (10, 9, 100):
        (data / f"run 1/fld_{number}.bin").write_bytes(bytes(number))
    (data / "run 1/latest").symlink_to("fld_100.bin")
    (data / "run 1/out").symlink_to(data.parent)
    os.mkfifo(data / "run 1/pipe")
    assert files.get("/v1/files") == files.get("/v1/files/")
    assert files.get("/v1/files")["entries"] == [{"name": "run 1", "kind": "folder", "link": False}]
    path = urllib.parse.quote("/v1/files/run 1")
    first, rest = files.get(path, limit=4), files.get(f"{path}/", offset=4)
    assert (first["total"], first["next"], rest["next"]) == (7, 4, None)
    assert [tuple(entry.values()) for entry in first["entries"] + rest["entries"]] == [
        ("fld_9.bin", "file", False, 9),
        ("fld_10.bin", "file", False, 10),
        ("fld_100.bin", "file", False, 100),
        ("latest", "file", True, 100),
        ("out", "other", True),
        ("pipe", "other", False),
        ("é", "folder", False),
    ]
    assert files.get(f"{path}/%C3%A9")["entries"] == []
    files.request("GET", f"{path}/pipe").refused(422, "path")
    files.request("GET", f"{path}/absent").refused(404, "path")
    files.request("GET", "/v1/files/" + "n/" * 600).refused(422, "path")


def test_a_files_arrays(files, data):
    shutil.copytree(REPOSITORY / "tests/data/cans-channel", data, dirs_exist_ok=True)
    with h5py.File(data / "fld_u.h5") as file:
        names = []
        file.visititems(lambda name, item: names.append(name) if hasattr(item, "shape") else None)
        listed = files.get("/v1/files/fld_u.h5")
        assert [array["name"] for array in listed["arrays"]] == names
        for array in listed["arrays"]:
            values = file[array["name"]][()]
            assert array["shape"] == list(values.shape)
            assert array.get("values") == (values.tolist() if values.ndim < 2 else None)
    assert (listed["format"], listed["bytes"]) == ("hdf5", (data / "fld_u.h5").stat().st_size)
    raw = files.get("/v1/files/fld_u.bin")
    assert (raw["format"], raw["bytes"], raw["arrays"]) == ("raw", 24 * 16 * 20 * 8 + 16, [])
    np.save(data / "z.npy", np.array([1, np.nan], ">f4"))
    assert files.get("/v1/files/z.npy")["arrays"] == [
        {"name": "", "shape": [2], "dtype": "f32", "values": [1, "nan"]}
    ]


def test_a_long_list_is_abridged(files, data):
    with h5py.File(data / "many.h5", "w") as file:
        file.update({f"{i:04}": i for i in range(1005)}, text="abc")
    listed = files.get("/v1/files/many.h5")
    assert listed["abridged"]
    assert [array["values"] for array in listed["arrays"]] == list(range(1000))
