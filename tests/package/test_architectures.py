"""From compute_100 on nvcc has another optimizer, which crashes on some code in only some runs."""

import json
import os
import shlex
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from commands import run

ROUNDS = 8
# So that a read of freed memory does not go unnoticed.
POISONED = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"}


def compile_to_ptx(entry):
    nvcc, *words = shlex.split(entry["command"])
    options = [word for word in words if word.startswith(("-D", "-I", "-O", "-std"))]
    with tempfile.NamedTemporaryFile() as ptx:
        run(
            nvcc, *options, "-arch=compute_100", "-ptx", entry["file"], "-o", ptx.name, env=POISONED
        )
        return Path(ptx.name).read_text()


@pytest.mark.extra
def test_the_kernels_compile_for_compute_100_every_time(machine):
    entries = json.loads((machine.build_dir / "compile_commands.json").read_text())
    kernels = [entry for entry in entries if "pencil_kernels.dir/cuda" in entry["command"]]
    kernels = [entry for entry in kernels if entry["file"].endswith(".cu")]
    if not kernels:
        pytest.skip("built without CUDA")
    if "compute_100" not in run(shlex.split(kernels[0]["command"])[0], "--list-gpu-arch"):
        pytest.skip("this nvcc does not know compute_100")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for ptx in pool.map(compile_to_ptx, kernels * ROUNDS):
            assert ".target sm_100" in ptx
