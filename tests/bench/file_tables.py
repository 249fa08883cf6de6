"""Loading HDF5 over its baselines."""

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
    heading("Loading a cached 1 GiB dataset on two ranks", "Case", "ms", "Baseline, ms", "Ratio")
    # Ten bits of noise in each value, so that it compresses to about a fifth.
    u = np.random.default_rng(0).integers(0, 1024, (512,) * 3, "u2") / 1024
    with tempfile.TemporaryDirectory() as name, serving(machine, 2, "--data-dir", name) as api:
        folder = Path(name)
        u.tofile(folder / "u.bin")
        with h5py.File(folder / "u.h5", "w") as file:
            file["plain"] = u
            file.create_dataset("gzip", data=u, chunks=(32, 64, 64), shuffle=True, compression=1)
        api.create_grid("g", gdims=512)

        def load(**keys):
            return lambda: api.run("load", field="u", grid="g", **keys)

        compare(
            "Contiguous, against the raw file (at most 1.2)",
            load(path="u.h5", dataset="plain"),
            load(path="u.bin"),
            1.2,
        )
        with h5py.File(folder / "u.h5") as file:
            theirs = file["gzip"]
            compare(
                "Shuffled and gzipped, against h5py (at most 0.65)",
                load(path="u.h5", dataset="gzip"),
                lambda: theirs[()],
                0.65,
            )
        assert np.array_equal(api.download("u", index_order="zyx", stride=3), u[::3, ::3, ::3])
