"""Reads over a link, with one GPU: it pulls a field in pinned host memory over PCIe.

The kernels are told of a link just as they are for a peer on another GPU.
"""

import statistics
import time

import numpy as np

from harness.client import Client
from harness.service import Machine
from measuring import ORDERS, heading, judged, median_ms, pair, row, serving, size_name

# Points, halo, element types.
GROUPS = [
    ([512] * 3, 0, ("f32",)),
    ([509, 513, 515], 0, ("f32", "f64", "c128")),
    ([257, 512, 512], 0, ("f32", "c64", "c128")),
    ([512] * 3, 1, ("f32", "f64", "c128")),
]
PATTERN = {"pattern": "random", "seed": 1}


def link_bytes_per_ms() -> float:
    """PyTorch's copy from pinned memory, which is one cudaMemcpyAsync."""
    import torch

    target = torch.empty(1 << 30, dtype=torch.uint8, device="cuda").random_()
    source = torch.empty(target.shape, dtype=target.dtype, pin_memory=True).copy_(target)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        target.copy_(source)
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return target.numel() / statistics.median(times)


def pull_bytes_per_ms(api: Client, gdims: list[int], contiguous: bool, **field: object) -> float:
    api.create_grid("g", gdims=gdims, axis_contiguous=contiguous)
    api.create_field("far", grid="g", memory="host", **field)
    api.create_field("near", grid="g", axis="y", **field)
    api.run("fill", field="far", **PATTERN)
    step = {"field": "far", "to": "y", "out": "near"}
    moved = api.run("transpose", **step)["bytes"]
    ms = median_ms(api, "transpose", trials=3, **step)
    api.run("verify", field="near", **PATTERN)
    api.clear()
    return moved / ms


def transposes(api: Client) -> None:
    link = link_bytes_per_ms()
    heading(f"Fraction of a link's {link / 1e6:.0f} GB/s, X to Y", "Grid", "Type", "Target 0.93")
    for gdims, halo, dtypes in GROUPS:
        for dtype in dtypes:
            rates = [
                pull_bytes_per_ms(api, gdims, order, dtype=dtype, halo=halo) for order in ORDERS
            ]
            name = size_name(gdims) + (", halo 1" if halo else "")
            row(name, dtype, pair(judged(rate / link, 0.93) for rate in rates))


def face_ms(api: Client, field: str, out: str, count: list[int]) -> float:
    """Copies the corner of `count` points, which has the same values in every field."""
    box = {"start": [0, 0, 0], "count": count}
    api.run("fill", field=out, pattern="constant", value=0)
    ms = median_ms(api, "copy", field=field, out=out, count=count)
    assert np.array_equal(api.download(out, **box), api.download(field, **box))
    return ms


def faces(api: Client) -> None:
    """No owner sits behind this link, so its packing is timed on a field in the GPU's memory."""
    across_x, across_y = [2, 512, 512], [512, 2, 512]
    api.create_grid("pencil", gdims=512)
    api.create_grid("face", gdims=across_x)
    for place, memory in (("far", "host"), ("near", "device")):
        api.create_field(place, grid="pencil", memory=memory, halo=2)
        api.create_field(f"{place}_mirror", grid="face", memory=memory)
    api.run("fill", field="far", **PATTERN)
    other = face_ms(api, "far", "near", across_y)
    unpacked = face_ms(api, "far", "near", across_x)
    packing = face_ms(api, "near", "near_mirror", across_x)
    api.run("copy", field="near_mirror", out="far_mirror")
    packed = packing + face_ms(api, "far_mirror", "near", across_x)
    api.clear()
    heading("A halo's face over a link, 512³ f64", "Face", "ms", "Over the first (at most 1.5)")
    row("512x2x512", f"{other:.3f}", "")
    row("2x512x512, read where it lies", f"{unpacked:.3f}", f"{unpacked / other:.2f}")
    row("2x512x512, packed and then read", f"{packed:.3f}", judged(packed / other, most=1.5))


def print_tables(machine: Machine, _baselines: bool) -> None:
    with serving(machine, 1) as api:
        transposes(api)
        faces(api)
