"""The stand-in for NCCL must not let calls pass that the real one would hang on or mix up."""

import subprocess
import sys

import pytest

# Both ranks in one process. The numbers are those of ncclInt64, ncclFloat64, ncclSum and ncclMax.
TWO_RANKS = """
from ctypes import *
import sys
class Id(Structure):
    _fields_ = [("text", c_char * 128)]
nccl, id, config, state = CDLL(sys.argv[1]), Id(), (c_char * 256)(), c_int()
comms, data = [c_void_p(), c_void_p()], [(c_int64 * 2)(1, 20), (c_int64 * 2)(300, 4000)]
nccl.ncclGetUniqueId(byref(id))
for rank, comm in enumerate(comms):
    nccl.ncclCommInitRankConfig(byref(comm), 2, id, rank, config)
def allreduce(rank, count=2, type=4, op=0):
    nccl.ncclAllReduce(data[rank], data[rank], c_size_t(count), type, op, comms[rank], None)
def send(rank):
    nccl.ncclSend(data[rank], c_size_t(2), 4, 1 - rank, comms[rank], None)
exec(sys.argv[2])
for comm in comms * 3 + comms[:1]:
    nccl.ncclCommGetAsyncError(comm, byref(state))
print("waiting" if state.value else [*data[0], *data[1]])
"""
MISMATCH = "two ranks differ"


@pytest.mark.parametrize(
    ("calls", "outcome"),
    [
        ("allreduce(0); allreduce(1)", "[301, 4020, 301, 4020]"),
        ("allreduce(0); allreduce(1, count=1)", MISMATCH),
        ("allreduce(0); allreduce(1, type=8)", MISMATCH),
        ("allreduce(0); allreduce(1, op=2)", MISMATCH),
        ("allreduce(0); send(1)", MISMATCH),
        ("allreduce(0)", "waiting"),
        ("send(0)", "waiting"),
    ],
)
def test_only_calls_that_match_finish(machine, tmp_path, calls, outcome):
    library = machine.build_dir / "stand-ins/nccl/libnccl.so.2"
    if not library.exists() or b"__asan_init" in library.read_bytes():
        pytest.skip("this build has no stand-in for NCCL that Python can load")
    command = [sys.executable, "-c", TWO_RANKS, library, calls]
    how = {"env": machine.environment(STAND_IN_NCCL_FOLDER=tmp_path), "cwd": tmp_path, "text": True}
    done = subprocess.run(command, capture_output=True, check=False, **how)
    assert outcome in done.stdout + done.stderr
    assert (done.returncode != 0) == (outcome == MISMATCH)
