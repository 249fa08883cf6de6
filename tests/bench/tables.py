"""Drives real services through the benchmarks behind docs/performance.md, and prints Markdown.

Data is random and every case is verified. A figure that misses its target is in bold.
"""

import argparse
import contextlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import analysis_tables
import call_tables
import cpu_tables
import expression_tables
import file_tables
import gpu_tables
import idle_tables
import link_tables
import narrow_tables
import operation_tables
import overlap_tables
import pass_tables
import pipelining_tables
import python_tables
import reduce_tables
import science_tables
import service_tables
import wall_tables
from harness.service import Machine
from measuring import side_by_side

TABLES = {
    "gpu": (gpu_tables, "cuda"),
    "gpu-calls": (call_tables, "cuda"),
    "gpu-link": (link_tables, "cuda"),
    "gpu-pipelining": (pipelining_tables, "cuda"),
    "gpu-reduce": (reduce_tables, "cuda"),
    "gpu-service": (service_tables, "cuda"),
    "gpu-science": (science_tables, "cuda"),
    "gpu-expressions": (expression_tables, "cuda"),
    "gpu-analysis": (analysis_tables, "cuda"),
    "gpu-passes": (pass_tables, "cuda"),
    "gpu-walls": (wall_tables, "cuda"),
    "gpu-operations": (operation_tables, "cuda"),
    "cpu-operations": (operation_tables, "cpu"),
    "gpu-idle": (idle_tables, "cuda"),
    "cpu-idle": (idle_tables, "cpu"),
    "cpu": (cpu_tables, "cpu"),
    "cpu-narrow": (narrow_tables, "cpu"),
    "cpu-overlap": (overlap_tables, "cpu"),
    "cpu-service": (service_tables, "cpu"),
    "cpu-python": (python_tables, "cpu"),
    "cpu-expressions": (expression_tables, "cpu"),
    "cpu-analysis": (analysis_tables, "cpu"),
    "cpu-files": (file_tables, "cpu"),
    "cpu-science": (science_tables, "cpu"),
    "cpu-walls": (wall_tables, "cpu"),
}


def main():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument(
        "tables",
        nargs="*",
        metavar="TABLE",
        help=f"of {', '.join(TABLES)}; by default all that this machine can run",
    )
    parser.add_argument(
        "--build-dir", type=Path, required=True, help="use this build instead of making one"
    )
    parser.add_argument(
        "--no-baselines",
        action="store_true",
        help="leave out the other libraries and the staged backends",
    )
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}; choose from {', '.join(TABLES)}")
    has_gpu = any(Path("/dev").glob("nvidia[0-9]*"))
    # The tests make idle ranks yield, which would slow down the staged backends and FFTW.
    os.environ.setdefault(
        "OMPI_MCA_mpi_yield_when_idle", "0" if os.cpu_count() >= 4 or not has_gpu else "1"
    )
    for name in options.tables or [name for name in TABLES if has_gpu or name.startswith("cpu")]:
        module, device = TABLES[name]
        machine = Machine(options.build_dir.resolve(), device, [], 600)
        # MPS does not quit before its clients end, and a process that uses PyTorch is one of them.
        with (
            side_by_side() if device == "cuda" else contextlib.nullcontext(),
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child,
        ):
            child.submit(module.print_tables, machine, not options.no_baselines).result()


if __name__ == "__main__":
    main()
