"""What the benchmark tables share: services, cases, and rows printed as Markdown."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

from harness.service import Service

ORDERS = (False, True)  # axis_contiguous


@contextlib.contextmanager
def serving(machine, ranks, *options):
    with tempfile.TemporaryDirectory() as folder:
        service = Service(machine, Path(folder), ranks, *options)
        try:
            with service.client(check_replies=False) as api:
                yield api
        finally:
            service.stop()


@contextlib.contextmanager
def side_by_side():
    """Under MPS, ranks that share a GPU run their kernels at once, and do not take turns."""
    with tempfile.TemporaryDirectory() as folder:
        folders = {"CUDA_MPS_PIPE_DIRECTORY": folder, "CUDA_MPS_LOG_DIRECTORY": folder}
        with mock.patch.dict(os.environ, folders):
            subprocess.run(["nvidia-cuda-mps-control", "-d"], check=True)
            try:
                yield
            finally:
                subprocess.run(["nvidia-cuda-mps-control"], input=b"quit\n", check=True)


def share_of_gpu(percent):
    """For each rank that starts meanwhile."""
    return mock.patch.dict(os.environ, CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=str(percent))


def benchmark(api, **settings):
    (case,) = api.run("benchmark", **settings)["cases"]
    assert case["verified"]
    return case


def median_ms(api, operation, trials=11, **body):
    return statistics.median([api.run(operation, **body)["ms"] for _ in range(2 + trials)][2:])


def output_of(machine, program, *arguments, ranks=None):
    command = machine.command(ranks, arguments, program=program)
    return subprocess.check_output(command, env=machine.environment(), text=True, timeout=600)


def size_name(gdims):
    return f"{gdims[0]}³" if len(set(gdims)) == 1 else "x".join(map(str, gdims))


def grid_name(pdims):
    return "x".join(map(str, pdims))


def judged(value, least=None, most=None, digits=2):
    """The figure, in bold where it misses its target."""
    misses = (least is not None and value < least) or (most is not None and value > most)
    return f"**{value:.{digits + 1}f}**" if misses else f"{value:.{digits}f}"


def pair(cells):
    return " / ".join(cells)


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def wall_ms(action, trials):
    times = []
    for _ in range(1 + trials):
        start = time.perf_counter()
        action()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])
