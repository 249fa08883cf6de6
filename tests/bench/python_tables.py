"""The Python client's transfers, against curl's of the same array to the same service."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import pencild
from measuring import heading, judged, row, serving
from service_tables import GIB, curl_seconds

ROUNDS = 5


def seconds(function, *arguments):
    start = time.perf_counter()
    _kept = function(*arguments)  # so that freeing it is not timed
    return time.perf_counter() - start


def print_tables(machine, _baselines):
    array = np.random.default_rng(1).random((512, 512, 512))
    with (
        serving(machine, 2) as api,
        pencild.connect(api.service.connection_file) as service,
        tempfile.TemporaryDirectory() as folder,
    ):
        path, url = Path(folder) / "u.npy", f"{service.url}/v1/fields/u/data"
        np.save(path, array)
        u = service.upload("u", array)
        out = np.ones_like(array)

        def compare(name, curl_options, *call):
            """In turns, so that both meet the same state of the machine."""
            times = [
                (curl_seconds(api, url, *curl_options, repeats=1), seconds(*call))
                for _ in range(ROUNDS)
            ]
            curl, ours = (GIB / statistics.median(each) / 1e9 for each in zip(*times))
            row(name, f"{curl:.1f}", f"{ours:.1f}", judged(ours / curl, 0.7), "≥ 0.7")

        heading("The Python client", "1 GiB", "curl, GB/s", "Client, GB/s", "Ratio", "Target")
        compare("Upload", ("-T", path), service.upload, "u", array)
        compare("Download into an existing array", (), u.download, out)
        compare("Download into a new array", (), np.asarray, u)
        assert np.array_equal(out, array)
