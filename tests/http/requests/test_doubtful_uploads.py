"""Arrays that could be read in two ways, and bodies that are wrapped in something."""

import bz2
import gzip
import lzma

import numpy as np
import pytest

from harness.arrays import assert_same_bits, npy_bytes, random_bits


@pytest.mark.parametrize("shape", [(3, 16, 16, 16), (2, 5, 6, 8)])
def test_lanes_that_could_be_first_or_last_must_be_placed(api, rng, shape):
    velocity = rng.random(shape)
    api.put_array("u", velocity).refused(422, "index_order", ["cxyz", "xyzc"])
    assert "warning" not in api.upload("first", velocity, index_order="cxyz").json
    assert_same_bits(api.download("first"), np.moveaxis(velocity, 0, 3))
    assert "warning" not in api.upload("last", velocity, index_order="xyzc").json
    assert_same_bits(api.download("last"), velocity)
    for like in ("first", "last"):
        assert "warning" not in api.upload(f"on_{like}", velocity, grid=like).json
        api.upload(like, velocity)
        assert_same_bits(api.download(f"on_{like}"), api.download(like))


def test_other_doubtful_shapes(api):
    api.put_array("u", np.ones((3, 32, 32, 32), "u1")).refused(422, "shape", ["cxyz"])
    for name, shape in {"a": (3, 4, 4, 4), "b": (4, 16, 16, 16), "c": (1, 8, 8, 8)}.items():
        field = api.upload(name, np.ones(shape)).json
        assert (field["gdims"], "cxyz" in field["warning"]) == (list(shape[:3]), True)
    assert "warning" not in api.upload("plain", np.ones((16, 16, 16, 3))).json


@pytest.mark.parametrize("fortran", [False, True])
@pytest.mark.parametrize("letters", ["cxyz", "zcyx", "yxcz", "zyxc"])
def test_lanes_in_any_place(api, rng, letters, fortran):
    u = random_bits(rng, (7, 5, 6), "i16x3")
    stored = np.array(u.transpose(*map("xyzc".index, letters)), order="F" if fortran else "C")
    api.upload("u", stored, index_order=letters)
    assert_same_bits(api.download("u"), u)
    assert api.download_bytes("u", index_order=letters, fortran_order=fortran) == npy_bytes(stored)


def test_a_mask_is_read_as_bytes(api, rng):
    mask = rng.random((4, 5, 6)) < 0.5
    assert api.upload("mask", mask).json["dtype"] == "u8"
    assert_same_bits(api.download("mask"), mask.astype("u1"))


def test_a_wrapped_body_is_named(api, tmp_path):
    body, path = npy_bytes(np.ones(4)), "/v1/fields/u/data"
    for packer, word in ((gzip, "gzip"), (bz2, "bzip2"), (lzma, "xz")):
        api.request("PUT", path, packer.compress(body)).refused(400, mentions=[word])
    api.request("PUT", path, b"\x89HDF\r\n\x1a\n" + bytes(99)).refused(
        400, mentions=["HDF5", "load"]
    )
    for method, route, content in (("PUT", path, body), ("POST", "/v1/barrier", b"{}")):
        reply = api.request(method, route, gzip.compress(content), {"Content-Encoding": "gzip"})
        reply.refused(415, "Content-Encoding", ["gzip"])
    (tmp_path / "u.npy").write_bytes(body)
    reply = api.curl("PUT", path, "-X", "PUT", "-F", f"file=@{tmp_path}/u.npy")
    reply.refused(415, "Content-Type", ["multipart", "curl -T"])
    api.request("PUT", path, body, {"Content-Encoding": "utf-8"}, expect=201)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_token_file_in_utf_16_is_named(launch, tmp_path, encoding):
    (tmp_path / "token").write_text("secret\r\n", encoding)
    service = launch(None, "--token-file", tmp_path / "token", wait=False)
    assert service.exit_status() != 0
    assert "UTF-16" in service.log()
