"""Every operation through each interface, on a small and a large size that nothing is tuned to.

With PENCIL_EARLIER_BUILD naming the build folder of another version, that runs beside it.
"""

import contextlib
import dataclasses
import functools
import json
import os
import tempfile
from pathlib import Path

import numpy as np

import pencild
from measuring import heading, output_of, row, serving, size_name, wall_ms
from service_tables import curl_seconds

SIZES = {"cpu": ([45, 36, 28], [250, 210, 180]), "cuda": ([45, 36, 28], [630, 500, 420])}
RANKS = {"cpu": 2, "cuda": 4}
TRIALS = 9


def operations(gdims):
    """By the names that the C and Fortran programs print. The field `edged` has halos of 1."""
    half = [points // 2 for points in gdims]
    walls = {"boundary": ["periodic", "periodic", "neumann"]}
    return {
        "transpose": ("transpose", {"field": "u", "to": "y", "out": "turned"}),
        "halo": ("halo", {"field": "edged", "periodic": True}),
        "fill": ("fill", {"field": "v", "pattern": "random"}),
        "verify": ("verify", {"field": "u", "pattern": "random"}),
        "copy": ("copy", {"field": "u", "out": "single", "dtype": "f32"}),
        "compute": ("compute", {"expr": "u[0,1,0] - u", "boundary": "periodic", "out": "v"}),
        "reduce": ("reduce", {"field": "u", "op": "mean", "axes": ["x", "y"]}),
        "histogram": ("histogram", {"field": "u"}),
        "fft": ("fft", {"field": "u", "out": "modes"}),
        "dct2": ("fft", {"field": "u", "kinds": "dct2", "out": "cosines"}),
        "poisson": ("poisson", {"field": "u", "out": "v"}),
        "channel": ("poisson", {"field": "u", "out": "v", "operator": "fd2", **walls}),
        "solve": ("solve", {"field": "u", "out": "v", "axis": "z", "bands": [1, 4, 1]}),
        "spectrum": ("spectrum", {"fields": "u"}),
        "resample": ("resample", {"field": "u", "gdims": half, "out": "coarse"}),
        "sample": ("sample", {"field": "u", "points": np.full((100, 3), 9.5).tolist()}),
        "save": ("save", {"field": "u", "path": "u.npy", "overwrite": True}),
        "load": ("load", {"field": "v", "path": "u.npy"}),
    }


@contextlib.contextmanager
def filled_service(machine, gdims):
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        serving(machine, RANKS[machine.device], "--data-dir", folder) as api,
    ):
        api.create_grid("g", gdims=gdims)
        for name, halo in (("u", 0), ("v", 0), ("edged", 1)):
            api.create_field(name, grid="g", halo=halo)
            api.run("fill", field=name, pattern="random")
        yield api


def trials_of(operation):
    return 3 if operation == "save" else TRIALS  # which takes a hundred times as long


def curl_ms(api, operation, keys):
    """None where this version lacks the operation."""
    if any(api.post(operation, **keys).status == 404 for _ in range(2)):
        return None
    url = f"{api.service.url}/v1/{operation}"
    return 1e3 * curl_seconds(api, url, "-d", json.dumps(keys), repeats=trials_of(operation))


def library_ms(machine, program, gdims):
    if not (machine.build_dir / program).exists():
        return {}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        arguments = (machine.device, *gdims, Path(folder, "u.npy"))
        lines = output_of(machine, program, *arguments, ranks=RANKS[machine.device]).splitlines()
    return {name: float(ms) for name, ms in map(str.split, lines)}


def python_ms(api, requests):
    with pencild.connect(api.service.connection_file) as service:
        return {
            name: wall_ms(
                functools.partial(getattr(service, operation), **keys), trials_of(operation)
            )
            for name, (operation, keys) in requests.items()
        }


def print_table(machine, gdims):
    requests, columns = operations(gdims), {}
    with filled_service(machine, gdims) as api:
        columns["curl"] = {name: curl_ms(api, *request) for name, request in requests.items()}
        columns["Python"] = python_ms(api, requests)
    columns["C"] = library_ms(machine, "operations_in_c", gdims)
    columns["Fortran"] = library_ms(machine, "operations_in_fortran", gdims)
    if earlier := os.environ.get("PENCIL_EARLIER_BUILD"):
        with filled_service(dataclasses.replace(machine, build_dir=Path(earlier)), gdims) as api:
            columns["Earlier, curl"] = {name: curl_ms(api, *r) for name, r in requests.items()}
    heading(f"{size_name(gdims)} f64 on {RANKS[machine.device]} ranks, ms", "Operation", *columns)
    for name in requests:
        row(name, *(f"{each[name]:.3g}" if each.get(name) else "" for each in columns.values()))


def print_tables(machine, _baselines):
    for gdims in SIZES[machine.device]:
        print_table(machine, gdims)
