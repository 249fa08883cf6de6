"""The time of `reduce` over that of a copy, on one GPU. PyTorch checks every total."""

from functools import partial

import numpy as np

from harness.service import Machine
from measuring import benchmark, heading, judged, median_ms, row, serving, size_name

# About 1 GiB each.
FIELDS = [
    ([512, 512, 512], "f64"),
    ([509, 513, 515], "f64"),
    ([1021, 513, 515], "f32"),
    ([1021, 1025, 515], "f16"),
    ([1024, 1024, 1024], "u8"),
    ([1021, 1025, 1027], "u8"),
]
AXES = ("xyz", "xy", "x", "y", "z")
OPS = ("sum", "mean", "max", "norm2")
TARGET = 0.62


def slowest_ms(api, values, axes):
    dims = ["xyz".index(axis) for axis in axes]
    references = {
        "sum": values.sum,
        "mean": values.mean,
        "max": values.amax,
        "norm2": partial(values.norm, 2),
    }
    times = []
    for op in OPS:
        times.append(median_ms(api, "reduce", field="u", op=op, axes=list(axes), out="totals"))
        expected = references[op](dims, keepdim=True).cpu().numpy()
        np.testing.assert_allclose(api.download("totals"), expected, rtol=1e-10, atol=1e-7)
        api.delete("/v1/fields/totals")
        api.delete("/v1/grids/totals")
    return max(times)


def print_tables(machine: Machine, _baselines: bool) -> None:
    import torch

    with serving(machine, 1) as api:
        title = f"The slowest of {', '.join(OPS)} over a copy (at most {TARGET})"
        heading(title, "Grid", "Type", *AXES)
        for gdims, dtype in FIELDS:
            copy_ms = benchmark(api, gdims=gdims, dtype=dtype)["copy_ms"]
            api.create_grid("g", gdims=gdims)
            api.create_field("u", grid="g", dtype=dtype)
            api.run("fill", field="u", pattern="random")
            values = torch.from_numpy(api.download("u")).cuda().double()
            ratios = [slowest_ms(api, values, axes) / copy_ms for axes in AXES]
            row(size_name(gdims), dtype, *(judged(ratio, most=TARGET) for ratio in ratios))
            api.clear()
