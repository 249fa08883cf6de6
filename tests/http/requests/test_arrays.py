"""Uploads and downloads, with every option, as NumPy and curl make and read them."""

import io

import numpy as np
import pytest

from harness import model
from harness.arrays import (
    DTYPES,
    ORDERS,
    assert_same_bits,
    assert_same_bytes,
    npy_bytes,
    permuted,
    random_bits,
    raw_bytes,
)
from harness.scenarios import snapshot

GDIMS = [7, 5, 6]


def uploaded(api, rng, dtype="f64"):
    """Makes the field u, in a layout that resembles no file's. Gives its contents."""
    api.create_grid("g", gdims=GDIMS, mem_order="yzx")
    api.create_field("u", grid="g", dtype=dtype, axis="y", halo=[1, 0, 2], padding=[0, 1, 0])
    array = random_bits(rng, GDIMS, dtype)
    assert api.upload("u", array).status == 200
    return array


def test_an_upload_creates_the_field_and_its_grid_in_every_type(api, rng):
    for dtype in DTYPES:
        array = random_bits(rng, [5, 4, 3], dtype)
        assert api.upload(dtype, array).status == 201
        model.assert_has(api.get(f"/v1/fields/{dtype}"), {"dtype": dtype, "grid": dtype})
        assert_same_bits(api.download(dtype), array, dtype)


def test_an_upload_creates_the_field_on_a_given_grid(api, rng):
    grid, array = api.create_grid("g", gdims=GDIMS, mem_order="zxy"), random_bits(rng, GDIMS)
    assert api.upload("u", array, grid="g").status == 201
    assert api.get("/v1/grids") == {"grids": [grid]}
    model.Field(grid, array).assert_held_by(api, "u")


def test_with_curl(api, rng, tmp_path):
    array = random_bits(rng, [64, 65, 66], "f32")
    np.save(tmp_path / "u.npy", array)
    assert api.curl("PUT", "/v1/fields/u/data", "-T", tmp_path / "u.npy").status == 201
    reply = api.curl("POST", "/v1/transpose", "-d", '{"field": "u", "to": "z"}')
    assert reply.json["result"]["to"] == "z"
    assert_same_bits(np.load(io.BytesIO(api.curl("GET", "/v1/fields/u/data").body)), array)


def test_from_a_pipe_whose_length_is_not_known(api, rng):
    array = uploaded(api, rng)[::-1]
    for cut, status in ((npy_bytes(array), 200), (npy_bytes(-array)[:-8], 422)):
        assert api.curl("PUT", "/v1/fields/u/data", "-T", "-", stdin=cut).status == status
        assert_same_bits(api.download("u"), array)


def test_curl_is_refused_before_it_sends_a_body_of_the_wrong_length(api, rng, tmp_path):
    uploaded(api, rng)
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(1 << 40)
    reply = api.curl("PUT", "/v1/fields/u/data?format=raw", "-T", tmp_path / "sparse")
    reply.refused(422, mentions=[1 << 40, 7 * 5 * 6 * 8])


@pytest.mark.parametrize("dtype", ["u8", "f16", "i32x3", "f64", "c64", "c128"])
def test_every_way_to_store_an_npy(api, rng, dtype):
    uploaded(api, rng, dtype)
    for version in ((1, 0), (2, 0), (3, 0)):
        for byte_order, layout in ("<C", "<F", ">C", ">F"):
            array = random_bits(rng, GDIMS, dtype)
            stored = array if byte_order == "<" else array.byteswap()
            stored = stored.view(array.dtype.newbyteorder(byte_order)).copy(layout)
            api.upload("u", npy_bytes(stored, version))
            assert_same_bits(api.download("u"), array, (version, byte_order, layout))


@pytest.mark.parametrize("shape", [(9,), (9, 4)], ids=str)
@pytest.mark.parametrize("layout", "CF")
def test_fewer_dimensions(api, rng, shape, layout):
    array = random_bits(rng, shape).copy(layout)
    api.upload("u", array)
    assert_same_bits(api.download("u"), array.reshape((*shape, 1, 1)[:3]))


@pytest.mark.parametrize("dtype", ["f64", "i16x3"])
@pytest.mark.parametrize("fortran_order", [False, True])
def test_index_order(api, rng, dtype, fortran_order):
    array = uploaded(api, rng, dtype)
    for order in ORDERS:
        download = api.download("u", index_order=order, fortran_order=fortran_order)
        assert download.flags.f_contiguous == fortran_order
        assert_same_bits(download, permuted(array, order), order)
        api.upload(order, download, index_order=order)
        assert_same_bits(api.download(order), array, order)


@pytest.mark.parametrize("dtype", ["u8", "f32x3", "c128"])
def test_raw_in_every_order(api, rng, dtype):
    array = uploaded(api, rng, dtype)
    assert_same_bytes(api.download_bytes("u", format="raw"), raw_bytes(array, "xyz"))
    for order in ORDERS:
        array = random_bits(rng, GDIMS, dtype)
        api.upload("u", raw_bytes(array, order), format="raw", order=order)
        assert_same_bits(api.download("u"), array, order)
        assert api.download_bytes("u", format="raw", order=order) == raw_bytes(array, order)


def test_boxes(api, rng):
    array = uploaded(api, rng, "f32x2")
    for _ in range(25):
        start = rng.integers(0, GDIMS)
        count = rng.integers(1, GDIMS - start + 1)
        expected, order = array[model.box(start, count)], model.pick(rng, ORDERS)
        where = {"start": start.tolist(), "count": count.tolist()}
        assert_same_bits(api.download("u", **where, index_order=order), permuted(expected, order))
        assert api.download_bytes("u", **where, format="raw", order=order) == raw_bytes(
            expected, order
        )
    assert_same_bits(api.download("u", start=[2, 0, 5]), array[2:, :, 5:])
    assert_same_bits(api.download("u", count=2), array[:2, :2, :2])


@pytest.mark.parametrize("dtype", ["f64", "u16x3"])
def test_pencils(api, rng, dtype):
    array = uploaded(api, rng, dtype)
    field = model.Field(api.get("/v1/grids/g"), array, "y", [1, 0, 2], [0, 1, 0])
    field.assert_held_by(api, "u")
    field.scramble(rng, dtype, api, "u")
    field.assert_held_by(api, "u")

    last = api.ranks - 1
    assert_same_bits(api.download("u", f"pencils/{last}", format="npy"), field.buffers[last])
    field.buffers[last] = random_bits(rng, field.pencils[last]["shape"], dtype)
    api.upload("u", field.buffers[last], f"pencils/{last}", format="npy")
    field.assert_held_by(api, "u")

    api.upload("u", array)
    field.set_owned(array)
    field.assert_held_by(api, "u", "after an upload, which must leave the margins alone")


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


def test_a_header_as_other_writers_make_it(api, rng):
    array = uploaded(api, rng, "i32")[::-1]
    header = '{"shape":(7L,5L,6L),"fortran_order":False,"descr":"<i4"}\n'
    api.upload("u", npy_with_header(header, array.tobytes()))
    assert_same_bits(api.download("u"), array)


GOOD = npy_bytes(np.ones(GDIMS))
BAD_UPLOADS = {
    "empty": (b"", {}, 400, []),
    "not npy": (b"1.0,2.0,3.0\n" * 20, {}, 400, ["npy"]),
    "cut in the header": (GOOD[:40], {}, 400, []),
    "unknown version": (GOOD[:6] + b"\x09" + GOOD[7:], {}, 400, ["version"]),
    "header without shape": (npy_with_header("{'descr': '<f8'}\n"), {}, 400, []),
    "cut in the data": (GOOD[:-1], {}, 422, []),
    "too long": (GOOD + b"\0", {}, 422, []),
    "other shape": (npy_bytes(np.ones((7, 5, 19))), {}, 422, [6, 19]),
    "other type": (npy_bytes(np.ones(GDIMS, "f4")), {}, 422, ["f64", "f32"]),
    "raw too short": (bytes(1672), {"format": "raw"}, 422, [1672, 1680]),
    "raw too long": (bytes(1688), {"format": "raw"}, 422, [1688, 1680]),
    "pencil too short": (bytes(8), {"part": "pencils/0"}, 422, [8]),
    "unknown format": (GOOD, {"format": "hdf5"}, 422, ["npy", "raw"]),
    "unknown option": (GOOD, {"indexorder": "zyx"}, 422, ["indexorder"]),
}


@pytest.mark.parametrize("name", BAD_UPLOADS)
def test_a_refused_upload_changes_nothing(api, rng, name):
    body, query, status, mentions = BAD_UPLOADS[name]
    uploaded(api, rng)
    before = snapshot(api)
    api.put_array("u", body, **query).refused(status, mentions=mentions)
    assert snapshot(api) == before


@pytest.mark.parametrize(
    "body",
    [
        GOOD[:-1],
        npy_bytes(np.ones((2, 2, 2, 5))),
        npy_bytes(np.ones((2, 2, 2, 2, 2))),
        npy_bytes(np.ones((2, 0, 2))),
        npy_bytes(np.ones((2, 2, 2, 2), complex)),
        npy_bytes(np.array(["text"])),
        npy_bytes(np.array([None])),
        npy_bytes(np.zeros(3, "f4,i4")),
        npy_with_header(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {(2**30,) * 3}}}"),
        npy_with_header(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {(2**64 + 1,)}}}"),
    ],
    ids=lambda body: str(body[10:90].strip()),
)
def test_a_refused_upload_creates_nothing(api, body):
    assert api.put_array("u", body).status in (400, 422)
    assert snapshot(api) == ({"grids": []}, [], [])


@pytest.mark.parametrize(
    ("query", "param"),
    [
        ({"start": [0, 0, 7]}, "start"),
        ({"start": [-1, 0, 0]}, "start"),
        ({"start": [0, 0, 3], "count": [7, 5, 4]}, "count"),
        ({"count": "1,two,3"}, "count"),
        ({"count": [1, 1, 2**63 - 1], "start": 1}, "count"),
        ({"index_order": "xxy"}, "index_order"),
        ({"format": "raw", "order": "xy"}, "order"),
        ({"format": "raw", "lanes": "diagonal"}, "lanes"),
        ({"fortran_order": "perhaps"}, "fortran_order"),
    ],
    ids=str,
)
def test_bad_download_options(api, rng, query, param):
    uploaded(api, rng)
    api.get_array("u", **query).refused(422, param)


def test_a_rank_that_does_not_exist(api, rng):
    uploaded(api, rng)
    for rank in (api.ranks, -1, 2**32, "first"):
        assert api.get_array("u", f"pencils/{rank}").status in (404, 422)


@pytest.mark.parametrize("dtype", ["u8x3", "f32x3", "f64x3", "i16x4", "f64"])
def test_planar_and_padded_lanes(api, rng, dtype):
    def planar(array, order):
        lanes = np.moveaxis(array.reshape(*GDIMS, -1), 3, 0)
        return b"".join(raw_bytes(lane, order) for lane in lanes)

    def padded(array, order, filler=0):
        if array.shape[3:] == (3,):
            array = np.concatenate([array, np.full_like(array[..., :1], filler)], axis=3)
        return raw_bytes(array, order)

    uploaded(api, rng, dtype)
    for order in ("xyz", "zxy"):
        for lanes, encode in (("planar", planar), ("padded", padded), ("packed", raw_bytes)):
            array = random_bits(rng, GDIMS, dtype)
            query = {"format": "raw", "order": order, "lanes": lanes}
            sent = padded(array, order, 99) if lanes == "padded" else encode(array, order)
            api.upload("u", sent, **query)
            assert_same_bits(api.download("u"), array, query)
            assert_same_bytes(api.download_bytes("u", **query), encode(array, order), query)
