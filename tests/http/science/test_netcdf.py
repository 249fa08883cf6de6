"""Loading NetCDF, classic too, against netCDF4-python."""

import contextlib
import os
import shutil
import socket
import warnings

import h5py
import numpy as np
import pytest

from harness import model
from harness.arrays import assert_same_bits

netCDF4 = pytest.importorskip("netCDF4")

FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]


def add(file, name, dimensions, values, storage=(), **attributes):
    """A variable that holds exactly these values. Dimensions are made as they are needed."""
    values, dimensions = np.asarray(values), dimensions.split()
    for dimension, length in zip(dimensions, values.shape):
        if dimension not in file.dimensions:
            file.createDimension(dimension, length)
    fill = attributes.pop("_FillValue", None)
    variable = file.createVariable(name, values.dtype, dimensions, fill_value=fill, **dict(storage))
    variable.set_auto_maskandscale(False)
    variable.setncatts(attributes)
    variable[...] = values


def reference(path, name):
    with netCDF4.Dataset(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of attributes that it passes over
        return file[name][...]


def assert_masked_as(loaded, expected, context=None):
    assert loaded.shape == expected.shape, context
    assert np.array_equal(np.isnan(loaded), np.ma.getmaskarray(expected)), context
    assert np.array_equal(loaded[~np.isnan(loaded)], expected.compressed()), context


f4, f8, i1, i2 = np.float32, np.float64, np.int8, np.int16
DEFAULT = netCDF4.default_fillvals["f4"]
# Under NumPy 2, netCDF4 cannot mask unsigned bytes that have no fill value of their own.
UNSIGNED_FILL = {"_Unsigned": "true", "_FillValue": -1}
# The stored type, the values and attributes, how many values are missing, and the field's type.
CONVENTIONS = {
    "missing": ("f4", [6, -100, 7], {"missing_value": f4(-100)}, 1, "f4"),
    "list": ("f8", [6, -100, -200], {"missing_value": [-100.0, -200.0]}, 2, "f8"),
    "zero": ("f4", [0, 1, DEFAULT], {"_FillValue": 0}, 1, "f4"),
    "default": ("f4", [1, DEFAULT, 0], {}, 1, "f4"),
    "default_double": ("f8", [1, DEFAULT, 0], {}, 1, "f8"),
    "default_too": ("f4", [1, DEFAULT, 0], {"missing_value": f4(0)}, 2, "f4"),
    "range": ("f4", [-1, 0, 5, 6], {"valid_range": f4([0, 5])}, 2, "f4"),
    "least": ("f8", [-1, 0, 6], {"valid_min": 0.0}, 1, "f8"),
    "most": ("i2", [-1, 5, 6], {"valid_max": i2(5)}, 1, "f4"),
    "short": ("i2", [1, -9, -32767], {"_FillValue": -9}, 1, "f4"),
    "int": ("i4", [2**30 + 1, -9], {"missing_value": -9}, 1, "f8"),
    "plain_int": ("i4", [2**30 + 1, -9], {}, 0, "i4"),
    "byte": ("i1", [1, -127, 3], {"missing_value": i1(3)}, 2, "f4"),
    "unsigned": ("i1", [7, -56], {"_Unsigned": "true"}, 0, "u1"),
    "unsigned_fill": ("i1", [7, -56, -1], UNSIGNED_FILL, 1, "f4"),
    "unsigned_range": ("i1", [7, -56, -2], {**UNSIGNED_FILL, "valid_max": i1(-6)}, 1, "f4"),
    "unsigned_packed": ("i2", [7, -56], {"_Unsigned": "true", "scale_factor": f4(0.1)}, 0, "f4"),
    "packed": ("i2", [7, -32767], {"scale_factor": f4(0.01), "add_offset": f4(275)}, 1, "f4"),
    "packed_double": ("i2", [7, 9], {"scale_factor": 0.01, "_FillValue": 9}, 1, "f8"),
    "packed_range": ("i2", [7, 200], {"add_offset": f8(1e3), "valid_max": i2(100)}, 1, "f8"),
    "unfit": ("i2", [7, 0], {"missing_value": 0.5}, 0, "i2"),
}


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_values_are_netcdf4_pythons_with_nan_where_it_masks(files, data, form):
    with netCDF4.Dataset(data / "all.nc", "w", format=form) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, (dtype, values, attributes, _, _) in CONVENTIONS.items():
            add(file, name, f"n{len(values)}", np.array(values, dtype), **attributes)
    listed = {array["name"]: array for array in files.get("/v1/files/all.nc")["arrays"]}
    assert sorted(listed) == sorted(CONVENTIONS)
    for name, (stored, values, _, missing, dtype) in CONVENTIONS.items():
        reply = files.post("load", field=name, path="all.nc", dataset=name)
        assert ("warning" in reply.json) == (name == "unfit"), reply
        loaded = files.download(name).ravel()
        assert (loaded.dtype, np.isnan(loaded).sum()) == (dtype, missing), name
        assert_masked_as(loaded, reference(data / "all.nc", name), name)
        assert_same_bits(np.array(listed[name]["values"], dtype), loaded, name)
        if name in ("missing", "default", "unsigned", "packed"):
            files.run("load", field="raw", path="all.nc", dataset=name, decode=False)
            assert_same_bits(files.download("raw").ravel(), np.array(values, stored))
            files.clear()


def test_long_integers_are_compared_exactly(files, data):
    with netCDF4.Dataset(data / "u.nc", "w") as file:
        add(file, "u", "x", np.array([2**63 + 1, 2**63 + 2], "u8"), _FillValue=2**63 + 1)
    files.run("load", field="u", path="u.nc")
    assert_same_bits(files.download("u").ravel(), np.array([np.nan, 2.0**63]))


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("form", FORMATS)
def test_any_step_of_any_variable(files, data, rng, form):
    for _ in range(6):
        points = dict(zip("xyz", rng.integers(2, 9, 3).tolist()), time=3)
        dtype = model.pick(rng, ["i1", "i2", "i4", "f4", "f8"])
        u = rng.integers(0, 50, list(points.values())).astype(dtype)
        names = rng.permutation(list("xyz")).tolist()
        has_records = rng.random() < 0.6
        names.insert(0 if has_records else rng.integers(0, 4), "time")
        positions = {name: np.cumsum(rng.random(n)) for name, n in points.items()}
        storage = model.pick(rng, [{}, {"zlib": True}]) if form == "NETCDF4" else {}
        with netCDF4.Dataset(data / "u.nc", "w", format=form) as file:
            file.title = "x" * rng.integers(0, 9)
            file.createDimension("time", None if has_records else 3)
            if not has_records or rng.random() < 0.3:
                del positions["time"]  # which leaves u the records to itself
            for name, values in positions.items():
                add(file, name, name, values)
            stored = u.transpose([list(points).index(name) for name in names])
            add(file, "u", " ".join(names), stored, storage, _FillValue=7, add_offset=f4(0.5))
        step = int(rng.integers(-3, 3))
        keys, taken = model.random_slice(rng, u.shape[:3])
        files.run("load", field="u", path="u.nc", step=step, **keys)
        expected = reference(data / "u.nc", "u").transpose([names.index(name) for name in points])
        assert_masked_as(files.download("u"), expected[..., step][taken], (names, keys, step))
        field = files.get("/v1/fields/u")
        assert field.get("time") == (positions["time"][step] if "time" in positions else None)
        parts = [slice(None)] * 3 if taken is ... else taken
        assert field["coordinates"] == {
            axis: positions[axis][part].tolist() for axis, part in zip("xyz", parts)
        }
        files.clear()


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_which_dimension_is_time_and_which_are_axes(files, data, rng, form):
    u = rng.random((6, 4, 4, 4))
    with netCDF4.Dataset(data / "u.nc", "w", format=form) as file:
        file.createDimension("record", None)
        add(file, "unlimited", "record k j i", u)
        add(file, "named", "Time k j i", u)
        add(file, "day", "day", np.arange(6.0), units="days since 2000-01-01")
        add(file, "marked", "day k j i", u)
        add(file, "plane", "day j i", u[:, 0])
        for name, axis in zip("abd", "XYZ"):
            add(file, name, name, np.arange(4.0), axis=axis)
        add(file, "turned", "a b d", u[0])
        add(file, "z", "x y z", u[0])
    load = {"field": "u", "path": "u.nc"}
    for name in ("unlimited", "named", "marked"):
        for keys in ({}, {"step": 6}, {"step": -7}, {"index_order": "czyx"}):
            files.post("load", dataset=name, **load, **keys).refused(422, "step", ["6 steps"])
        files.run("load", dataset=name, step=-2, **load)
        assert_same_bits(files.download("u"), u[4].T)
    for name in ("turned", "z"):
        files.run("load", dataset=name, **load)
        assert_same_bits(files.download("u"), u[0])
    files.run("load", dataset="turned", index_order="zyx", **load)
    assert_same_bits(files.download("u"), u[0].T)
    files.post("load", dataset="turned", step=0, **load).refused(422, "step", ["no dimension"])
    files.post("load", dataset="x", **load).refused(422, "dataset", ['"x"'])

    plane = {"path": "u.nc", "dataset": "plane"}
    files.post("load", field="p", index_order="zyx", **plane).refused(422, "step")
    files.run("load", field="p", step=2, **plane)
    assert_same_bits(files.download("p"), u[2, :1].T)
    files.run("load", field="series", index_order="yzx", **plane)
    assert_same_bits(files.download("series"), u[:, 0].transpose(2, 0, 1))
    files.run("load", field="day", path="u.nc", dataset="day", step=3)
    assert files.download("day").tolist() == [[[3]]]

    listed = files.get("/v1/files/u.nc")["arrays"]
    with netCDF4.Dataset(data / "u.nc") as file:
        assert sorted((array["name"], array["dimensions"]) for array in listed) == sorted(
            (name, list(variable.dimensions)) for name, variable in file.variables.items()
        )
    assert [array.get("steps") for array in listed] == [
        None if array["shape"][0] == 4 else 6 for array in listed
    ]


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_an_unlimited_z_is_z(files, data, rng, form):
    u = rng.random((3, 4, 5), "f4")
    with netCDF4.Dataset(data / "u.nc", "w", format=form) as file:
        file.createDimension("z", None)
        add(file, "z", "z", [1.0, 2, 4])
        add(file, "u", "z y x", u)
    files.run("load", field="u", path="u.nc", stride=[2, 1, 2])
    assert_same_bits(files.download("u"), u.T[::2, :, ::2])
    assert files.get("/v1/fields/u")["coordinates"] == {"z": [1, 4]}


def test_a_variable_in_a_group_that_ends_before_its_series(files, data):
    with netCDF4.Dataset(data / "u.nc", "w") as file:
        file.createDimension("n", None)
        file.createDimension("x", 3)
        add(file, "n", "n", [0.5, 1.5, 2.5])
        file.createVariable("flow/u", ">f4", ("n", "x"), endian="big")[0] = [1, 2, 3]
    for step, values in ((0, [1, 2, 3]), (-1, [np.nan] * 3)):
        files.run("load", field="u", path="u.nc", dataset="flow/u", step=step)
        assert_same_bits(files.download("u").ravel(), f4(values))
    assert files.get("/v1/fields/u")["time"] == 2.5


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_is_cut_short_or_damaged(files, data, rng, form):
    with netCDF4.Dataset(data / "whole.nc", "w", format=form) as file:
        file.createDimension("time", None)
        add(file, "time", "time", [1.0, 2.0])
        add(file, "u", "time y x", rng.random((2, 5, 6)), units="m/s")
    whole = (data / "whole.nc").read_bytes()
    load = {"field": "u", "path": "u.nc", "dataset": "u", "step": -1}
    for length in (4, 50, len(whole) - 1):
        (data / "u.nc").write_bytes(whole[:length])
        files.post("load", **load).refused(422, None, ["u.nc"])
    for _ in range(5):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(4, 200)] ^= 1 << rng.integers(0, 8)
        damaged.tofile(data / "u.nc")
        assert files.post("load", **load).status in (200, 422)


def test_a_signature_counts_for_more_than_a_suffix(files, data, rng):
    u = rng.random((2, 3, 4))
    with h5py.File(data / "hdf5", "w", userblock_size=512) as file:
        file["u"] = u
    with netCDF4.Dataset(data / "classic", "w", format="NETCDF3_CLASSIC") as file:
        add(file, "u", "k j i", u)
    for source, suffixes in (("hdf5", "mat jld2 vtkhdf npy"), ("classic", "cdf bin h5")):
        for name in [f"u.{suffix}" for suffix in suffixes.split()]:
            shutil.copy(data / source, data / name)
            files.run("load", field=name, path=name, dataset="u")
            assert_same_bits(files.download(name), u.T)
        assert files.get(f"/v1/files/{source}")["format"] == "hdf5"
        raw = {"field": "u.mat", "path": source, "format": "raw", "trailer": "any"}
        files.post("load", **raw).refused(422, "format", ["hdf5"])
    (data / "old.mat").write_bytes(bytes(192))
    files.post("load", field="u.mat", path="old.mat").refused(422, "path", [".mat"])


def test_libnetcdf_follows_no_link_out(files, data):
    """Whoever opens the pipe for reading waits there, so a load that ends has not."""
    os.mkfifo(data.parent / "pipe.nc")
    for path in (data / "u.nc", data / "part.nc"):
        with netCDF4.Dataset(path, "w") as file:
            file.createDimension("n", None)
            add(file, "u", "n x", [[1.0, 2.0], [3.0, DEFAULT]])
    with h5py.File(data / "u.nc", "a") as file:
        file["inside"] = h5py.ExternalLink("part.nc", "u")
        file["outside"] = h5py.ExternalLink(str(data.parent / "pipe.nc"), "u")
    for name in ("u", "inside"):
        files.run("load", field=name, path="u.nc", dataset=name, step=1)
        assert_same_bits(files.download(name).ravel(), np.array([3, np.nan]))
    files.post("load", field="v", path="u.nc", dataset="outside").refused(403, "path")
    assert "unreadable" in files.get("/v1/files/u.nc")["arrays"][1]


def test_a_path_is_never_a_url(files, data):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        url = f"http://127.0.0.1:{mock.getsockname()[1]}/u.nc"
        files.post("load", field="u", path=url).refused(404, "path")
        for path in (url, f"{url}#mode=bytes"):
            (data / path).parent.mkdir(parents=True, exist_ok=True)
            with netCDF4.Dataset(data / "u.nc", "w", format="NETCDF3_CLASSIC") as file:
                add(file, "u", "x", [1.0, 2.0])
            (data / "u.nc").rename(data / path)
            files.run("load", field="u", path=path)
            assert files.download("u").ravel().tolist() == [1, 2]
        mock.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            pytest.fail(f"the service connected from {mock.accept()[1]}")
