"""Loading HDF5 and NetCDF over its baselines."""

import statistics
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from measuring import heading, judged, row, serving

ROUNDS = 3  # baseline and pencild take turns, so that a busy machine slows both


def wall_ms(action):
    start = time.perf_counter()
    action()
    return 1e3 * (time.perf_counter() - start)


def compare(name, ours, theirs, most):
    ours()
    rounds = [(wall_ms(ours), wall_ms(theirs)) for _ in range(ROUNDS)]
    times = (f"{statistics.median(times):.0f}" for times in zip(*rounds))
    row(name, *times, judged(statistics.median(a / b for a, b in rounds), most=most))


def print_tables(machine, _baselines):
    import netCDF4  # here, so that the other tables run without it

    heading("Loading a cached 1 GiB dataset on two ranks", "Case", "ms", "Baseline, ms", "Ratio")
    # Ten bits of noise in each value, so that it compresses to about a fifth.
    u = np.random.default_rng(0).integers(0, 1024, (512,) * 3, "u2") / 1024
    with tempfile.TemporaryDirectory() as name, serving(machine, 2, "--data-dir", name) as api:
        folder = Path(name)
        u.tofile(folder / "u.bin")
        with h5py.File(folder / "u.h5", "w") as file:
            file["plain"] = u
            file.create_dataset("gzip", data=u, chunks=(32, 64, 64), shuffle=True, compression=1)
            file.create_dataset("one", data=u, chunks=u.shape, compression=1)
        with netCDF4.Dataset(folder / "u.nc", "w") as file:
            for axis in "zyx":
                file.createDimension(axis, 512)
            file.createVariable("u", u.dtype, list("zyx"))[:] = u
        api.create_grid("g", gdims=512)

        def load(**keys):
            return lambda: api.run("load", field="u", grid="g", **keys)

        compare(
            "Contiguous, against the raw file (at most 1.2)",
            load(path="u.h5", dataset="plain"),
            load(path="u.bin"),
            1.2,
        )
        compare(
            "NetCDF, which is searched for missing values, against the raw file (at most 1.4)",
            load(path="u.nc"),
            load(path="u.bin"),
            1.4,
        )
        with h5py.File(folder / "u.h5") as file:
            compare(
                "One gzipped chunk, against h5py (at most 1.3)",
                load(path="u.h5", dataset="one"),
                lambda: file["one"][()],
                1.3,
            )
            theirs = file["gzip"]
            compare(
                "Shuffled and gzipped, against h5py (at most 0.65)",
                load(path="u.h5", dataset="gzip"),
                lambda: theirs[()],
                0.65,
            )
        assert np.array_equal(api.download("u", index_order="zyx", stride=3), u[::3, ::3, ::3])
