"""HDF5 and NetCDF-4 files, against h5py and netCDF4."""

import contextlib
import fcntl
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from harness import model
from harness.arrays import ORDERS, assert_same_bits, random_bits
from harness.processes import bytes_read
from harness.scenarios import snapshot


def indexed(array, letters):
    """A field's array as a dataset with that index_order has it."""
    return array.transpose(*map("xyzc".index, letters))


def in_byte_order(array, order):
    return array.byteswap().view(array.dtype.newbyteorder()) if order == "big" else array


def random_letters(rng, array):
    letters = list(model.pick(rng, ORDERS))
    if array.ndim == 4:
        letters.insert(rng.integers(0, 4), "c")
    return "".join(letters)


def write(path, libver=None, **datasets):
    with h5py.File(path, "w", libver=libver) as file:
        file.update(datasets)


def random_storage(rng, shape):
    if rng.random() < 0.3:
        return {}
    filters = model.pick(rng, [{}, {"compression": "gzip"}, {"compression": 1, "shuffle": True}])
    return {"chunks": tuple(rng.integers(1, np.array(shape) + 1).tolist()), **filters}


@pytest.mark.prefers_ranks(1, 4)
def test_any_dataset_loads_and_is_saved_again(files, data, rng):
    for _ in range(25):
        grid, dtype = model.random_grid(rng, files.ranks, (3, 12, 20)), model.random_dtype(rng)
        u = random_bits(rng, grid["gdims"], dtype)
        letters, byte_order = random_letters(rng, u), model.pick(rng, ["little", "big"])
        stored = in_byte_order(indexed(u, letters), byte_order)
        storage = random_storage(rng, stored.shape)
        with h5py.File(data / "in.h5", "w", userblock_size=model.pick(rng, [0, 1024])) as file:
            file.create_dataset("fields/u", data=stored, **storage)
        keys, taken = model.random_slice(rng, grid["gdims"])
        context = grid, dtype, letters, byte_order, storage, keys

        files.create_grid("g", **grid)
        files.create_field("u", grid="g", dtype=dtype, axis=model.pick(rng, "xyz"), halo=1)
        files.run("load", field="u", path="in.h5", index_order=letters)
        assert_same_bits(files.download("u"), u, context)
        files.run("load", field="box", path="in.h5", index_order=letters, **keys)
        assert_same_bits(files.download("box"), u[taken], context)
        files.run(
            "save", field="u", path="out.h5", index_order=letters, byte_order=byte_order, **keys
        )
        with h5py.File(data / "out.h5") as file:
            saved = file["u"][()]
        assert_same_bits(saved, in_byte_order(indexed(u[taken], letters), byte_order), context)
        files.clear()


@pytest.mark.ranks(4)
@pytest.mark.parametrize("chunks", [(7, 11, 13), (1, 67, 101), (59, 67, 101), (59, 2, 3)])
def test_a_compressed_dataset_much_longer_than_the_buffers(launch, data, rng, ranks, chunks):
    u = random_bits(rng, (101, 67, 59), "u16")
    with h5py.File(data / "u.h5", "w") as file:
        file.create_dataset("u", data=u.T, chunks=chunks, compression=1)
    api = launch(ranks, "--data-dir", data, "--memory-limit", "1M").client()
    api.run("load", field="u", path="u.h5")
    assert_same_bits(api.download("u"), u)
    api.run("load", field="box", path="u.h5", start=[5, 3, 9], stride=[1, 2, 3])
    assert_same_bits(api.download("box"), u[5:, 3::2, 9::3])


def test_other_shapes_and_types(files, data, rng):
    cube = rng.random((4, 5, 6))
    named = np.zeros(cube.shape, [("real", "f8"), ("imag", "f8")])
    named["real"], named["imag"] = cube, -cube
    cases = {
        "line": (cube[0, 0], cube[:1, :1].T),
        "plane": (cube[0], cube[:1].T),
        "snapshot": (cube[None], cube.T),
        "lanes_first": (np.stack([cube] * 3), None),
        "mask": (cube > 0.5, (cube > 0.5).astype("u1").T),
        "named": (named, (cube - 1j * cube).T),
    }
    write(data / "u.h5", **{name: stored for name, (stored, _) in cases.items()})
    with h5py.File(data / "u.h5", "a") as file:
        file.create_dataset("unwritten", (2, 3, 4), "i4", fillvalue=7)
        vectors = rng.random((2, 3, 4, 3)).astype("f4")
        file.create_dataset("vectors", (2, 3, 4), "3f4", chunks=True)[...] = vectors
    cases["unwritten"] = None, np.full((4, 3, 2), 7, "i4")
    cases["vectors"] = None, vectors.transpose(2, 1, 0, 3)
    for name, (_, expected) in cases.items():
        reply = files.post("load", field=name, path="u.h5", dataset=f"/{name}")
        if expected is None:
            reply.refused(422, "shape", ["czyx"])
        else:
            assert_same_bits(files.download(name), expected, (name, reply))


def test_the_dataset_is_the_only_3d_one_or_must_be_named(files, data):
    write(data / "one.h5", **{"a/u": np.ones((2, 3, 4)), "time": 1.5, "z": np.ones(2)})
    assert files.run("load", field="u", path="one.h5")["bytes"] == 192
    write(data / "two.h5", u=np.ones((2, 3, 4)), v=np.ones((2, 3, 4)), text="abc", time=1.5)
    load = {"field": "u", "path": "two.h5"}
    files.post("load", **load).refused(422, "dataset", ['"u"', '"v"'])
    for name in ("w", "u/v", "a/b/c"):
        files.post("load", dataset=name, **load).refused(422, "dataset", [name])
    files.post("load", dataset="text", **load).refused(422, "dataset", ["text"])
    files.post("load", dataset="time", **load).refused(422, "dataset", ["0 dimensions"])
    files.post("load", field="u", path="one.h5", dataset="a").refused(422, "dataset", ["a/u"])


def netcdf4():
    return pytest.importorskip("netCDF4")


def test_netcdfs_attributes_count_in_any_file_and_its_default_fill_does_not(files, data):
    default = np.array([1, 9.969209968386869e36])
    with h5py.File(data / "u.h5", "w") as file:
        file["plain"] = default
        file.create_dataset("half", data=np.array([1, 3], ">f2")).attrs["_FillValue"] = 3
        file.create_dataset("garbled", data=default).attrs["scale_factor"] = "two"
    load = {"path": "u.h5", "dataset": "garbled"}
    files.post("load", field="u", **load).refused(422, "dataset", ["scale_factor", "decode"])
    for keys, expected in [
        ({"decode": False}, default),
        ({"dataset": "plain"}, default),
        ({"dataset": "half"}, np.array([1, np.nan], "f4")),
    ]:
        files.run("load", field="u", **{**load, **keys})
        assert_same_bits(files.download("u").ravel(), expected)
        files.clear()


def test_several_fields_and_extras_are_read_by_both(files, data, rng):
    u, p = rng.random((5, 4, 3)), rng.random((4, 4, 2)).astype("f4")
    files.upload("u", u)
    files.upload("p", p)
    extras = {"meta/time": 25.9, "meta/istep": 200, "grid/z": [0.5, 1, "inf"], "Größe": []}
    files.run("save", fields={"fields/u": "u", "p": "p"}, extras=extras, path="all.hdf5")
    for opened in (h5py.File, netcdf4().Dataset):
        with opened(data / "all.hdf5") as file:
            assert_same_bits(np.asarray(file["fields/u"][:]), u.T)
            assert_same_bits(np.asarray(file["p"][:]), p.T)
            assert file["grid/z"][:].tolist() == [0.5, 1, np.inf]
            assert (file["meta/time"].shape, file["meta/time"][()]) == ((), 25.9)
            assert (file["meta/istep"].dtype, file["meta/istep"][()]) == (np.int64, 200)
            assert file["Größe"].shape == (0,)


def test_a_file_with_other_datasets_is_replaced_only_on_request(files, data):
    files.upload("u", np.ones(4))
    write(data / "all.h5", u=np.zeros(2), **{"meta/time": 1.0})
    (data / "cut.h5").write_bytes((data / "all.h5").read_bytes()[:200])
    before = {path.name: path.read_bytes() for path in data.iterdir()}
    for request, param in [
        ({}, "overwrite"),
        ({"path": "cut.h5"}, "overwrite"),
        ({"extras": {"u": 1}, "overwrite": True}, "dataset"),
        ({"extras": {"u/v": 1}, "overwrite": True}, "dataset"),
        ({"extras": {"meta/time": "noon"}}, "extras"),
        ({"extras": {"": 1}}, "extras"),
        ({"extras": {"t": 1}, "path": "u.npy"}, "extras"),
        ({"fields": ["u"]}, "fields"),
        ({"field": None, "fields": ["u", "u"], "path": "u.bin"}, "fields"),
        ({"trailer_values": 1}, "trailer_values"),
    ]:
        files.post("save", **{"field": "u", "path": "all.h5", **request}).refused(422, param)
    assert {path.name: path.read_bytes() for path in data.iterdir()} == before
    files.run("save", field="u", path="all.h5", extras={"/meta//time": 2})
    files.run("save", field="u", path="all.h5", dataset="v", overwrite=True)
    with h5py.File(data / "all.h5") as file:
        assert list(file) == ["v"]


def write_indirect(path, source):
    """Three datasets whose values lie in the dataset u of another file."""
    layout = h5py.VirtualLayout((2, 3, 4), "f8")
    layout[:] = h5py.VirtualSource(source, "u", (2, 3, 4))
    with h5py.File(path, "w") as file:
        file["linked"] = h5py.ExternalLink(source, "u")
        file["soft"] = h5py.SoftLink("/linked")
        file.create_virtual_dataset("virtual", layout)
    return "linked", "soft", "virtual"


def test_links_and_virtual_datasets_are_followed_inside(files, data, rng):
    (data / "run/parts").mkdir(parents=True)
    u = rng.random((2, 3, 4))
    write(data / "run/parts/u.h5", u=u)
    for source in ("parts/u.h5", "../run/parts/u.h5", str(data / "run/parts/u.h5")):
        for name in write_indirect(data / "run/all.h5", source):
            files.run("load", field=name, path="run/all.h5", dataset=name)
            assert_same_bits(files.download(name), u.T)
        files.clear()
    for name in write_indirect(data / "run/all.h5", "parts/absent.h5"):
        files.post("load", field="u", path="run/all.h5", dataset=name).refused(
            422, "path", ["absent.h5"]
        )


def test_nothing_leads_out(files, data):
    outside = data.parent / "secret.h5"
    write(outside, u=np.full((2, 3, 4), 42.0))
    (data.parent / "secret.bin").write_bytes(np.full(24, 42.0).tobytes())
    (data / "door.h5").symlink_to(outside)
    for source in (str(outside), "../secret.h5", "door.h5"):
        for name in write_indirect(data / "all.h5", source):
            files.post("load", field="u", path="all.h5", dataset=name).refused(403, "path")
        assert all("unreadable" in array for array in files.get("/v1/files/all.h5")["arrays"])
    with h5py.File(data / "external.h5", "w") as file:
        storage = [(str(data.parent / "secret.bin"), 0, 192)]
        file.create_dataset("u", (2, 3, 4), "f8", external=storage)
    for name in write_indirect(data / "all.h5", "external.h5"):
        files.post("load", field="u", path="all.h5", dataset=name).refused(422, None, ["external"])
    assert files.get("/v1/fields")["fields"] == []


def test_a_missing_filter_is_named(files, data):
    with h5py.File(data / "u.h5", "w") as file:
        unknown = {"compression": 305, "allow_unknown_filter": True}
        file.create_dataset("u", (2, 3, 4), "f8", **unknown).id.write_direct_chunk((0, 0, 0), b"?")
    problem = files.post("load", field="u", path="u.h5").refused(
        422, "dataset", ["u.h5", "filter 305"]
    )
    assert problem["code"] == "unreadable_file"


@pytest.mark.prefers_ranks(2)
def test_a_damaged_file_is_refused_and_the_service_goes_on(files, data, rng):
    u = rng.random((4, 5, 6))
    with h5py.File(data / "whole.h5", "w") as file:
        chunk = file.create_dataset("u", data=u, chunks=(2, 5, 6), compression=1).id.get_chunk_info(
            1
        )
    whole = (data / "whole.h5").read_bytes()
    files.upload("u", -u.T)
    before, middle = snapshot(files), chunk.byte_offset + chunk.size // 2
    for damaged in (
        b"",
        b"text",
        whole[:20],
        whole[:-9],
        whole[:middle] + b"oops" + whole[middle + 4 :],
    ):
        (data / "u.h5").write_bytes(damaged)
        files.post("load", field="u", path="u.h5").refused(422, "path", ["u.h5"])
    assert snapshot(files) == before
    in_use = np.flatnonzero(np.frombuffer(whole[:1500], np.uint8))
    for _ in range(30):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.choice(in_use, 3)] = rng.integers(0, 256, 3)
        damaged.tofile(data / "u.h5")
        assert files.post("load", field="u", path="u.h5").status in (200, 422)
        assert files.request("GET", "/v1/files/u.h5").status in (200, 422)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -SEGV $$", "crashed"),
        ("kill -PROF $$", "come to an end"),
        ("kill -KILL $$", "pencil-hdf5 was killed"),
        ("exit 127", "cannot load libhdf5"),
        (None, "libhdf5-dev"),
    ],
)
def test_whatever_befalls_the_decoder_is_a_refusal(launch, machine, data, tmp_path, script, cause):
    shutil.copy(machine.build_dir / "pencild", tmp_path)
    if script:
        (tmp_path / "pencil-hdf5").write_text(f"#!/usr/bin/env -S --default-signal sh\n{script}\n")
        (tmp_path / "pencil-hdf5").chmod(0o755)
    write(data / "u.h5", u=np.ones(4))
    api = launch(None, "--data-dir", data, program=tmp_path / "pencild").client()
    api.post("load", field="u", path="u.h5").refused(422, None, [cause])
    assert api.service.cluster["hdf5"]["available"] == bool(script)


SOLVER = """
import h5py, numpy, sys
with h5py.File(sys.argv[1], "w", libver=sys.argv[2]) as file:
    file.create_dataset("u", data=numpy.arange(6.0), chunks=(2,))
    file.flush()
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_file_that_a_solver_has_open_and_locked(files, data, libver):
    command = [sys.executable, "-c", SOLVER, data / "u.h5", libver]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as solver:
        solver.stdout.readline()
        with (data / "u.h5").open() as file, contextlib.suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            pytest.skip("this h5py takes no locks")
        reply = files.post("load", field="u", path="u.h5")
        solver.communicate(b"\n")
    assert reply.status == 200, reply
    assert files.download("u").ravel().tolist() == list(range(6))


def test_a_box_of_a_compressed_dataset_reads_only_its_chunks(files, data, rng):
    with h5py.File(data / "u.h5", "w") as file:
        u = rng.integers(0, 256, (128, 256, 256), "u1")
        for name, values in (("u", u), ("zeros", 0 * u)):
            file.create_dataset(name, data=values, chunks=(32, 32, 32), compression=1)

    def read_for(name):
        before = sum(map(bytes_read, files.service.pids))
        files.run("load", field=name, dataset=name, path="u.h5", start=64, count=64)
        return sum(map(bytes_read, files.service.pids)) - before

    # Zeros compress to almost nothing, which leaves what it takes to start libhdf5.
    assert 0.5 * 64**3 < read_for("u") - read_for("zeros") < 1.5 * 64**3
    assert_same_bits(files.download("u"), u.T[64:128, 64:128, 64:128])
