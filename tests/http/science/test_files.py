"""load and save: raw and .npy files, paths, and what all formats share."""

import os
import re
import resource
import shutil

import numpy as np
import pytest

from harness import REPOSITORY, model
from harness.arrays import (
    ORDERS,
    assert_same_bits,
    assert_same_bytes,
    index_pattern,
    npy_bytes,
    permuted,
    random_bits,
    raw_bytes,
)
from harness.processes import bytes_read
from harness.scenarios import snapshot


def raw_form(array, order, lanes, byte_order):
    if byte_order == "big":
        array = array.byteswap()
    if lanes == "planar":
        cells = array[..., None].view(array.real.dtype) if array.ndim == 3 else array
        return b"".join(raw_bytes(cells[..., i], order) for i in range(cells.shape[3]))
    if lanes == "padded" and array.shape[3:] == (3,):
        array = np.concatenate([array, np.zeros_like(array[..., :1])], axis=3)
    return raw_bytes(array, order)


def round_trip_raw(api, data, rng, largest):
    grid, dtype = model.random_grid(rng, api.ranks, largest), model.random_dtype(rng)
    layout = {"axis": model.pick(rng, "xyz"), "halo": model.random_widths(rng, 1)}
    api.create_grid("g", **grid)
    api.create_field(
        "u", grid="g", dtype=dtype, memory=model.pick(rng, ["device", "host"]), **layout
    )
    u = random_bits(rng, grid["gdims"], dtype)
    field = model.Field(grid, u, **layout)
    field.scramble(rng, dtype, api, "u")
    form = {
        "order": model.pick(rng, ORDERS),
        "lanes": model.pick(rng, ["packed", "padded", "planar"]),
        "byte_order": model.pick(rng, ["little", "big"]),
    }
    body, (offset, trailer) = raw_form(u, **form), rng.integers(0, 20, 2)
    (data / "in").write_bytes(rng.bytes(offset) + body + rng.bytes(trailer))
    result = api.run("load", field="u", path="in", offset=offset, trailer=trailer, **form)
    assert result["bytes"] == len(body)
    field.set_owned(u)
    field.assert_held_by(api, "u", (grid, dtype, form))
    keys, taken = model.random_slice(rng, grid["gdims"])
    api.run("save", field="u", path="out", overwrite=True, **keys, **form)
    expected = raw_form(u[taken].copy(), **form)
    assert_same_bytes((data / "out").read_bytes(), expected, (grid, dtype, form, keys))
    place = {"offset": offset, "trailer": trailer, "file_gdims": grid["gdims"], "dtype": dtype}
    api.run("load", field="box", path="in", **place, **keys, **form)
    assert_same_bits(api.download("box"), u[taken], (grid, dtype, form, keys))
    assert_same_bits(api.download("u", **keys), u[taken], (grid, dtype, keys))
    api.clear()


@pytest.mark.prefers_ranks(1, 3, 4)
def test_raw_files_in_every_form(files, data, rng):
    for _ in range(30):
        round_trip_raw(files, data, rng, (3, 12, 20))


@pytest.mark.ranks(4)
@pytest.mark.parametrize("mapping", ["on", "off"])
def test_files_much_longer_than_the_buffers(launch, data, rng, ranks, mapping):
    options = "--data-dir", data, "--memory-limit", "1M"
    with launch(ranks, *options, environment={"PENCIL_PEER_MAPPING": mapping}).client() as api:
        for shape in [(101, 67, 59), (17001, 5, 4), (9, 9001, 4), (5, 7, 11003)]:
            for order in (np.ascontiguousarray, np.asfortranarray):
                u = order(random_bits(rng, shape, "u16"))
                np.save(data / "u.npy", u)
                events = api.stream("load", field="u", path="u.npy")
                assert events[0] == {"event": "progress", "done": 0, "total": u.nbytes}
                assert events[-1]["job"]["progress"] == {"done": u.nbytes, "total": u.nbytes}
                assert_same_bits(api.download("u"), u)
                api.run("save", field="u", path="v.npy", fortran_order=np.isfortran(u))
                assert_same_bits(np.load(data / "v.npy"), u)
                api.clear()


@pytest.mark.parametrize("dtype", ["f32", "c128", "i16x3"])
def test_npy_files(files, data, rng, dtype):
    u = random_bits(rng, [7, 5, 6], dtype)
    stored = permuted(u, "zxy")
    np.save(data / "u.npy", np.asfortranarray(stored.byteswap().view(u.dtype.newbyteorder())))
    files.run("load", field="u", path="u.npy", index_order="zxy")
    assert_same_bits(files.download("u"), u)
    files.run("save", field="u", path="V.NPY")
    assert_same_bits(np.load(data / "V.NPY"), u)
    files.run("save", field="u", path="w", format="npy", index_order="zxy", byte_order="big")
    assert_same_bits(np.load(data / "w"), np.load(data / "u.npy"))


def test_a_cans_checkpoint_loads_and_keeps_its_time_when_saved(files, data, rng):
    u, stamp = rng.random((8, 6, 5)), np.array([12.5, 3000.0]).tobytes()
    (data / "fld_u.bin").write_bytes(raw_bytes(u) + stamp)
    (data / "fld_u.bin").chmod(0o640)
    files.create_grid("g", gdims=u.shape)
    files.post("load", field="u", path="fld_u.bin", grid="g").refused(422, "path", [1920, 1936])
    files.run("load", field="u", path="fld_u.bin", grid="g", trailer=16)
    assert_same_bits(files.download("u"), u)
    files.upload("u", -u)
    files.run("save", field="u", path="fld_u.bin", trailer=16)
    assert (data / "fld_u.bin").read_bytes() == raw_bytes(-u) + stamp
    assert (data / "fld_u.bin").stat().st_mode & 0o777 == 0o640
    files.run("save", field="u", path="new.bin", offset=4, trailer=16)
    assert (data / "new.bin").read_bytes() == bytes(4) + raw_bytes(-u) + bytes(16)


def test_the_second_field_of_an_xcompact3d_restart(files, data, rng):
    u, v, w = rng.random((3, 9, 7, 5))
    before, after = raw_bytes(u), raw_bytes(w) + raw_bytes(rng.random((8, 6, 4)))
    (data / "checkpoint").write_bytes(before + raw_bytes(v) + after)
    files.create_grid("g", gdims=v.shape, remainder="last")
    place = {"field": "v", "path": "checkpoint", "offset": len(before), "trailer": "any"}
    files.run("load", grid="g", **place)
    assert_same_bits(files.download("v"), v)
    files.upload("v", -v)
    files.run("save", **place)
    assert (data / "checkpoint").read_bytes() == before + raw_bytes(-v) + after


@pytest.mark.parametrize("place", [{"offset": 32}, {"trailer": 16}, {"offset": 4, "trailer": 4}])
def test_saving_into_a_file_never_cuts_off_its_end(files, data, place):
    files.upload("u", np.ones(4))
    (data / "restart").write_bytes(b"r" * 96)
    needed = 32 + sum(place.values())
    files.post("save", field="u", path="restart", **place).refused(422, "overwrite", [96, needed])
    assert (data / "restart").read_bytes() == b"r" * 96
    files.run("save", field="u", path="restart", offset=96)
    assert (data / "restart").read_bytes() == b"r" * 96 + np.ones(4).tobytes()


@pytest.mark.parametrize(
    "path", ["u.npz", "u.npy.gz", "u.zarr", "U.VTR", "u.txt", "u.cdf", "u.xmf"]
)
def test_bare_bytes_are_not_saved_under_another_formats_suffix(files, data, path):
    files.upload("u", np.ones(4))
    files.post("save", field="u", path=path).refused(422, "path", [".npy", "raw"])
    assert not (data / path).exists()
    files.run("save", field="u", path=path, format="raw")
    if path in ("u.npz", "u.npy.gz"):
        files.post("load", field="u", path=path).refused(422, "path")
    assert files.run("load", field="u", path=path, format="raw")["bytes"] == 32


@pytest.mark.parametrize("trailer", [0, "any"])
def test_a_npy_file_under_another_suffix_is_not_loaded_as_raw(files, data, trailer):
    files.upload("u", np.ones(4))
    (data / "u.bin").write_bytes(npy_bytes(np.zeros(4)))
    files.post("load", field="u", path="u.bin", trailer=trailer).refused(422, "format", ['"npy"'])
    files.run("load", field="u", path="u.bin", offset=128)
    assert not files.download("u").any()


@pytest.mark.parametrize(("dtype", "order"), [("f32", ">f4"), ("c128", "<f8")])
def test_trailer_values_have_the_fields_precision(files, data, rng, dtype, order):
    u, values = random_bits(rng, (3, 4, 5), dtype), [12.5, 3000]
    form = {"field": "u", "path": "u", "byte_order": "big" if ">" in order else "little"}
    files.upload("u", u)
    files.run("save", trailer_values=values, **form)
    assert (data / "u").read_bytes()[u.nbytes :] == np.array(values, order).tobytes()
    assert files.run("load", trailer="any", **form)["trailer_values"] == values
    files.post("save", trailer_values=[0] * 65, **form).refused(422, "trailer_values")
    files.run("save", **{**form, "path": "long"}, trailer=65 * 8)
    assert "trailer_values" not in files.run("load", **{**form, "path": "long"}, trailer="any")


def test_the_channels_checkpoint_is_saved_again_byte_for_byte(files, data):
    shutil.copytree(REPOSITORY / "tests/data/cans-channel", data, dirs_exist_ok=True)
    raw = files.run("load", field="raw", path="fld_u.bin", file_gdims=[24, 16, 20], trailer="any")
    assert raw["trailer_values"] == [25.886496068328146, 200]
    files.run("load", field="u", path="fld_u.h5")
    assert_same_bits(files.download("u"), files.download("raw"))
    files.run("save", field="u", path="again.bin", trailer_values=raw["trailer_values"])
    assert (data / "again.bin").read_bytes() == (data / "fld_u.bin").read_bytes()


def test_the_manuals_offset_in_an_xcompact3d_restart_with_walls(files, data, rng):
    """The pressure has a point less along each axis with walls, here y."""
    u, v, w, scalar = rng.random((4, 8, 9, 6))
    parts = [u, v, w, rng.random((8, 8, 6)), scalar]
    (data / "checkpoint").write_bytes(b"".join(map(raw_bytes, parts)))
    row = re.search(r"Xcompact3D restart.*`(8 \*.*?)`", (REPOSITORY / "docs/files.md").read_text())
    sizes = {"n": 3, "nx": 8, "ny": 9, "nz": 6, "px": 8, "py": 8, "pz": 6}
    place = {"offset": eval(row[1], sizes), "trailer": "any", "file_gdims": [8, 9, 6]}
    files.run("load", field="s", path="checkpoint", **place)
    assert_same_bits(files.download("s"), scalar)


def test_a_box_of_a_large_file_reads_little_more_than_the_box(files, data):
    whole = np.lib.format.open_memmap(data / "u.npy", "w+", np.float64, (512, 512, 512))
    whole[100:132, 200:232, 300:332] = 1
    before = sum(map(bytes_read, files.service.pids))
    files.run("load", field="u", path="u.npy", start=[100, 200, 300], count=32)
    assert sum(map(bytes_read, files.service.pids)) - before < 2 * 8 * 32**3
    assert files.download("u").sum() == 32**3


@pytest.mark.ranks(4)
@pytest.mark.parametrize("mapping", ["on", "off"])
def test_a_field_that_fills_the_memory_can_be_saved(launch, data, ranks, mapping):
    options = "--data-dir", data, "--memory-limit", "4M"
    api = launch(ranks, *options, environment={"PENCIL_PEER_MAPPING": mapping}).client()
    api.create_grid("g", gdims=128)
    api.create_field("u", grid="g")
    api.run("fill", field="u", pattern="index")
    assert api.memory_used() == [4 << 20] * ranks
    api.run("save", field="u", path="u.npy")
    assert_same_bits(np.load(data / "u.npy"), index_pattern([128] * 3))
    assert [worker["memory_pooled"] for worker in api.get("/v1/cluster")["workers"]] == [0] * ranks


def test_files_that_the_release_saved_open_whole_and_are_saved_alike(files, data):
    """It saved fields that it had filled with the pattern `index`."""
    shutil.copytree(REPOSITORY / "tests/data/saved-1", data, dirs_exist_ok=True)
    raw = {"order": "zxy", "lanes": "planar", "byte_order": "big", "offset": 4, "trailer": 8}
    for path, dtype, form, size in [
        ("index.npy", "f64", {}, {}),
        ("vectors.npy", "f32x3", {"fortran_order": True, "index_order": "yzx"}, {}),
        ("index.raw", "i16x2", raw, {"file_gdims": [5, 4, 3], "dtype": "i16x2"}),
    ]:
        files.run("load", field=dtype, path=path, **form, **size)
        assert_same_bits(files.download(dtype), index_pattern([5, 4, 3], dtype))
        files.run("save", field=dtype, path=f"new-{path}", **form)
        assert (data / f"new-{path}").read_bytes() == (data / path).read_bytes()


def test_refusals_change_nothing(files, data):
    files.upload("u", np.ones((4, 4, 4)))
    np.save(data / "other.npy", np.ones((4, 4, 5)))
    whole = (data / "other.npy").read_bytes()
    for name, content in {
        "cut": whole[:-8],
        "head": whole[:40],
        "text": b"1,2",
        "nil": b"",
    }.items():
        (data / f"{name}.npy").write_bytes(content)
    (data / "raw").write_bytes(bytes(512))
    (data / "folder").mkdir()
    (data / "loop").symlink_to("loop")
    os.mkfifo(data / "pipe")
    before, names = snapshot(files), sorted(data.iterdir())
    for request, status, param in [
        ({"path": "absent"}, 404, "path"),
        ({"path": "other.npy"}, 422, "shape"),
        ({"path": "cut.npy", "field": "new"}, 422, "path"),
        ({"path": "other.npy", "field": "new", "dtype": "f32"}, 422, "dtype"),
        ({"path": "other.npy", "offset": 8}, 422, "offset"),
        *(({"path": f"{name}.npy"}, 400, None) for name in ("head", "text", "nil")),
        ({"path": "raw", "field": "new"}, 404, "field"),
        ({"path": "raw", "field": "new", "grid": "absent"}, 404, "grid"),
        ({"path": "raw", "offset": 8, "trailer": "any"}, 422, "path"),
        ({"path": "raw", "offset": 2**61 - 1, "trailer": 2**61 - 1}, 422, "path"),
        ({"path": "raw", "trailer": "some"}, 422, "trailer"),
    ]:
        files.post("load", **{"field": "u", **request}).refused(status, param)
    for operation in ("load", "save"):
        for path in ["", 7, ".", "folder", "raw/", "pipe", "loop", "n" * 300, "n/" * 600 + "n"]:
            files.post(operation, field="u", path=path).refused(422, "path")
        for path in ["absent/u.npy", "raw/u.npy"]:
            files.post(operation, field="u", path=path).refused(404, "path")
    problem = files.post("save", field="u", path="raw", offset=2**60).refused(507)
    assert (problem["code"], problem["bytes_needed"]) == ("disk_full", 2**60 + 512)
    assert (snapshot(files), sorted(data.iterdir())) == (before, names)
    assert (data / "raw").read_bytes() == bytes(512)


def test_no_path_leads_out(files, data):
    files.upload("u", np.ones(4))
    outside = data.parent / "data-beside"
    outside.mkdir()
    np.save(outside / "u.npy", np.zeros(4))
    (data / "sub").mkdir()
    links = {"far": outside, "up": "..", "file.npy": outside / "u.npy", "sub/back": "../../"}
    for name, target in {**links, "dangling.npy": outside / "new.npy"}.items():
        (data / name).symlink_to(target)
    paths = ["../data-beside/u.npy", "../absent/u.npy", "sub/../../u.npy", str(outside / "u.npy")]
    paths += ["far/u.npy", "up/u.npy", "file.npy", "sub/back/u.npy", "dangling.npy", ".."]
    for path in paths:
        for operation in ("load", "save"):
            files.post(operation, field="u", path=path).refused(403, "path")
        files.request("GET", f"/v1/files/{path}").refused(403, "path")
    assert sorted(data.parent.iterdir()) == [data, outside]
    assert list(outside.iterdir()) == [outside / "u.npy"]
    assert not np.load(outside / "u.npy").any()


def test_links_that_stay_inside_are_followed(files, data):
    (data / "run 1/é").mkdir(parents=True)
    (data / "latest").symlink_to(data / "run 1")
    (data / "run 1/now.npy").symlink_to("é/../é/u.npy")
    files.upload("u", np.arange(6.0))
    files.run("save", field="u", path="./latest//now.npy")
    assert (data / "run 1/now.npy").is_symlink()
    assert np.load(data / "run 1/é/u.npy").ravel().tolist() == list(range(6))
    files.run("load", field="v", path="latest/now.npy")
    assert_same_bits(files.download("v"), files.download("u"))


def test_saving_through_a_link_names_the_file_that_was_replaced(files, data):
    (data / "archive").mkdir()
    (data / "fld.bin").symlink_to("archive/fld_0200.bin")
    files.upload("u", np.ones(4))
    assert "warning" not in files.post("save", field="u", path="fld.bin").json
    assert "archive/fld_0200.bin" in files.post("save", field="u", path="fld.bin").json["warning"]
    assert "warning" not in files.post("save", field="u", path="archive/fld_0200.bin").json


def test_an_absolute_path_inside_works(files, data):
    (data.parent / "alias").symlink_to(data)
    files.upload("u", np.arange(4.0))
    files.run("save", field="u", path=str(data.parent / "alias/u.npy"))
    files.run("load", field="v", path=str(data / "u.npy"))
    assert files.download("v").ravel().tolist() == [0, 1, 2, 3]
    files.post("load", field="v", path=f"{data}/../alias2/u.npy").refused(403, "path")


def test_without_a_data_dir_both_are_refused(api):
    api.upload("u", np.ones(4))
    assert not api.get("/v1/cluster")["has_data_dir"]
    for operation in ("load", "save"):
        api.post(operation, field="u", path="u.npy").refused(403, "path", ["--data-dir"])
    api.request("GET", "/v1/files").refused(403, "path", ["--data-dir"])


@pytest.mark.ranks(2)
@pytest.mark.parametrize("name", ["u", "u.h5"])
def test_one_rank_that_cannot_write_leaves_the_old_file(launch, data, ranks, name):
    service = launch(ranks, "--data-dir", data)
    (data / name).write_bytes(b"old")
    with service.client() as api:
        api.upload("u", np.ones((32, 32, 32)))
        resource.prlimit(service.pids[1], resource.RLIMIT_FSIZE, (65536, resource.RLIM_INFINITY))
        reply = api.post("save", field="u", path=name, xdmf=True, overwrite=True)
        assert reply.refused(507)["rank"] == 1
    assert [(file.name, file.read_bytes()) for file in data.iterdir()] == [(name, b"old")]
