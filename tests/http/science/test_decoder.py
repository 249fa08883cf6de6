"""What the helper program takes in memory and work, and files that change under it."""

import shutil
import sys

import h5py
import numpy as np
import pytest

from harness import model
from harness.arrays import assert_same_bits, random_bits
from harness.processes import bytes_read


@pytest.fixture
def wrapped(launch, machine, data, tmp_path):
    """Starts a service whose helper is a script, in which $real is the true one."""

    def start(script, *options, ranks=None, shell="sh"):
        shutil.copy(machine.build_dir / "pencild", tmp_path)
        script = script.replace("$real", str(machine.build_dir / "pencil-hdf5"))
        (tmp_path / "pencil-hdf5").write_text(f"#!/usr/bin/env -S {shell}\n{script}\n")
        (tmp_path / "pencil-hdf5").chmod(0o755)
        return launch(ranks, "--data-dir", data, *options, program=tmp_path / "pencild").client()

    return start


def write_parts(folder, count):
    """A virtual dataset with a file for each row, and its values."""
    u = np.arange(1.0, 4 * count + 1).reshape(count, 4)
    layout = h5py.VirtualLayout(u.shape, u.dtype)
    with h5py.File(folder / "0.h5", "w") as file:
        start = file.create_dataset("u", data=u[0]).id.get_offset()
    first = (folder / "0.h5").read_bytes()
    for i, row in enumerate(u):
        (folder / f"{i}.h5").write_bytes(first[:start] + row.tobytes() + first[start + 32 :])
        layout[i] = h5py.VirtualSource(f"{i}.h5", "u", (4,))
    with h5py.File(folder / "all.h5", "w") as file:
        file.create_virtual_dataset("u", layout)
    return u


MEASURED = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
_, _, usage = os.wait4(os.posix_spawn("$real", sys.argv, os.environ), 0)
print(usage.ru_maxrss, file=open(sys.argv[0] + ".peaks", "a"))
"""


def test_tiny_chunks_and_many_parts_keep_to_the_limits(wrapped, machine, data, tmp_path, rng):
    api = wrapped(MEASURED, "--memory-limit", "64M", shell=f"{sys.executable} -S")
    u = rng.random((32, 32, 64))
    with h5py.File(data / "tiny.h5", "w") as file:
        tiny = file.create_dataset("u", u.shape, u.dtype, chunks=(1, 1, 2))
        for z, plane in enumerate(u):
            tiny[z] = plane
        file.create_dataset("huge", (64 << 20,), "u1", chunks=(64 << 20,), compression=1, shuffle=1)
    api.run("load", field="u", path="tiny.h5")
    assert_same_bits(api.download("u"), u.T)
    parts = write_parts(data, 300)
    api.run("load", field="parts", path="all.h5")
    assert_same_bits(api.download("parts")[..., 0], parts.T)
    api.post("load", field="v", path="tiny.h5", dataset="huge", count=[9, 1, 1]).refused(
        422, "dataset", ["one chunk", "memory limit"]
    )
    if b"__asan_init" not in (machine.build_dir / "pencil-hdf5").read_bytes():
        peaks = map(int, (tmp_path / "pencil-hdf5.peaks").read_text().split())
        assert max(peaks) < 64 << 10


@pytest.mark.ranks(4)
def test_each_chunk_is_decoded_once(launch, data, rng, ranks):
    api = launch(ranks, "--data-dir", data, "--memory-limit", "4M").client()

    def read_for(**keys):
        before = sum(map(bytes_read, api.service.pids))
        api.run("load", field="u", path="u.h5", **keys)
        return sum(map(bytes_read, api.service.pids)) - before

    # The buffers have 256 KiB. All but the last chunks are larger, and those hold three lanes.
    u = random_bits(rng, (96, 80, 64), "f32x3")
    stored = u.T
    for chunks in [stored.shape, (1, 64, 80, 96), (3, 64, 40, 50), (2, 23, 80, 96), (3, 8, 80, 96)]:
        with h5py.File(data / "u.h5", "w") as file:
            file.create_dataset("u", data=stored, chunks=chunks, compression=0)
        length = (data / "u.h5").stat().st_size
        assert 0.9 * length < read_for(index_order="czyx") < 1.2 * length, chunks
        assert_same_bits(api.download("u"), u, chunks)
        api.clear()
        for keys, taken in [
            model.random_slice(rng, u.shape[:3]),
            ({"start": [1, 2, 3], "stride": [1, 1, 1]}, np.s_[1:, 2:, 3:]),
        ]:
            api.run("load", field="u", path="u.h5", index_order="czyx", **keys)
            assert_same_bits(api.download("u"), u[taken], (chunks, keys))
            api.clear()


# The first helper describes the dataset, and the second reads it.
BEFORE_READING = """
cd "$3"
if [ -e described ] && [ -e change ]; then sh change; rm change; fi
: >described
exec $real "$@"
"""


def test_a_file_that_changes_during_the_load_gives_no_mixture(wrapped, data, rng):
    api = wrapped(BEFORE_READING)
    old = rng.random((12, 4))
    api.upload("u", old.T)
    for path, change in [
        ("u.h5", "truncate -s -64 u.h5"),
        ("u.h5", "truncate -s -64 u.h5; truncate -s +64 u.h5"),
        ("all.h5", "cp 8.h5 7.h5"),
        ("all.h5", "cp 8.h5 new.h5; mv new.h5 7.h5"),
        ("all.h5", "rm 7.h5"),
    ]:
        write_parts(data, 12)
        with h5py.File(data / "u.h5", "w") as file:
            file.create_dataset("u", data=-old, chunks=(4, 4))
        (data / "described").unlink(missing_ok=True)
        (data / "change").write_text(change)
        api.post("load", field="u", path=path).refused(
            422, "path", ["7.h5" if "rm" in change else "changed"]
        )
        assert_same_bits(api.download("u")[..., 0], old.T)
