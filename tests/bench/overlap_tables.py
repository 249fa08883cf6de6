"""An FFT between two hosts, over its exchange and its transforms taken one after the other.

The hosts are those of tests/deploy, with a rank each. Their link is slowed down until the exchange
takes about as long as the transforms. A second table has a channel's Poisson solve on slabs.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import REPOSITORY
from harness.service import Machine
from harness.signals import assert_close, noise
from measuring import heading, judged, median_ms, row, serving, size_name
from wall_tables import CHANNEL, Cube

# Points, process grid, and the axes that are transformed before the exchange and after it.
CASES = [
    ([128, 256, 256], [2, 1], "", "yz"),
    ([128, 251, 251], [2, 1], "", "yz"),
    ([128, 251, 251], [2, 1], "x", "yz"),
    ([251, 251, 128], [1, 2], "xy", "z"),
]
ROUNDS = 7  # the three measures take turns, so that a busy machine slows all
TARGET = 0.75


def measure(api, hosts, u, before, after):
    def fft_ms(field, axes, out):
        return api.run("fft", field=field, axes=list(axes), out=out)["ms"] if axes else 0

    exchange = {"field": "u", "to": after[0], "out": "moved"}
    measures = [
        lambda: api.run("transpose", **exchange)["ms"],
        lambda: fft_ms("u", before, "first") + fft_ms("moved", after, "second"),
        lambda: fft_ms("u", before + after, "modes"),
    ]

    def medians(rounds):
        times = [[each() for each in measures] for _ in range(rounds)]
        return [statistics.median(column) for column in zip(*times)]

    crossing_bytes = u.nbytes / 4  # each way
    wire_ms = medians(1)[1]
    for rounds in (3, 3, ROUNDS):
        hosts.limit_link(1e3 * crossing_bytes / wire_ms)
        exchange_ms, transforms_ms, _ = times = medians(rounds)
        wire_ms = max(wire_ms + transforms_ms - exchange_ms, 1)
    dims = ["xyz".index(axis) for axis in before + after]
    assert_close(api.download("modes"), np.fft.fftn(u, axes=dims))
    return times


def print_channel(api, hosts):
    heading("A stretched channel on slabs, 192³ f64", "Link, MB/s", "Transpose, ms", "Poisson, ms")
    cube = Cube(api, 192, pdims=[1, 2])
    for rate in (125e6, 250e6, 1e9):
        hosts.limit_link(rate)
        transpose = median_ms(api, "transpose", field="u", to="z", out="moved")
        poisson = cube.poisson(CHANNEL, is_stretched=True)
        row(f"{rate / 1e6:.0f}", f"{transpose:.0f}", f"{poisson:.0f}")


def print_tables(machine: Machine, _baselines: bool) -> None:
    if not os.environ.get("PENCIL_CONFINED"):
        print("\nFor the FFT between two hosts: tests/deploy/confined tests/bench/run cpu-overlap")
        return
    sys.path.append(str(REPOSITORY / "tests/deploy"))
    from hosts import Hosts

    columns = ["Exchange, ms", "Transforms, ms", "FFT, ms", f"Over their sum (at most {TARGET})"]
    heading("c128 between two hosts", "Grid", "Before", "After", *columns)
    with tempfile.TemporaryDirectory() as folder, Hosts(Path(folder)) as hosts:
        hosts.create()
        hosts.limit_link(1e9)
        with serving(hosts.launcher(machine), 2, "--listen", f"unix:{folder}/socket") as api:
            for pid, core in zip(api.service.pids, os.sched_getaffinity(0)):
                os.sched_setaffinity(pid, [core])  # or TCP wakes both ranks on one
            for gdims, pdims, before, after in CASES:
                u = noise(np.random.default_rng(1), gdims, "c128")
                api.create_grid("g", gdims=gdims, pdims=pdims, axis_contiguous=True)
                api.upload("u", u, grid="g")
                exchange, transforms, both = times = measure(api, hosts, u, before, after)
                ratio = judged(both / (exchange + transforms), most=TARGET)
                row(size_name(gdims), before, after, *(f"{ms:.0f}" for ms in times), ratio)
                api.clear()
            print_channel(api, hosts)
