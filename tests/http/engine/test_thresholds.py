"""Sizes on both sides of each threshold at which the engine takes another way. Most of those ways
exist only between GPUs, so these tests matter most with --several-gpus."""

import numpy as np
import pytest
import scipy.fft
import scipy.signal

from harness.arrays import index_pattern, random_bits
from harness.scenarios import halo_and_check, transpose_and_check
from harness.signals import assert_close
from harness.walls import second_difference

KIB, MIB = 1 << 10, 1 << 20


@pytest.mark.prefers_ranks(2, 4)
@pytest.mark.parametrize("ny", [63, 64, 128])
@pytest.mark.parametrize("source", [{"field": "u"}, {"expr": "u + 0"}], ids=["field", "expr"])
def test_totals_go_through_nccl_from_64_kib(api, rng, ny, source):
    """Only rank 0 wants the values of a reply, and no rank those that go into a field."""
    u = rng.integers(-99, 99, (128, ny, 4)).astype("f8")
    api.upload("u", u)
    expected = {"sum": u.sum(2), "prod": u.prod(2), "mean": u.mean(2), "max": u.max(2)}
    expected["norm2"] = np.sqrt(np.square(u).sum(2))
    for op, values in expected.items():
        result = api.run("reduce", **source, op=op, axes=["z"])
        assert np.array_equal(result["value"], values), op
        api.run("reduce", **source, op=op, axes=["z"], out="v")
        assert np.array_equal(api.download("v")[..., 0], values), op


@pytest.mark.parametrize("ny", [63, 64])
def test_totals_of_integers_and_of_extreme_reals(api, rng, ny):
    """NCCL must not get the extremes of reals, and norms near the ends of f64 are taken again."""

    def assert_reduces(u, op, expected):
        api.upload("u", u)
        api.run("reduce", field="u", op=op, axes=["z"], out="v")
        np.testing.assert_array_equal(api.download("v")[..., 0], expected, op)
        api.clear()

    for dtype in ("i64", "u64"):
        u = random_bits(rng, (128, ny, 4), dtype)
        for op in ("sum", "prod", "min", "max"):
            assert_reduces(u, op, getattr(u, op)(2))
    u = rng.integers(1, 99, (128, ny, 4)).astype("f8")
    norms = np.sqrt(np.square(u).sum(2))
    scales = 2.0 ** rng.choice([-700, 0, 700], norms.shape)
    assert_reduces(u * scales[..., None], "norm2", norms * scales)
    u[rng.random(u.shape) < 0.1] = np.nan
    assert_reduces(u, "max", u.max(2))


@pytest.mark.ranks(4)
@pytest.mark.parametrize(
    "message_bytes",
    [
        256 * KIB,  # the shortest chunk: a pipeline of one round, or of two
        1 * MIB,  # four of those; beyond it, chunks grow
        4 * MIB,  # a CPU's longest chunks, and unpacking past the caches
        8 * MIB,  # the longest chunks that are staged through the host
        pytest.param(256 * MIB, marks=[pytest.mark.heavy, pytest.mark.extra]),  # a GPU's longest
    ],
)
def test_messages_around_the_sizes_that_change_their_rounds(api, backend, message_bytes):
    """Each rank has one message, of 16x16 points in each of its planes, to the other node."""
    planes = message_bytes // (16 * 16 * 8)
    for nz in (planes - 1, planes, planes + 1):
        api.create_grid("g", gdims=[32, 32, 2 * nz], pdims=[2, 2], transpose_backend=backend)
        api.create_field("u", grid="g")
        api.run("fill", field="u", pattern="index")
        api.run("transpose", field="u", to="y")
        assert api.run("verify", field="u", pattern="index")["mismatches"] == 0, nz
        api.clear()


@pytest.mark.ranks(4)
@pytest.mark.parametrize(
    ("gdims", "width"),
    [([520, 128, 128], 8), ([520, 127, 64], 8), ([440, 128, 128], 8), ([600, 128, 128], 9)],
    ids=["thin", "too few rows", "too large a part", "too long rows"],
)
@pytest.mark.parametrize("nodes", ["as given", pytest.param("one", marks=pytest.mark.one_node)])
def test_faces_that_are_just_thin_enough_to_be_packed_and_just_not(api, gdims, width, nodes):
    """Behind a link: at least 16384 rows of at most 64 bytes, and an eighth of the pencil."""
    api.create_grid("g", gdims=gdims, pdims=[4, 1])
    api.create_field("u", grid="g", axis="y", halo=[width, 0, 0])
    api.run("fill", field="u", pattern="index")
    api.run("halo", field="u", periodic=True)
    expected = np.pad(index_pattern(gdims), [(width, width), (0, 0), (0, 0)], "wrap")
    for rank in range(4):
        part = expected[rank * gdims[0] // 4 :][: gdims[0] // 4 + 2 * width]
        assert api.buffer("u", rank) == part.tobytes("F"), rank


@pytest.mark.ranks(4)
@pytest.mark.parametrize("halo", [[2, 5, 6], [2, 6, 6]], ids=["975 boxes", "1125 boxes"])
def test_halos_go_axis_by_axis_beyond_1000_boxes(api, rng, halo_backend, halo):
    grid, layout = {"gdims": [2, 2, 2], "pdims": [2, 2]}, {"axis": "x", "halo": halo}
    halo_and_check(api, rng, grid, "f32", layout, halo_backend, periodic=True)


@pytest.mark.ranks(4)
@pytest.mark.parametrize("nz", [2, 5, 70])
def test_a_gpu_compiles_its_transforms_from_16384_points(api, rng, nz):
    u = rng.standard_normal((96, 80, nz))
    u -= u.mean()
    api.create_grid("g", gdims=u.shape, pdims=[2, 2])
    api.create_field("u", grid="g")
    api.upload("u", u)

    def result(operation, field="u", **keys):
        api.run(operation, field=field, out=f"{operation}_{len(keys)}", **keys)
        return api.download(f"{operation}_{len(keys)}")

    assert_close(result("fft"), np.fft.rfftn(u, axes=(2, 1, 0)))
    assert_close(result("fft", "fft_0", direction="inverse", real_nx=96), u)
    assert_close(result("fft", kinds="dct2"), scipy.fft.dctn(u))
    assert_close(
        result("resample", gdims=[96, 100, nz], method="spectral"),
        scipy.signal.resample(u, 100, axis=1),
    )
    assert api.run("spectrum", fields="u")["total"] == pytest.approx((u**2).mean() / 2, rel=1e-12)
    for wall in ("periodic", "neumann"):
        boundary = ["periodic", "periodic", wall]
        faces = [np.linspace(0, 2 * np.pi, points + 1) for points in u.shape]
        x, y, z = map(second_difference, faces, boundary)
        p = result("poisson", boundary=boundary, operator="fd2")
        np.testing.assert_allclose(np.tensordot(x, p, 1) + y @ p + p @ z.T, u, atol=1e-10)


@pytest.mark.ranks(4)
def test_more_plans_than_the_cache_holds(api, rng):
    for nx in [*range(4, 44), 4, 43]:
        transpose_and_check(api, rng, {"gdims": [nx, 5, 2], "pdims": [2, 2]}, "i32", "xy")


@pytest.mark.ranks(4)
@pytest.mark.parametrize("planes", [63, 64, 65])
def test_files_of_one_round_and_of_two(connect, machine, ranks, tmp_path_factory, planes):
    """In a round each rank reads or writes 8 MiB, or on a GPU 32."""
    data = tmp_path_factory.getbasetemp()
    api = connect(ranks, "--data-dir", data)
    gdims = [1024 if machine.has_gpus else 256, 256, planes]
    api.create_grid("g", gdims=gdims)
    api.create_field("u", grid="g", axis="z")
    api.run("fill", field="u", pattern="index")
    api.run("save", field="u", path="rounds.raw")
    try:
        assert np.array_equal(np.fromfile(data / "rounds.raw"), np.arange(np.prod(gdims)))
        api.run("fill", field="u", pattern="random")
        api.run("load", field="u", path="rounds.raw")
    finally:
        (data / "rounds.raw").unlink()
    assert api.run("verify", field="u", pattern="index")["mismatches"] == 0
