"""A series that xarray writes, through the client and back to xarray."""

import numpy as np
import xarray as xr
from numpy.testing import assert_array_equal

import pencild


def test_a_step_of_a_stretched_series_goes_round(launch, tmp_path, rng):
    values = rng.random((3, 5, 4, 6))
    values[values < 0.2] = np.nan
    places = {"time": [0.5, 1.5, 4.0], "z": np.tanh(np.linspace(-2, 2, 5)), "x": np.arange(6) / 6}
    u = xr.DataArray(values, places, ("time", "z", "y", "x"), "u")
    u.to_netcdf(tmp_path / "in.nc", format="NETCDF3_64BIT", encoding={"u": {"_FillValue": -9.0}})
    with pencild.connect(launch(2, "--data-dir", tmp_path).connection_file) as service:
        listed = {array["name"]: array for array in service.files("in.nc")["arrays"]}
        assert (listed["u"]["dimensions"], listed["u"]["steps"]) == (list(u.dims), 3)
        service.load(field="stored", path="in.nc", step=np.int64(0), decode=False)
        assert_array_equal(service["stored"], np.nan_to_num(values[0].T, nan=-9))

        service.load(field="u", path="in.nc", step=-1)
        (service["u"] * service["u"].coordinate("z")).compute("moment").save(path="out.nc")
        expected = (u * u.z).isel(time=-1)
        with xr.open_dataset(tmp_path / "out.nc") as saved:
            xr.testing.assert_equal(saved["moment"], expected)

        service.load(field="back", path="out.nc")
        assert_array_equal(service["back"], expected.T)
        assert_array_equal(service["back"].coordinates["z"], places["z"])
        assert service["back"].time == 4
