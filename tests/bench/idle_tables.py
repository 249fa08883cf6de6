"""What idle ranks cost, thread by thread, beside a process that only holds a CUDA context."""

import collections
import subprocess
import sys
import time
from pathlib import Path

from measuring import heading, row, serving

SECONDS = 10
BARE_CONTEXT = """
import ctypes
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
print(flush=True)
input()
"""


def ticks_by_thread(pid):
    """Hundredths of a second, by the threads' names."""
    ticks = collections.Counter()
    for thread in Path(f"/proc/{pid}/task").iterdir():
        name, _, rest = (thread / "stat").read_text().partition("(")[2].rpartition(") ")
        ticks[name.rstrip("0123456789abcdef") if name.startswith("cuda0") else name] += sum(
            map(int, rest.split()[11:13])
        )
    return ticks


def print_shares(processes):
    time.sleep(1)
    before = {name: ticks_by_thread(pid) for name, pid in processes.items()}
    time.sleep(SECONDS)
    for name, pid in processes.items():
        used = ticks_by_thread(pid) - before[name]
        threads = ", ".join(f"{thread} {ticks / SECONDS:.1f}" for thread, ticks in used.items())
        row(name, f"{used.total() / SECONDS:.1f}", threads)


def print_tables(machine, _baselines):
    heading(f"Idle {machine.device} ranks", "Process", "% of a core", "By thread")
    with serving(machine, 4) as api:
        api.run("benchmark", gdims=64, trials=1)
        ranks = {f"rank {rank}": pid for rank, pid in enumerate(api.service.pids)}
        if machine.device == "cpu":
            print_shares(ranks)
            return
        command = [sys.executable, "-c", BARE_CONTEXT]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bare:
            bare.stdout.readline()
            print_shares({**ranks, "a bare CUDA context": bare.pid})
            bare.communicate(b"\n")
