"""The CPU's table, on two ranks. Pairs of figures are default order / axis-contiguous."""

from measuring import (
    ORDERS,
    benchmark,
    grid_name,
    heading,
    judged,
    output_of,
    pair,
    row,
    serving,
    size_name,
)

GROUPS = [([384] * 3, 0.85), ([512] * 3, 0.85), ([383, 385, 387], 0.65)]
GRIDS = ([2, 1], [1, 2])


def over_fftw(machine, gdims, dtype, permutes, case):
    """FFTW-MPI's time over that of the YZ step on 1x2, which makes the same exchange."""
    if not (machine.build_dir / "fftw_transpose").exists():
        return "absent"
    arguments = [*gdims, int(dtype[1:]) // 8, int(permutes)]
    theirs = float(output_of(machine, "fftw_transpose", *arguments, ranks=2))
    return judged(
        theirs / case["steps"][1]["ms"]["median"], 4 if len(set(gdims)) == 1 else None, digits=1
    )


def print_tables(machine, baselines):
    with serving(machine, 2) as api:
        print(f"\n{api.service.cluster['workers'][0]['device_name']}")
        heading(
            "Copy fraction on the CPU",
            "Grid",
            "Type",
            "Target",
            *map(grid_name, GRIDS),
            "`mpi_p2p_pl` on 1x2 (0.45)",
            "Times FFTW-MPI (4)",
        )
        for gdims, target in GROUPS:
            for dtype in ("f64", "f32"):
                settings = {"gdims": gdims, "dtype": dtype, "warmup": 1, "trials": 7}
                cells, cases = [], []
                for pdims in GRIDS:
                    cases = [
                        benchmark(api, pdims=pdims, axis_contiguous=order, **settings)
                        for order in ORDERS
                    ]
                    cells.append(pair(judged(case["copy_fraction"], target) for case in cases))
                if baselines:
                    settings.update(pdims=[1, 2], backend="mpi_p2p_pl", trials=3)
                    staged = [benchmark(api, axis_contiguous=order, **settings) for order in ORDERS]
                    cells.append(pair(judged(case["copy_fraction"], 0.45) for case in staged))
                    cells.append(
                        pair(
                            over_fftw(machine, gdims, dtype, order, case)
                            for order, case in zip(ORDERS, cases)
                        )
                    )
                row(size_name(gdims), dtype, target, *cells)
