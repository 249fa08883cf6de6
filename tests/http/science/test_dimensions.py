"""What an HDF5 file's labels, scales and attributes say of a dataset."""

import shutil

import h5py
import numpy as np

from harness import REPOSITORY
from harness.arrays import assert_same_bits


def labelled(file, name, values, labels, **storage):
    dataset = file.create_dataset(name, data=values, **storage)
    for dimension, label in zip(dataset.dims, labels.split()):
        dimension.label = label.strip("-")
    return dataset


def attach(dataset, index, name, values):
    scale = dataset.file.create_dataset(f"scales/{name}_hash_0", data=values)
    scale.make_scale(name)
    dataset.dims[index].attach_scale(scale)


def test_labels_decide_the_axes_and_the_lanes(files, data, rng):
    # Labels, shape, and the field's axis for each dimension; a dot is one that goes.
    cases = [
        ("x y z", (4, 5, 6), "xyz"),
        ("Y Z X", (4, 5, 6), "yzx"),
        ("xC yF z_aac", (4, 5, 6), "xyz"),
        ("lon lat", (4, 5), "xy"),
        ("x z", (4, 5), "xz"),
        ("z", (5,), "z"),
        ("layer lat lon", (4, 5, 6), "zyx"),
        ("x x y", (4, 4, 6), "zxy"),
        ("a b d", (3, 5, 6), "zyx"),
        ("t - x y z", (1, 3, 4, 4, 4), ".cxyz"),
        ("t - x z", (1, 2, 4, 5), ".cxz"),
        ("t - x constant z", (1, 3, 4, 1, 5), ".cxyz"),
        ("x band y z", (4, 8, 4, 4), "xcyz"),
        ("component a b d", (3, 4, 4, 4), "czyx"),
        ("time member z y x c", (1, 1, 4, 5, 6, 2), "..zyxc"),
    ]
    arrays = [rng.random(shape) for _, shape, _ in cases]
    with h5py.File(data / "u.h5", "w") as file:
        for i, (labels, _, _) in enumerate(cases):
            labelled(file, f"u{i}", arrays[i], labels, compression=1 if i % 2 else None)
    for i, (labels, _, letters) in enumerate(cases):
        reply = files.post("load", field=f"u{i}", path="u.h5", dataset=f"u{i}")
        assert reply.status == 200, (labels, reply)
        assert "warning" not in reply.json, labels
        expected = arrays[i].reshape(arrays[i].shape[letters.count(".") :])
        letters = letters.strip(".") + "".join(axis for axis in "xyz" if axis not in letters)
        expected = expected.reshape(expected.shape + (1,) * (len(letters) - expected.ndim))
        expected = expected.transpose([letters.index(axis) for axis in "xyzc" if axis in letters])
        assert_same_bits(files.download(f"u{i}"), expected, labels)


def test_a_short_dimension_left_over_is_lanes_unless_the_field_says_otherwise(files, data, rng):
    u = rng.random((3, 4, 5))
    with h5py.File(data / "u.h5", "w") as file:
        labelled(file, "u", u, "n y x")
        labelled(file, "ensemble", np.ones((5, 2, 2, 2)), "member z y x")
    assert "zyx" in files.post("load", field="v", path="u.h5").json["warning"]
    assert_same_bits(files.download("v"), u.T[:, :, None])
    files.upload("u", 0 * u.T)
    files.run("load", field="u", path="u.h5")
    assert_same_bits(files.download("u"), u.T)
    files.post("load", field="w", path="u.h5", dataset="ensemble").refused(422, "shape", ["lanes"])


def test_a_series_of_velocities_as_dedalus_writes_it(files, data, rng):
    u, x, z = rng.random((4, 3, 6, 5, 7)), np.arange(6) / 6, np.cos(np.linspace(3, 0, 7))
    with h5py.File(data / "s1.h5", "w") as file:
        dataset = labelled(file, "tasks/u", u, "t - x y z", chunks=(1, 3, 6, 5, 7))
        attach(dataset, 0, "iteration", [0, 10, 20, 30])
        attach(dataset, 0, "sim_time", [0, 0.25, 0.5, 0.75])
        attach(dataset, 2, "x", x)
        attach(dataset, 4, "z", z)
    listed = files.get("/v1/files/s1.h5")["arrays"][-1]
    assert (listed["dimensions"], listed["steps"]) == (["t", None, "x", "y", "z"], 4)
    load = {"field": "u", "path": "s1.h5", "dataset": "tasks/u", "start": [0, 0, 1]}
    files.post("load", **load).refused(422, "step", ["4 steps"])
    files.run("load", step=2, **load)
    assert_same_bits(files.download("u"), np.moveaxis(u[2], 0, 3)[:, :, 1:])
    field = files.get("/v1/fields/u")
    assert (field["time"], field["coordinates"]) == (0.5, {"x": x.tolist(), "z": z[1:].tolist()})

    files.run("load", step=0, time=9, coordinates={"y": [1, 2, 3, 4, 5], "z": [*range(7)]}, **load)
    field = files.get("/v1/fields/u")
    given = {"x": x.tolist(), "y": [1, 2, 3, 4, 5], "z": [1, 2, 3, 4, 5, 6]}
    assert (field["time"], field["coordinates"]) == (9, given)
    files.post("load", step=1, coordinates={"y": [1]}, **load).refused(422, "coordinates")
    assert files.get("/v1/fields/u") == field


def test_a_snapshots_time_is_the_nearest_that_the_file_gives(files, data):
    shutil.copy(REPOSITORY / "tests/data/cans-channel/fld_u.h5", data)
    files.run("load", field="cans", path="fld_u.h5")
    with h5py.File(data / "fld_u.h5") as file:
        assert files.get("/v1/fields/cans")["time"] == file["meta/time"][()].item()
    with h5py.File(data / "u.h5", "w") as file:
        file.update({name: np.ones(2) for name in ("a/own", "a/u", "b/u")}, **{"a/time": 2})
        file["a/own"].attrs["time"], file.attrs["time"] = 1, 3
    for name, time in (("a/own", 1), ("a/u", 2), ("b/u", 3)):
        files.run("load", field="u", path="u.h5", dataset=name)
        assert files.get("/v1/fields/u")["time"] == time
    np.save(data / "u.npy", np.ones(2))
    files.run("load", field="u", path="u.npy")
    assert "time" not in files.get("/v1/fields/u")
    files.post("load", field="u", path="u.npy", step=0).refused(422, "step")


def test_a_scale_that_is_no_positions_is_left_out_with_a_warning(files, data):
    for scale in ([1, np.nan, 3], [1, 2], [b"a", b"b", b"c"]):
        with h5py.File(data / "u.h5", "w") as file:
            attach(file.create_dataset("u", data=np.ones(3)), 0, "x", scale)
        reply = files.post("load", field="u", path="u.h5", dataset="u")
        assert "along x" in reply.json["warning"]
        assert "coordinates" not in files.get("/v1/fields/u")


def test_what_cannot_be_loaded_is_named(files, data):
    with h5py.File(data / "u.h5", "w") as file:
        file.update(none=np.ones((0, 3, 4)), null=h5py.Empty("f8"), long=np.ones(3, np.longdouble))
        file["new"] = np.ones(3, "f2")
    # A type's first byte has its version, which HDF5 2 raised to 5, and its class.
    half = b"\x11\x20\x0f\x00\x02\x00\x00\x00"
    whole = (data / "u.h5").read_bytes()
    assert whole.count(half) == 1
    (data / "u.h5").write_bytes(whole.replace(half, b"\x71" + half[1:]))
    causes = {
        "none": "empty",
        "null": "empty",
        "long": "long double",
        "new": "needs a newer libhdf5",
    }
    for name, cause in causes.items():
        files.post("load", field="u", path="u.h5", dataset=name).refused(422, None, [cause])
