"""What a saved file says of a field: its dimensions, coordinates, time and basis."""

import re
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from harness.arrays import assert_same_bits, random_bits

netCDF4 = pytest.importorskip("netCDF4")
xarray = pytest.importorskip("xarray")

X, Z = [0.5, 1.5, 2.5, 3.5, 4.5], [0.01, 0.1, 1 / 3]


def place(files, name, values, **placement):
    files.upload(name, values)
    field = files.get(f"/v1/fields/{name}")
    reply = files.request(
        "PUT", f"/v1/fields/{name}", {"grid": name, "dtype": field["dtype"], **placement}
    )
    assert reply.status == 200, reply


def described(path):
    grid = ElementTree.parse(path).find("Domain/Grid")
    time = grid.find("Time")
    axes = [list(map(float, item.text.split())) for item in grid.find("Geometry")]
    return axes, None if time is None else float(time.get("Value"))


@pytest.mark.parametrize("path", ["u.nc", "u.h5"])
def test_a_box_takes_its_coordinates_and_time_along(files, data, rng, path):
    u = rng.random((5, 4, 3))
    place(files, "u", u, coordinates={"x": X, "z": Z}, time=2.5)
    files.run("save", field="u", path=path, start=[1, 0, 0], stride=[2, 1, 1], xdmf=True)
    with xarray.open_dataset(data / path, engine="netcdf4") as file:
        assert (list(file.data_vars), file.u.dims) == (["u"], ("z", "y", "x"))
        assert {name: at.values.tolist() for name, at in file.u.coords.items()} == {
            "x": X[1::2],
            "z": Z,
            "time": 2.5,
        }
        assert_same_bits(file.u.values, u[1::2].T)
    with h5py.File(data / path) as file:
        assert (file["u"].dims[0][0][:].tolist(), file["u"].attrs["time"]) == (Z, 2.5)
    assert described(data / "u.xmf") == ([X[1::2], [0, 1, 2, 3], Z], 2.5)


def test_what_the_request_gives_prevails(files, data):
    place(files, "u", np.ones((5, 4, 3)), coordinates={"x": X, "z": Z}, time=2.5)
    given = {"coordinates": {"z": [7, 8, 9]}, "time": 3}
    files.run("save", field="u", path="u.bin", xdmf=True, **given)
    assert described(data / "u.xmf") == ([X, [0, 1, 2, 3], [7, 8, 9]], 3)
    files.run("save", field="u", path="u.nc", **given)
    with netCDF4.Dataset(data / "u.nc") as file:
        assert (file["z"][:].tolist(), file["time"][()]) == ([7, 8, 9], 3)
    files.post("save", field="u", path="u.npy", time=3).refused(422, "time", ["xdmf", ".nc"])
    files.post("save", field="u", path="u.nc", time="noon").refused(422, "time")


def test_staggered_fields_each_keep_their_own(files, data):
    faces = [at + 0.5 for at in X]
    place(files, "p", np.ones((5, 4, 3)), coordinates={"x": X, "z": Z}, time=1)
    place(files, "u", np.ones((5, 4, 3)), coordinates={"x": faces, "z": Z}, time=2)
    request = {"fields": ["p", "u"], "extras": {"z": 7}, "path": "flow.nc", "xdmf": True}
    for _ in range(2):
        assert "along x differ" in files.post("save", **request).json["warning"]
    with xarray.open_dataset(data / "flow.nc") as file:
        assert (file.p.dims, file.u.dims) == (("z_1", "y", "x"), ("z_1", "y", "x_1"))
        assert (file.x.values.tolist(), file.x_1.values.tolist(), file.z) == (X, faces, 7)
        assert (file.p.attrs["time"], file.u.attrs["time"]) == (1, 2)
    assert described(data / "flow.xmf") == ([[0, 1, 2, 3, 4], [0, 1, 2, 3], Z], None)


@pytest.mark.parametrize("dtype", ["u8", "i16", "u64", "f32", "f64x3", "c64", "c128"])
def test_netcdf_reads_every_type_and_can_add_to_the_file(files, data, rng, dtype):
    u = random_bits(rng, (5, 4, 3), dtype)
    files.upload("u", u)
    files.run("save", field="u", path="u.nc", index_order="xyz")
    with netCDF4.Dataset(data / "u.nc", "a") as file:
        file.set_auto_mask(False)
        assert file["u"].dimensions == ("x", "y", "z", "lanes")[: u.ndim]
        assert_same_bits(file["u"][:].view(u.dtype), u)
        file["u"].units = "m/s"
        file.createVariable("mean", "f8", "z")[:] = Z
    files.run("save", field="u", path="u.nc", index_order="xyz")
    with netCDF4.Dataset(data / "u.nc") as file:
        assert (file["u"].units, file["mean"][:].tolist()) == ("m/s", Z)
    files.post("save", field="u", path="u.nc", index_order="zyx").refused(422, "overwrite")


def test_netcdf_has_no_half_precision(files, data):
    files.upload("u", np.ones(4, "f2"))
    files.post("save", field="u", path="u.nc").refused(422, "path", ["f16"])
    assert list(data.iterdir()) == []


@pytest.mark.parametrize("path", ["h.npy", "h.bin"])
def test_a_format_without_a_basis_says_that_it_drops_it(files, data, path):
    files.upload("u", np.ones((4, 4, 4)))
    files.run("fft", field="u", out="h")
    assert "keeps the basis" in files.post("save", field="h", path=path).json["warning"]
    assert "warning" not in files.post("save", field="u", path=f"u{path}").json
    assert "warning" not in files.post("save", field="h", path="h.h5").json


@pytest.mark.parametrize("nx", [8, 9])
@pytest.mark.parametrize("path", ["h.npy", "h.bin"])
def test_modes_without_their_basis_invert_as_the_warning_says(files, rng, path, nx):
    """Eight points and nine have five modes each, so the file cannot tell them apart."""
    u = rng.random((nx, 6, 4))
    files.upload("u", u)
    files.run("fft", field="u", out="h")
    warning = files.post("save", field="h", path=path).json["warning"]
    bare = {"file_gdims": [5, 6, 4], "dtype": "c128"} if path == "h.bin" else {}
    files.run("load", field="again", path=path, **bare)
    real_nx = int(re.search(r"real_nx (\d+)", warning)[1])
    files.run("fft", field="again", direction="inverse", real_nx=real_nx)
    np.testing.assert_allclose(files.download("again"), u, atol=1e-14)


def test_saved_steps_that_xarray_has_joined_are_not_taken_for_one(files, data):
    files.upload("u", np.ones((5, 4, 3), "i4"))
    for time in (1, 2):
        files.run("save", field="u", path=f"{time}.nc", time=time)
    series = xarray.concat([xarray.load_dataset(data / f"{time}.nc") for time in (1, 2)], "time")
    series.to_netcdf(data / "series.nc", encoding={"time": {"_FillValue": None}})
    files.post("save", field="u", path="series.nc", time=2).refused(422, "overwrite", ['"time"'])


def basis_of(files, name):
    field = files.get(f"/v1/fields/{name}")
    return field.get("basis"), field.get("real_nx")


@pytest.mark.parametrize("path", ["h.h5", "h.nc"])
@pytest.mark.parametrize(
    "transform",
    [{}, {"norm": "ortho", "axes": ["y", "z"]}, {"kinds": ["dct2", "dst1", "dct4"]}],
    ids=str,
)
def test_modes_saved_and_loaded_are_the_same_modes(files, data, rng, path, transform):
    u = rng.normal(size=(9, 6, 4))
    files.upload("u", u)
    files.run("fft", field="u", out="h", **transform)
    files.run("save", field="h", path=path, index_order="yxz")
    files.run("load", field="again", path=path)
    assert basis_of(files, "again") == basis_of(files, "h") != (None, None)
    if "kinds" not in transform:
        total = files.run("spectrum", fields="again")["total"]
        assert total == pytest.approx(np.mean(u**2) / 2)
    files.run("fft", field="again", out="back", direction="inverse", **transform)
    np.testing.assert_allclose(files.download("back"), u, atol=1e-12)


def test_the_basis_follows_boxes_and_axes(files, data):
    files.upload("u", np.ones((8, 5, 5)))
    files.run("fft", field="u", out="h", kinds=["fourier", "dct2", "fourier"])
    files.run("save", field="h", path="h.h5")
    files.run("load", field="low", path="h.h5", count=[3, 5, 2])
    files.run("save", field="h", path="low.h5", count=[3, 5, 2])
    files.run("load", field="saved", path="low.h5")
    assert basis_of(files, "low") == basis_of(files, "saved") == (["halved", "dct2", "points"], 4)
    files.run("load", field="swapped", path="h.h5", index_order="yzx")
    assert basis_of(files, "swapped") == (["halved", "fourier", "dct2"], 8)
    turned = {"field": "turned", "path": "h.h5", "index_order": "xyz"}
    files.post("load", **turned).refused(422, "dataset", ["halved", "decode"])
    with h5py.File(data / "h.h5", "a") as file:
        file["h"].attrs["pencil_basis"] = "chebyshev"
    files.post("load", field="h", path="h.h5").refused(422, "dataset", ["pencil_basis"])
    files.run("load", decode=False, **turned)
    assert basis_of(files, "turned") == (None, None)


def test_a_field_takes_the_files_basis_or_keeps_its_own(files, data):
    files.upload("u", np.ones((4, 4, 4)))
    files.run("save", field="u", path="points.h5")
    files.run("fft", field="u", out="h", kinds=["dct2"] * 3)
    files.run("save", field="h", path="modes.npy")
    files.run("load", field="h", path="modes.npy")
    assert basis_of(files, "h") == (["dct2"] * 3, None)
    files.run("load", field="h", path="points.h5")
    assert basis_of(files, "h") == (None, None)


@pytest.mark.parametrize("path", ["u.nc", "u.h5"])
@pytest.mark.parametrize("dtype", ["u8", "i16", "u64", "f32x3", "f64x2", "c64"])
def test_a_load_gives_back_all_that_was_saved(files, data, rng, path, dtype):
    placement = {"coordinates": {"x": X, "z": Z}, "time": 2.5}
    u = np.nan_to_num(random_bits(rng, (5, 4, 3), dtype))
    place(files, "u", u, **placement)
    for order in ("zyx", "cxzy" if u.ndim == 4 else "xzy"):
        files.run("save", field="u", path=path, index_order=order)
        files.run("load", field=order, path=path)
        assert_same_bits(files.download(order), u)
        assert placement.items() <= files.get(f"/v1/fields/{order}").items()
