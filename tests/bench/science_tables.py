"""FFT and load times over their baselines."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from measuring import benchmark, grid_name, heading, judged, output_of, row, serving, wall_ms

ROUNDS = 3  # baseline and pencild take turns, so that a busy machine slows both


def fft_ms(api, gdims, pdims):
    case = benchmark(
        api, workload="fft", dtype="c128", gdims=gdims, pdims=pdims, warmup=1, trials=7
    )
    return [step["ms"]["median"] for step in case["steps"]]


def print_rounds(name, rounds, most):
    ours, theirs = (f"{statistics.median(times):.0f}" for times in zip(*rounds))
    row(name, ours, theirs, judged(statistics.median(a / b for a, b in rounds), most=most))


def cpu_fft(machine):
    heading(
        "256³ c128 forward FFT on two CPU ranks", "Ranks", "ms", "FFTW-MPI", "Ratio (at most 1)"
    )
    rounds = {(1, 2): [], (2, 1): []}
    with serving(machine, 2) as api:
        for _ in range(ROUNDS):
            theirs = float(output_of(machine, "fftw_fft", 256, ranks=2))
            for pdims, times in rounds.items():
                times.append((fft_ms(api, 256, pdims)[0], theirs))
    for pdims, times in rounds.items():
        print_rounds(grid_name(pdims), times, 1)


def load(machine):
    """The whole request, against one process reading the file into memory that it has touched."""
    heading("Loading a cached 1 GiB file", "Case", "ms", "Reading it", "Ratio (at most 2)")
    memory = np.random.default_rng(0).random(512**3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "u.bin")
        memory.tofile(path)

        def read():
            with path.open("rb", buffering=0) as file:
                assert file.readinto(memory) == memory.nbytes

        ranks = 4 if machine.device == "cuda" else 2
        with serving(machine, ranks, "--data-dir", folder) as api:
            api.create_grid("g", gdims=512)
            for order in ("xyz", "zyx"):

                def ours(order=order):
                    api.run("load", field="u", grid="g", path=path.name, order=order)

                rounds = [(wall_ms(ours, 1), wall_ms(read, 1)) for _ in range(ROUNDS)]
                print_rounds(f"{ranks} {machine.device} ranks, file in {order}", rounds, 2)


def print_tables(machine, _baselines):
    if machine.device == "cpu" and (machine.build_dir / "fftw_fft").exists():
        cpu_fft(machine)
    load(machine)
