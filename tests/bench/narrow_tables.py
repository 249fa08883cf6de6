"""Permuting elements of 1, 2, 3 and 6 bytes on two CPU ranks."""

from harness.service import Machine
from measuring import benchmark, grid_name, heading, judged, row, serving, size_name

SIZES = ([512] * 3, [509, 513, 515])
GRIDS = ([2, 1], [1, 2])
TARGET = 0.5


def print_tables(machine: Machine, _baselines: bool) -> None:
    cases = [(gdims, pdims) for gdims in SIZES for pdims in GRIDS]
    columns = [f"{size_name(gdims)} on {grid_name(pdims)}" for gdims, pdims in cases]
    heading(f"Copy fraction, axis-contiguous (at least {TARGET})", "Type", *columns)
    with serving(machine, 2) as api:
        for dtype in ("u8", "f16", "u8x3", "f16x3"):
            settings = {"dtype": dtype, "axis_contiguous": True, "warmup": 1, "trials": 5}
            timed = [benchmark(api, gdims=gdims, pdims=pdims, **settings) for gdims, pdims in cases]
            row(dtype, *(judged(case["copy_fraction"], TARGET) for case in timed))
