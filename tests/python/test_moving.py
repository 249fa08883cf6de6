"""Arrays up and down: their values, the bytes that travel, and the memory that it takes."""

import tracemalloc

import numpy as np
import pytest

import pencild
from harness.arrays import assert_same_bits, random_bits

LONG = (128, 128, 129)  # 16 MiB of f64


@pytest.mark.parametrize("dtype", ["u8", "i64", "f16", "f32x3", "f64", "c64", "c128"])
def test_every_bit_comes_back(api, service, rng, dtype):
    array = random_bits(rng, (5, 6, 7), dtype)
    u = service.upload("u", array)
    assert (u.shape, u.dtype, u.ndim, u.size) == (array.shape, array.dtype, array.ndim, array.size)
    for values in (api.download("u"), np.asarray(u), u.download(order="F"), service["u"][...]):
        assert_same_bits(values, array)
    assert u.download(order="F").flags.f_contiguous


def test_arrays_of_any_layout(api, service, rng):
    whole = rng.random((40, 50, 60))
    for number, array in enumerate(
        [
            np.asfortranarray(whole),
            np.asfortranarray(whole)[::3, 1:, ::-2],
            whole.transpose(1, 2, 0),
            whole[::-1, ::2, 5:],
            np.broadcast_to(whole[0, 0], whole.shape),
            whole.astype(">f8"),
            whole > 0.5,
            np.asfortranarray(rng.random((5, 6, 7, 3))),
            whole[:2, :3, :5].tolist(),
        ]
    ):
        service.upload(f"u{number}", array)
        np.testing.assert_array_equal(api.download(f"u{number}"), array)
    assert_same_bits(service.upload("t", whole.T, index_order="zyx")[...], whole)
    assert service.upload("plane", whole[0]).shape == (50, 60, 1)


def test_what_is_no_field_is_refused(service):
    u = service.upload("u", np.ones((2, 3, 4)))
    for array, kind, words in (
        (np.array(["a"]), TypeError, "holds numbers"),
        (np.ma.masked_less([1.0, 2.0], 2), ValueError, "masked"),
        (u * 2, TypeError, "compute"),
        (np.ones((2, 2, 2, 2, 2)), pencild.Problem, "dimensions"),
        (np.ones((2, 0, 2)), pencild.Problem, "0"),
    ):
        with pytest.raises(kind, match=words):
            service.upload("v", array)
    assert list(service) == ["u"]


def test_a_name_can_be_used_again_for_another_size(service):
    service.upload("u", np.ones((2, 3, 4)))
    with pytest.raises(pencild.Problem, match="array_mismatch"):
        service.upload("u", np.ones((5, 6, 7)))
    del service["u"]
    service.delete_grid("u")
    assert service.upload("u", np.ones((5, 6, 7))).shape == (5, 6, 7)


def test_a_doubtful_upload_warns_at_the_callers_line(service):
    with pytest.warns(pencild.ServiceWarning, match="index_order") as warnings:
        service.upload("u", np.ones((3, 20, 20, 2)))
    assert warnings[0].filename == __file__


def test_a_ranks_pencil(service, rng):
    array = rng.random((6, 8, 10))
    service.create_grid("g", gdims=array.shape)
    service.create_field("u", grid="g", dtype=np.float64, halo=1)
    u = service.upload("u", array)
    u.halo(periodic=True)
    for pencil in u.describe()["pencils"]:
        box = tuple(slice(at, at + n) for at, n in zip(pencil["start"], pencil["shape"]))
        assert_same_bits(u.pencil(pencil["rank"]), np.pad(array, 1, "wrap")[box])
    service.create_field("v", grid="g", dtype=np.float64, halo=1)
    v = service.upload("v", -array)
    double = 2 * service["v"]
    service.halo(fields=[u, v], periodic=True)
    assert_same_bits(v.pencil(pencil["rank"]), np.pad(-array, 1, "wrap")[box])
    assert_same_bits(np.asarray(double + service["v"]), -2 * array - array)


@pytest.mark.parametrize("shape", [(7, 6, 5), (7, 6, 5, 3)])
def test_indices_mean_what_they_do_in_numpy(service, rng, shape):
    def random_item(points):
        if rng.random() < 0.3:
            return rng.integers(-points, points)
        ends = [None if rng.random() < 0.5 else rng.integers(-9, 9) for _ in range(2)]
        return slice(*ends, rng.choice([None, None, 2, 3, -1, -2, 1 << 40]))

    array = rng.random(shape)
    u = service.upload("u", array)
    indices = [(), 2, np.s_[..., 1], np.s_[1, ..., 2], np.s_[None, 1, None], np.s_[1, 2, 3, ...]]
    for _ in range(50):
        indices.append(tuple(map(random_item, shape[: rng.integers(1, len(shape) + 1)])))
    for index in indices:
        values = u[index]
        assert type(values) is type(array[index]), index
        assert_same_bits(values, array[index], index)
    for index in (7, -8, (0,) * 5, (..., ...), [1, 2], 1.0, True, u > 0):
        with pytest.raises(IndexError):
            u[index]


def test_a_slice_downloads_only_its_box(api, relay, relayed, rng):
    array = rng.random((64, 64, 64))
    api.upload("u", array)
    u = relayed["u"]
    for index in (np.s_[:, :, 8], np.s_[::4, ::-4, 3:40:4], np.s_[1, 2, 3]):
        relay.received_bytes = 0
        assert_same_bits(u[index], array[index])
        assert 0 < relay.received_bytes - array[index].nbytes < 4096


def peak_bytes(function, *arguments):
    """NumPy reports its allocations to tracemalloc too."""
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_no_second_copy(service, rng, tmp_path):
    array = rng.random(LONG)
    slack = array.nbytes / 4
    for view in (np.asfortranarray(array), array[::-1], array.transpose(1, 0, 2), array):
        assert peak_bytes(service.upload, "u", view) < slack
    u = service["u"]
    assert array.nbytes <= peak_bytes(np.asarray, u) < array.nbytes + slack
    for order in (False, True):
        out = np.lib.format.open_memmap(tmp_path / f"{order}.npy", "w+", float, LONG, order)
        assert peak_bytes(u.download, out) < slack
        assert_same_bits(out, array)
    for out in (np.empty(LONG, "f4"), np.empty((2, 2, 2)), np.empty(LONG)[::-1]):
        with pytest.raises(ValueError, match="out "):
            u.download(out)


def test_a_refused_upload_stops_early(api, relay, relayed):
    api.upload("u", np.ones((2, 3, 4)))
    array = np.broadcast_to(1.0, (1024, 1024, 1024))
    with pytest.raises(pencild.Problem, match="array_mismatch"):
        relayed.upload("u", array)
    assert len(relay.sent) < array.nbytes / 8


def test_a_broken_upload_is_sent_again(api, relay, relayed, rng):
    array = rng.random(LONG)
    relay.cuts["up"] += [10, 3 << 20]
    relayed.upload("u", array)
    assert relay.cuts["up"] == []
    assert_same_bits(api.download("u"), array)


def test_a_broken_download_goes_on_where_it_stopped(api, relay, relayed, rng):
    array = rng.random(LONG)
    api.upload("u", array)
    u = relayed["u"]
    relay.cuts["down"] += [0, 300, 1_000_001, 5_000_003, 7, 9_000_000]
    assert_same_bits(u.download(), array)
    assert relay.cuts["down"] == []
    assert relay.received_bytes < 1.01 * array.nbytes


def test_a_broken_download_never_mixes_old_and_new_values(api, relay, relayed):
    api.upload("u", np.zeros(LONG))
    u = relayed["u"]
    relay.cuts["down"].append(1 << 20)
    relay.on_cut = lambda: api.run("fill", field="u", value=1)
    assert_same_bits(u.download(), np.ones(LONG))
