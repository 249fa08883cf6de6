"""The XDMF file beside a saved one."""

import io
import subprocess
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest

from harness import REPOSITORY
from harness.arrays import assert_same_bits

VTK_PYTHON = REPOSITORY / "build-tools/vtk/bin/python"
READ_WITH_VTK = """
import sys, numpy
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader
reader = vtkXdmfReader()
reader.SetFileName(sys.argv[1])
reader.Update()
grid = reader.GetOutputDataObject(0)
data = grid.GetPointData()
arrays = map(data.GetArray, range(data.GetNumberOfArrays()))
points = [grid.GetPoint(i) for i in range(grid.GetNumberOfPoints())]
times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) or []
named = {a.GetName(): vtk_to_numpy(a) for a in arrays}
numpy.savez(sys.stdout.buffer, points=points, times=times, **named)
"""
COORDINATES = {"x": [0.5, 1.5, 2.5, 3.5, 4.5], "z": [0.01, 0.1, 1 / 3]}
SERIES_AXES = {"z": COORDINATES["z"], "y": [0, 2, 4, 6], "x": COORDINATES["x"]}


def test_it_refers_to_the_data_and_keeps_names_as_text(files, data):
    files.upload("u", np.ones((5, 4, 3), "f4"))
    keys = {"xdmf": True, "coordinates": COORDINATES, "start": [1, 0, 0], "stride": [2, 3, 1]}
    files.run("save", fields={'a<b>&"c': "u"}, path="r&d.h5", **keys)
    grid = ElementTree.parse(data / "r&d.xmf").find("Domain/Grid")
    axes = [list(map(float, item.text.split())) for item in grid.find("Geometry")]
    assert axes == [[1.5, 3.5], [0, 3], COORDINATES["z"]]
    assert grid.find("Attribute/DataItem").text == 'r&d.h5:/a<b>&"c'
    assert grid.find("Attribute/DataItem").get("Dimensions") == "3 2 2"


def test_what_it_cannot_describe_is_refused(files, data):
    files.upload("u", np.ones((5, 4, 3)))
    files.upload("c", np.ones((5, 4, 3), complex))
    files.upload("small", np.ones((2, 2, 2)))
    for request, param in [
        ({"field": "c"}, "xdmf"),
        ({"index_order": "xyz"}, "xdmf"),
        ({"field": None, "fields": ["u", "small"]}, "xdmf"),
        ({"path": "a:b.h5"}, "xdmf"),
        ({"dataset": "a\x01b"}, "xdmf"),
        ({"dataset": "a\uffffb"}, "xdmf"),
        ({"path": "a\nb.bin"}, "xdmf"),
        ({"path": "densité"}, "xdmf"),
        ({"coordinates": {"y": [1, 2]}}, "coordinates"),
        ({"coordinates": {"t": [1, 2]}}, "coordinates"),
        ({"coordinates": COORDINATES, "xdmf": False, "path": "u.bin"}, "coordinates"),
    ]:
        files.post("save", **{"field": "u", "path": "u.h5", "xdmf": True, **request}).refused(
            422, param
        )
    assert list(data.iterdir()) == []


def read_with_vtk(path):
    if not VTK_PYTHON.exists():
        pytest.skip("VTK is missing; with micromamba, `deploy/setup cluster` installs it")
    return np.load(io.BytesIO(subprocess.check_output([VTK_PYTHON, "-c", READ_WITH_VTK, path])))


@pytest.mark.heavy
@pytest.mark.extra
@pytest.mark.parametrize(
    "form",
    [{"path": "u.h5"}, {"path": "u.bin"}, {"path": "u.bin", "offset": 12, "byte_order": "big"}],
    ids=str,
)
@pytest.mark.parametrize(("dtype", "lanes"), [("f8", ()), ("f4", (3,)), ("i2", ()), ("u1", ())])
def test_vtk_finds_the_values_at_their_coordinates(files, data, rng, form, dtype, lanes):
    u = rng.uniform(0, 200, (5, 4, 3, *lanes)).astype(dtype)
    files.upload("u", u)
    files.run("save", field="u", xdmf=True, coordinates=COORDINATES, **form)
    read = read_with_vtk(data / "u.xmf")
    axes = COORDINATES["x"], [0, 1, 2, 3], COORDINATES["z"]
    indices = [[axis.index(at) for at in along] for axis, along in zip(axes, read["points"].T)]
    assert len(set(zip(*indices))) == 60
    assert_same_bits(read["u"], u[tuple(indices)])


@pytest.mark.heavy
@pytest.mark.extra
@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("écoulement.h5", "ω"),
        (" u.h5", "größe é"),
        ("é.bin", "ω"),
        ("a:b.bin", "u"),
        ("u.h5", " u "),
    ],
)
def test_vtk_follows_any_name(files, data, path, name):
    files.upload("u", np.arange(24.0).reshape(2, 3, 4).T)
    files.run("save", fields={name: "u"}, path=path, xdmf=True, time=2.5)
    read = read_with_vtk((data / path).with_suffix(".xmf"))
    assert (read[name].tolist(), read["times"].tolist()) == (list(range(24)), [2.5])


def save_a_step_of_a_stretched_series(files, data, rng):
    """Gives the values that e.nc and e.xmf should have, as (z, y, x)."""
    u = rng.normal(size=(6, 3, 4, 5))
    axes = {"time": 0.25 * np.arange(6), **SERIES_AXES}
    series = pytest.importorskip("xarray").Dataset({"u": (list(axes), u)}, axes)
    series.to_netcdf(data / "series.nc", format="NETCDF3_64BIT", unlimited_dims="time")
    files.run("load", field="u", path="series.nc", step=-2)
    files.run("compute", expr="u * u + coordinate(z)", out="e")
    files.run("save", field="e", path="e.nc", xdmf=True)
    files.post("save", field="e", path="series.nc").refused(422, "overwrite", ["classic"])
    return u[4] ** 2 + np.reshape(SERIES_AXES["z"], (3, 1, 1))


def test_a_step_of_a_series_opens_in_xarray(files, data, rng):
    expected = save_a_step_of_a_stretched_series(files, data, rng)
    pytest.importorskip("netCDF4")
    saved = pytest.importorskip("xarray").load_dataarray(data / "e.nc")
    assert {name: at.values.tolist() for name, at in saved.coords.items()} == {
        "time": 1,
        **SERIES_AXES,
    }
    np.testing.assert_allclose(saved.transpose("z", "y", "x"), expected, 1e-15)


@pytest.mark.heavy
@pytest.mark.extra
def test_a_step_of_a_series_opens_in_vtk(files, data, rng):
    expected = save_a_step_of_a_stretched_series(files, data, rng)
    read = read_with_vtk(data / "e.xmf")
    assert read["times"].tolist() == [1]
    assert read["points"][:, ::-1].tolist() == list(map(list, product(*SERIES_AXES.values())))
    np.testing.assert_allclose(read["e"], expected.ravel(), 1e-15)
