"""The GPU's tables. Pairs of figures are default order / axis-contiguous."""

import csv
import statistics
import time

from harness import REPOSITORY
from measuring import (
    ORDERS,
    benchmark,
    grid_name,
    heading,
    judged,
    median_ms,
    pair,
    row,
    serving,
    size_name,
)

COMMON = ("f32", "f64", "c128")
BYTES = {"u8": 1, "f16": 2, "f32": 4, "f64": 8, "c128": 16, "f32x3": 12, "f64x16": 128}
CUBE = [512] * 3
ONE_AND_FOUR = ([1, 1], [2, 2])
ALL_GRIDS = (*ONE_AND_FOUR, [1, 4], [4, 1])

# Points, halo, element types, process grids, and the target for copy_fraction.
GROUPS = [
    (CUBE, 0, COMMON, ALL_GRIDS, 0.95),
    ([1024] * 3, 0, COMMON, ALL_GRIDS, 0.95),
    ([509, 513, 515], 0, COMMON, ([1, 1],), 0.85),
    ([1021, 1025, 1027], 0, COMMON, ([2, 2],), 0.85),
    ([513, 1024, 1024], 0, COMMON, ([2, 2],), 0.85),
    (CUBE, 1, COMMON, ONE_AND_FOUR, 0.85),
    (CUBE, 0, ("u8", "f16", "f32x3", "f64x16"), ONE_AND_FOUR, 0.75),
    ([509, 513, 515], 0, ("u8", "f16"), ([1, 1],), 0.7),
    ([1021, 1025, 1027], 0, ("u8", "f16"), ONE_AND_FOUR, 0.7),
    ([4096, 4096, 8], 0, COMMON, ONE_AND_FOUR, 0.75),
    ([8, 4096, 4096], 0, COMMON, ONE_AND_FOUR, 0.75),
]


def permute_fraction(gdims, dtype):
    """PyTorch making y the fastest axis in one process, over its own copy."""
    try:
        import torch
    except ImportError:
        return "absent"
    word = {
        1: torch.uint8,
        2: torch.int16,
        4: torch.int32,
        12: torch.int32,
        16: torch.complex128,
    }.get(BYTES[dtype], torch.int64)
    shape = (*reversed(gdims), BYTES[dtype] // word.itemsize)
    source = torch.empty(shape, dtype=word, device="cuda")
    source.view(torch.uint8).random_()
    permuted = source.permute(2, 0, 1, 3)
    target = torch.empty(permuted.shape, dtype=word, device="cuda")

    def seconds(to, view):
        times = []
        for _ in range(5):
            torch.cuda.synchronize()
            start = time.perf_counter()
            to.copy_(view)
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    fraction = seconds(target.view(shape), source) / seconds(target, permuted)
    del source, permuted, target
    torch.cuda.empty_cache()
    return f"{fraction:.2f}"


def fractions(api, least=None, **settings):
    cases = [benchmark(api, axis_contiguous=order, **settings) for order in ORDERS]
    return pair(judged(case["copy_fraction"], least) for case in cases)


def best_staged_backend(api):
    backends = [
        entry["name"] for entry in api.service.cluster["transpose_backends"] if entry["available"]
    ]
    # On a shared GPU NCCL runs over sockets, which says nothing about its speed.
    unfit = (
        ("auto", "direct", "nccl")
        if api.service.cluster["ranks_per_device"] > 1
        else ("auto", "direct")
    )
    heading("Backends: 512³ f64 on 2x2, axis-contiguous", "Backend", "Cycle, ms", "Copy fraction")
    cycles = {}
    for name in backends:
        if name == "direct" or not name.startswith(unfit):
            case = benchmark(
                api,
                gdims=CUBE,
                pdims=[2, 2],
                axis_contiguous=True,
                backend=name,
                warmup=1,
                trials=3,
            )
            cycles[name] = case["cycle_ms"]
            row(f"`{name}`", f"{case['cycle_ms']:.2f}", f"{case['copy_fraction']:.2f}")
    return min(cycles.keys() - {"direct"}, key=cycles.get)


def transposes(services, baselines):
    staged = best_staged_backend(services[4]) if baselines else None
    heading(
        "Copy fraction",
        "Grid",
        "Type",
        "Target",
        *map(grid_name, ALL_GRIDS),
        f"`{staged or 'staged'}` on 2x2",
        "PyTorch",
    )
    for gdims, halo, dtypes, grids, target in GROUPS:
        for dtype in dtypes:
            settings = {"gdims": gdims, "dtype": dtype, "halo": halo}
            cells = [
                fractions(services[pdims[0] * pdims[1]], target, pdims=pdims, **settings)
                if pdims in grids
                else ""
                for pdims in ALL_GRIDS
            ]
            has_staged = staged and [2, 2] in grids
            cells.append(
                fractions(services[4], pdims=[2, 2], backend=staged, warmup=1, trials=3, **settings)
                if has_staged
                else ""
            )
            cells.append(permute_fraction(gdims, dtype) if baselines and not halo else "")
            row(size_name(gdims) + (", halo 1" if halo else ""), dtype, target, *cells)


def against_cudecomp(api):
    heading("One rank, against cuDecomp", "Grid", "Bytes", "Axis-contiguous", "cuDecomp", "pencild")
    with (REPOSITORY / "tests/data/cudecomp-h200.csv").open() as file:
        for theirs in csv.DictReader(file):
            if theirs["ranks"] != "1" or theirs["in_place"] != "0":
                continue
            gdims = list(map(int, theirs["gdims"].split("x")))
            dtype = {"4": "f32", "8": "f64", "16": "c128"}[theirs["element_bytes"]]
            contiguous = theirs["axis_contiguous"] == "1"
            ours = benchmark(api, gdims=gdims, dtype=dtype, axis_contiguous=contiguous)
            target = float(theirs["copy_fraction"])
            row(
                size_name(gdims),
                theirs["element_bytes"],
                "yes" if contiguous else "no",
                f"{target:.2f}",
                judged(ours["copy_fraction"], target),
            )


def x_to_z_over_x_to_y(api, pdims, contiguous):
    api.create_grid("g", gdims=1024, pdims=pdims, axis_contiguous=contiguous)
    api.create_field("u", grid="g")
    api.run("fill", field="u", pattern="random", seed=1)
    times = {}
    for axis in "yz":
        times[axis] = median_ms(api, "transpose", field="u", to=axis, out=axis)
        api.run("verify", field=axis, pattern="random", seed=1)
    api.clear()
    return times["z"] / times["y"]


def reduction_over_copy(api):
    copy_ms = benchmark(api, gdims=CUBE)["copy_ms"]
    api.create_grid("g", gdims=CUBE)
    api.create_field("u", grid="g")
    api.run("fill", field="u", pattern="random")
    slowest = max(median_ms(api, "reduce", field="u", op=op) for op in ("sum", "max", "norm2"))
    api.clear()
    return slowest / copy_ms


def other_operations(services):
    heading("Other operations", "Measure", "Target", "Result")
    for pdims, halo_target in zip(ONE_AND_FOUR, (0.043, 0.95)):
        api, where = services[pdims[0] * pdims[1]], grid_name(pdims)
        ratios = [x_to_z_over_x_to_y(api, pdims, order) for order in ORDERS]
        row(
            f"X to Z over X to Y, 1024³ f64 on {where}",
            "≤ 1.05",
            pair(judged(ratio, most=1.05) for ratio in ratios),
        )
        halos = [
            benchmark(
                api,
                workload="halo",
                gdims=CUBE,
                pdims=pdims,
                halo=2,
                periodic=True,
                axis_contiguous=order,
                trials=50,
            )["cycle_ms"]
            for order in ORDERS
        ]
        row(
            f"Periodic halo of 2, 512³ f64 on {where}, ms",
            f"≤ {halo_target}",
            pair(judged(ms, most=halo_target, digits=3) for ms in halos),
        )
    row(
        "`reduce` of 1 GiB over its copy, on 1x1",
        "≤ 0.6",
        judged(reduction_over_copy(services[1]), most=0.6),
    )


def print_tables(machine, baselines):
    with serving(machine, 1) as one, serving(machine, 4) as four:
        cluster = four.service.cluster
        device, sharers = cluster["workers"][0]["device_name"], cluster["ranks_per_device"]
        print(f"\n{device}, {sharers} ranks to a GPU, {cluster['versions']}")
        services = {1: one, 4: four}
        against_cudecomp(one)
        other_operations(services)
        transposes(services, baselines)
