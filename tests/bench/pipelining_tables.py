"""What pipelining costs, on four GPU ranks: f64 on 2x2, axis-contiguous."""

from harness.service import Machine
from measuring import benchmark, heading, judged, row, serving

SETTINGS = {"pdims": [2, 2], "axis_contiguous": True, "warmup": 1, "trials": 5}


def print_tables(machine: Machine, _baselines: bool) -> None:
    heading("Pipelining", "Measure", "Target", "Result")
    with serving(machine, 4) as api:
        cluster = api.service.cluster
        available = {entry["name"] for entry in cluster["transpose_backends"] if entry["available"]}
        if "nvshmem" in available:
            plain, pipelined = (
                benchmark(api, gdims=512, backend=name, **SETTINGS)["cycle_ms"]
                for name in ("nvshmem", "nvshmem_pl")
            )
            ratio = judged(pipelined / plain, most=1.2)
            row("`nvshmem_pl` over `nvshmem`, 512³, time", "≤ 1.2", ratio)
        if not cluster["cuda_aware_mpi"]:
            print("\nThe MPI rows need a CUDA-aware MPI.")
            return
        for name in ("mpi_p2p", "mpi_p2p_pl"):
            fraction = benchmark(api, gdims=1024, backend=name, **SETTINGS)["copy_fraction"]
            row(f"`{name}`, 1024³, copy fraction", "≥ 0.42", judged(fraction, 0.42))
