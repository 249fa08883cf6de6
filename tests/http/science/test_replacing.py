"""A save loses nothing but the older values of what it saves, unless it is given `overwrite`."""

import os
import shutil

import h5py
import numpy as np
import pytest

from harness import REPOSITORY
from harness.arrays import assert_same_bits, npy_bytes, raw_bytes

U = np.arange(24.0).reshape(4, 3, 2)


def content_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def record(payload):
    marker = np.int32(len(payload)).tobytes()
    return marker + payload + marker


def assert_guarded(files, data, mentions, **request):
    """It is refused and changes nothing; with overwrite it works, and from then on without."""
    before = content_of(data)
    files.post("save", field="u", **request).refused(422, "overwrite", [*mentions, "overwrite"])
    assert content_of(data) == before
    files.run("save", field="u", overwrite=True, **request)
    files.run("save", field="u", **request)


OTHER_BYTES = {
    "four fields and a trailer": ("raw", 4 * raw_bytes(U) + bytes(16), [784, 192, '"any"']),
    "a trailer": ("raw", raw_bytes(U) + bytes(16), [208, 192]),
    "notes": ("raw", b"Re = 180", ["8 bytes"]),
    "a .npy file of that length": ("raw", npy_bytes(np.ones(8)), ['"npy"']),
    "a record under raw": ("raw", record(raw_bytes(U)), ['"fortran"']),
    "a record of three fields": ("fortran", record(3 * raw_bytes(U)), [576, 192]),
    "two records": ("fortran", 2 * record(raw_bytes(U)), ["more records"]),
    "a record and more": ("fortran", record(raw_bytes(U)) + b"end", ["after its first"]),
    "raw under a record": ("fortran", raw_bytes(U + 0.1), ["192 bytes"]),
    "two arrays": ("npy", 2 * npy_bytes(U), ["320 more bytes"]),
    "a series": ("npy", npy_bytes(np.stack([U] * 5)), ["(5, 4, 3, 2)"]),
    "text in an array": ("npy", npy_bytes(np.array(["a"])), ["no field"]),
    "raw under .npy": ("npy", raw_bytes(U), ["192 bytes"]),
    "a .npy file under HDF5": ("hdf5", npy_bytes(U), ['"npy"']),
    "text under HDF5": ("hdf5", b"Re = 180", ["8 bytes"]),
}


@pytest.mark.parametrize("case", OTHER_BYTES)
def test_other_bytes_are_not_lost(files, data, case):
    form, content, mentions = OTHER_BYTES[case]
    (data / "restart").write_bytes(content)
    files.upload("u", U)
    assert_guarded(files, data, mentions, path="restart", format=form)
    files.run("load", field="u", path="restart", format=form)
    assert_same_bits(files.download("u"), U)


@pytest.mark.parametrize("form", ["raw", "fortran", "npy", "hdf5"])
def test_the_same_request_works_again_and_an_empty_file_holds_nothing(files, data, form):
    (data / "u").touch()
    order = {"index_order": "zyx"} if form == "npy" else {}
    for value in (8, 4, 0):  # the first two look like Fortran's markers throughout
        files.upload("u", np.full(U.shape, value, "i4"))
        files.run("save", field="u", path="u", format=form, xdmf=True, **order)


def test_the_first_of_several_fields_is_saved_with_a_trailer_of_any(files, data):
    rest = raw_bytes(2 * U) + b"time"
    (data / "restart.bin").write_bytes(raw_bytes(U) + rest)
    files.upload("u", -U)
    files.run("save", field="u", path="restart.bin", trailer="any")
    assert (data / "restart.bin").read_bytes() == raw_bytes(-U) + rest


@pytest.mark.parametrize("name", ["u.bin", "u.npy", "u.h5", "u.xmf"])
def test_a_read_only_file_stays(files, data, name):
    files.upload("u", U)
    request = {"path": "u.h5", "xdmf": True} if name == "u.xmf" else {"path": name}
    files.run("save", field="u", **request)
    (data / name).chmod(0o444)
    before = content_of(data)
    files.upload("u", -U)
    files.post("save", field="u", **request).refused(422, "overwrite", [name, "read-only"])
    assert content_of(data) == before
    files.run("save", field="u", overwrite=True, **request)
    assert (data / name).stat().st_mode & 0o777 == 0o444


def test_the_group_and_extended_attributes_are_kept(files, data):
    files.upload("u", U)
    files.run("save", field="u", path="u.npy")
    group = 4321 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    os.chown(data / "u.npy", -1, group)
    try:
        os.setxattr(data / "u.npy", "user.run", b"Re = 180")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    files.run("save", field="u", path="u.npy")
    assert (data / "u.npy").stat().st_gid == group
    assert os.getxattr(data / "u.npy", "user.run") == b"Re = 180"


def test_a_hard_link_keeps_the_old_values(files, data):
    np.save(data / "u.npy", U)
    os.link(data / "u.npy", data / "backup.npy")
    files.upload("u", -U)
    assert "hard links" in files.post("save", field="u", path="u.npy").json["warning"]
    assert_same_bits(np.load(data / "backup.npy"), U)
    assert_same_bits(np.load(data / "u.npy"), -U)


def add_labels(file):
    file["u"].dims[0].label = "x"
    file.create_group("meta")


def add_scale(file):
    file["z"] = [0.5, 2]
    file["z"].make_scale()
    file["u"].dims[0].attach_scale(file["z"])


OTHER_OBJECTS = {
    'attribute "Re" of "/"': lambda file: file.attrs.update(Re=180),
    'attribute "units" of "u"': lambda file: file["u"].attrs.update(units="m/s"),
    'attribute "time" of "u"': lambda file: file["u"].attrs.update(time=1.5),
    'group "meta"': lambda file: file.create_group("meta"),
    'dataset "v"': lambda file: file.update(v=2 * U),
    'dataset "z"': add_scale,
    'link "latest"': lambda file: file.update(latest=h5py.SoftLink("/u")),
    'link "far"': lambda file: file.update(far=h5py.ExternalLink("absent.h5", "u")),
    'type "pair"': lambda file: file.update(pair=np.dtype("i4,i4")),
    "comment": lambda file: file.id.set_comment(b"u", b"spun up"),
    "user block": lambda file: None,
}


def write_with(path, other, **storage):
    with h5py.File(path, "w", userblock_size=512 * (other == "user block")) as file:
        file.create_dataset("u", data=U.T, **storage)
        OTHER_OBJECTS[other](file)


@pytest.mark.parametrize("other", OTHER_OBJECTS)
def test_all_else_in_an_hdf5_file_is_kept_or_named(files, data, other):
    write_with(data / "u.h5", other)
    before = (data / "u.h5").read_bytes()
    files.upload("u", U + 0.5)
    files.run("save", field="u", path="u.h5")
    assert (
        (data / "u.h5").read_bytes() == before.replace(raw_bytes(U), raw_bytes(U + 0.5)) != before
    )
    write_with(data / "u.h5", other, compression="gzip")
    assert_guarded(files, data, [other], path="u.h5")


def test_a_checkpoint_takes_new_values_and_extras_and_keeps_the_rest(files, data):
    with h5py.File(data / "fld.h5", "w") as file:
        file.update({"fields/u": U.T, "fields/v": 2 * U.T, "meta/time": 1.5, "meta/istep": 200})
        file["fields"].attrs["staggered"] = True
    files.upload("u", -U)
    files.run("save", field="u", path="fld.h5", dataset="/fields/./u", extras={"meta/time": 2.5})
    with h5py.File(data / "fld.h5") as file:
        assert_same_bits(file["fields/u"][()], -U.T)
        assert_same_bits(file["fields/v"][()], 2 * U.T)
        assert (file["meta/time"][()], file["meta/istep"][()]) == (2.5, 200)
        assert file["fields"].attrs["staggered"]


def test_the_channels_checkpoint_is_loaded_changed_and_saved_back(files, data):
    shutil.copyfile(REPOSITORY / "tests/data/cans-channel/fld_u.h5", data / "fld.h5")
    before = (data / "fld.h5").read_bytes()
    place = {"field": "u", "path": "fld.h5", "dataset": "fields/u"}
    files.run("load", **place)
    u = files.download("u")
    files.run("compute", expr="2 * u", out="u")
    files.run("save", **place)
    assert (
        (data / "fld.h5").read_bytes() == before.replace(raw_bytes(u), raw_bytes(2 * u)) != before
    )
    for _ in range(2):
        files.run("save", extras={"meta/time": 0.0}, **place)
    files.run("load", **place)
    assert files.get("/v1/fields/u")["time"] == 0


def link_to_an_archive(file):
    file.move("u", "archived")
    file["u"] = h5py.SoftLink("/archived")


def make_a_series(file):
    del file["u"]
    file["u"] = np.stack([U.T] * 6)


MISLEADING = {
    "a scale factor": (lambda file: file["u"].attrs.update(scale_factor=2.0), {}),
    "a missing value": (lambda file: file["u"].attrs.update(missing_value=3.0), {}),
    "another axis": (add_labels, {}),
    "other coordinates": (add_scale, {"coordinates": {"z": [1, 2]}}),
    "another time": (lambda file: file.attrs.update(time=1.5), {"time": 2.5}),
    "another basis": (
        lambda file: file["u"].attrs.update(
            pencil_basis="x: dct2 ortho, y: points, z: points", units="m"
        ),
        {},
    ),
    "another byte order": (lambda file: file.create_group("meta"), {"byte_order": "big"}),
    "a link": (link_to_an_archive, {}),
    "a series": (make_a_series, {}),
}


@pytest.mark.parametrize("case", MISLEADING)
def test_nothing_is_kept_that_would_be_wrong_of_the_new_values(files, data, case):
    change, keys = MISLEADING[case]
    with h5py.File(data / "u.h5", "w") as file:
        file["u"] = U.T
        change(file)
    files.upload("u", -U)
    assert_guarded(files, data, [], path="u.h5", **keys)


@pytest.mark.parametrize("path", ["u.h5", "u.nc"])
def test_a_field_replaces_its_older_self_whatever_that_was(files, data, path):
    for values, keys in [
        (np.ones((4, 3, 2, 3)), {"coordinates": {"z": [1, 2]}, "time": 1.5}),
        (np.ones((2, 2, 2), complex), {"coordinates": {"x": [1, 2]}}),
        (U, {}),
    ]:
        files.clear()
        files.upload("u", values)
        files.run("save", field="u", path=path, xdmf=values.dtype != complex, **keys)
    with h5py.File(data / path) as file:
        assert "time" not in file
        assert_same_bits(file["u"][()], U.T)


def test_an_xmf_by_hand_or_of_other_data_stays(files, data):
    files.upload("u", U)
    files.upload("v", U)
    (data / "flow.xmf").write_text('<?xml version="1.0"?>\n<Xdmf><Domain/></Xdmf>\n')
    assert_guarded(files, data, ["flow.xmf"], path="flow.h5", xdmf=True)
    edited = (data / "flow.xmf").read_text().replace("<Domain>", "<Domain>\n<!-- Re = 180 -->")
    (data / "flow.xmf").write_text(edited)
    assert_guarded(files, data, ["flow.xmf", "line 4"], path="flow.h5", xdmf=True)
    assert_guarded(files, data, ["flow.xmf"], path="flow.bin", xdmf=True)
    files.run("save", fields=["u", "v"], path="both.h5", xdmf=True)
    assert_guarded(files, data, ["both.xmf"], path="both.h5", xdmf=True)


def test_numbered_files_each_get_an_xmf(files, data):
    files.upload("u", U)
    for path in ("u.0001", "u.0002"):
        files.run("save", field="u", path=path, xdmf=True)
        assert f">{path}<" in (data / f"{path}.xmf").read_text()
