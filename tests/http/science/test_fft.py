"""Transforms, against NumPy's."""

import itertools

import numpy as np
import pytest

from harness import model
from harness.arrays import ORDERS, assert_same_bits
from harness.scenarios import snapshot
from harness.signals import FLOATS, assert_close, noise, noisy_field

SIZES = {
    "even": [16, 12, 8],
    "odd": [9, 15, 21],
    "prime": [131, 7, 13],
    "flat": [12, 10, 1],
    "line": [1, 1, 37],
    "point": [1, 1, 1],
    "empty_pencils": [2, 2, 3],
}


def forward(array, axes=(0, 1, 2), norm=None):
    if np.iscomplexobj(array) or 0 not in axes:
        return np.fft.fftn(array.astype(complex), axes=axes, norm=norm)
    return np.fft.rfftn(array.astype(float), axes=sorted(axes, reverse=True), norm=norm)


@pytest.mark.prefers_ranks(1, 2, 3, 4)
@pytest.mark.parametrize("sizes", SIZES)
def test_there_and_back_on_every_process_grid(api, rng, sizes):
    for pdims, dtype in itertools.product(model.process_grids(api.ranks), FLOATS):
        api.create_grid("g", gdims=SIZES[sizes], pdims=pdims)
        u = noise(rng, SIZES[sizes], dtype)
        api.upload("u", u, grid="g")
        api.run("fft", field="u", out="modes")
        modes = api.download("modes")
        assert modes.dtype == np.result_type(u, np.complex64)
        assert_close(modes, forward(u), (pdims, dtype))
        assert api.run("fft", field="modes", out="v", direction="inverse")["dtype"] == dtype
        assert_close(api.download("v"), u, (pdims, dtype))
        assert_same_bits(api.download("u"), u)
        assert_same_bits(api.download("modes"), modes)
        api.clear()


@pytest.mark.prefers_ranks(1, 2, 3, 4)
def test_random_layouts_axes_and_norms(api, rng):
    for _ in range(40):
        u, settings = noisy_field(api, rng, "u")
        axes = rng.permutation(3)[: model.pick(rng, [1, 2, 3, 3])].tolist()
        options = {"axes": axes, "norm": model.pick(rng, ["backward", "ortho", "forward"])}
        out = model.pick(rng, "uv")
        api.run("fft", field="u", out=out, **options)
        assert_close(api.download(out), forward(u, **options), (settings, options))
        if rng.random() < 0.5:
            api.run("transpose", field=out, to=model.pick(rng, "xyz"))
        api.run("fft", field=out, direction="inverse", **options)
        assert_close(api.download(out), u, (settings, options))
        api.clear()


@pytest.mark.prefers_ranks(1, 2)
@pytest.mark.parametrize("dtype", ["f64", "c64"])
def test_every_memory_order_from_every_pencil(api, rng, dtype):
    u = noise(rng, [6, 5, 4], dtype)
    for pdims, order, axis in itertools.product(model.process_grids(api.ranks), ORDERS, "xyz"):
        api.create_grid("g", gdims=u.shape, pdims=pdims, mem_order=order)
        api.create_field("u", grid="g", dtype=dtype, axis=axis)
        api.upload("u", u)
        api.run("fft", field="u")
        assert_close(api.download("u"), forward(u), (pdims, order, axis))
        api.run("fft", field="u", direction="inverse")
        assert_close(api.download("u"), u, (pdims, order, axis))
        api.clear()


def test_an_existing_out_keeps_its_grid_and_layout(api, rng):
    for _ in range(12):
        u, settings = noisy_field(api, rng, "u", "f64")
        expected = forward(u)
        _, layout = noisy_field(api, rng, "v", "c128", expected.shape)
        before = api.get("/v1/fields/v")
        api.run("fft", field="u", out="v")
        assert api.get("/v1/fields/v") == {
            **before,
            "basis": ["halved", "fourier", "fourier"],
            "real_nx": len(u),
        }
        modes = api.download("v")
        assert_close(modes, expected, (settings, layout))
        model.Field(layout["grid"], modes, **layout["cells"]).assert_held_by(api, "v")
        api.run("fill", field="u", value=0)
        api.run("fft", field="v", out="u", direction="inverse")
        assert_close(api.download("u"), u, (settings, layout))
        api.clear()


@pytest.mark.ranks(4)
def test_a_real_cube_whose_half_axis_splits_unevenly(api, rng, backend):
    api.create_grid("g", gdims=16, pdims=[2, 2], transpose_backend=backend)
    u = noise(rng, [16] * 3, "f64")
    api.upload("u", u, grid="g")
    result = api.run("fft", field="u")
    assert result["gflop_per_s"] * result["ms"] == pytest.approx(2.5e-6 * 16**3 * 12)
    expected = {"grid": "g.half", "gdims": [9, 16, 16], "axis": "z", "real_nx": 16}
    model.assert_has(api.get("/v1/fields/u"), expected)
    assert_close(api.download("u"), np.fft.rfftn(u, axes=(2, 1, 0)))
    api.run("fft", field="u", direction="inverse")
    model.assert_has(api.get("/v1/fields/u"), {"grid": "g", "axis": "x", "real_nx": None})


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("nx", [1, 2, 8, 9])
def test_a_real_inverse_ignores_what_numpy_ignores(api, rng, nx):
    modes = noise(rng, [nx // 2 + 1, 6, 5], "c128")
    for pdims in model.process_grids(api.ranks):
        api.create_grid("g", gdims=modes.shape, pdims=pdims)
        api.upload("modes", modes, grid="g")
        api.run("fft", field="modes", direction="inverse", real_nx=nx)
        assert_close(api.download("modes"), np.fft.irfftn(modes, (5, 6, nx), (2, 1, 0)), pdims)
        api.clear()


def test_real_nx_survives_what_leaves_x_alone(api, rng):
    u = noise(rng, [7, 4, 6], "f64")
    api.upload("u", u)
    api.create_grid("u.half", gdims=3)
    assert api.run("fft", field="u", out="a", axes="x")["grid"] == "u.half2"
    api.run("fft", field="a", axes=["y", "z"])
    api.run("copy", field="a", out="b")
    api.run("transpose", field="b", out="c", to="y")
    api.upload("c", 2 * api.download("c"))
    api.run("fft", field="c", direction="inverse")
    assert_close(api.download("c"), 2 * u)
    api.run("fft", field="a", direction="inverse", real_nx=0)
    assert_close(api.download("a"), np.fft.ifftn(forward(u)))


def test_the_inverse_of_a_real_field_is_complex(api, rng):
    u = noise(rng, [5, 4, 6], "f32")
    api.upload("u", u)
    api.run("fft", field="u", direction="inverse")
    assert_close(api.download("u"), np.fft.ifftn(u))


@pytest.mark.prefers_ranks(1, 2)
@pytest.mark.parametrize("shape", [(130, 126, 129), (6, 5, 16384), (70001, 3, 2), (3, 2, 70001)])
def test_arrays_of_many_tiles(api, rng, shape):
    for dtype in ("f32", "c128"):
        u = noise(rng, shape, dtype)
        api.upload(dtype, u)
        api.run("fft", field=dtype)
        assert_close(api.download(dtype), forward(u))
        api.run("fft", field=dtype, direction="inverse")
        assert_close(api.download(dtype), u)


@pytest.mark.prefers_ranks(1, 3, 4)
@pytest.mark.parametrize("shape", [(7, 4, 9555), (5, 12288, 6), (41, 10000, 1)])
def test_long_lines_across_memory_in_any_layout(api, rng, shape):
    """A GPU takes those in strands, which the ranks' pieces cut unevenly."""
    for dtype in FLOATS:
        u, settings = noisy_field(api, rng, "u", dtype, shape)
        axes, out = model.pick(rng, [[0, 1, 2], [1, 2]]), model.pick(rng, "uv")
        api.run("fft", field="u", out="v", axes=axes, norm="ortho")
        assert_close(api.download("v"), forward(u, axes, "ortho"), settings)
        out = out if dtype[0] == "c" else "v"
        api.run("fft", field="v", out=out, direction="inverse", axes=axes, norm="ortho")
        assert_close(api.download(out), u, settings)
        api.clear()


@pytest.mark.ranks(1)
def test_long_lines_need_no_room_for_strands(connect, rng, ranks):
    api, u = connect(ranks, "--memory-limit", "20M"), noise(rng, [64, 8192, 1], "c128")  # 8 MiB
    api.upload("u", u)
    api.run("fft", field="u", out="v", axes=[1])
    assert_close(api.download("v"), forward(u, [1]))


@pytest.mark.ranks(1)
@pytest.mark.parametrize("halo", [0, [1, 0, 0], [2, 1, 0]])
@pytest.mark.parametrize("dtype", ["f32", "c128"])
def test_lines_too_long_for_a_tile_between_halos(api, rng, dtype, halo):
    u = noise(rng, (70001, 3, 2), dtype)
    modes = (np.fft.fft if dtype == "c128" else np.fft.rfft)(u, axis=0)
    for name, array, kind in (("u", u, dtype), ("v", modes, dtype.replace("f32", "c64"))):
        api.create_grid(name, gdims=array.shape)
        api.create_field(name, grid=name, dtype=kind, halo=halo)
    api.upload("u", u)
    for norm, scale in (("backward", 1), ("forward", 1 / 70001)):
        api.run("fft", field="u", out="v", axes="x", norm=norm)
        assert_close(api.download("v"), scale * modes.astype(api.download("v").dtype))


def test_refusals_change_nothing(api, rng):
    for name, dtype in {"u": "f64", "c": "c128", "i": "i32", "w": "f32x3"}.items():
        api.create_grid(name, gdims=8)
        api.create_field(name, grid=name, dtype=dtype)
    before = snapshot(api)
    for request, param, mentions in [
        ({"field": "i"}, "field", ["i32"]),
        ({"field": "w"}, "field", ["f32x3"]),
        ({"field": "u", "out": "c"}, "out", ["[5,8,8]", "[8,8,8]"]),
        ({"field": "c", "out": "u"}, "out", ["c128"]),
        ({"field": "c", "real_nx": 14}, "real_nx", []),
        ({"field": "c", "direction": "inverse", "real_nx": 8}, "real_nx", [14, 15]),
        ({"field": "u", "direction": "inverse", "real_nx": 14}, "real_nx", []),
        ({"field": "u", "norm": "none"}, "norm", ["ortho"]),
        ({"field": "u", "axes": []}, "axes", []),
    ]:
        api.post("fft", **request).refused(422, param, mentions)
    api.post("fft", field="nobody").refused(404, "field")
    assert snapshot(api) == before


@pytest.mark.ranks(2)
def test_running_out_of_memory_at_each_stage_changes_nothing(launch, rng, ranks):
    u, refusals = noise(rng, [64, 64, 32], "f64"), 0
    with launch(ranks, "--memory-limit", "4M").client() as api:
        api.upload("u", u)
        api.create_grid("ballast", gdims=[1024, 256, 2], pdims=[1, 2])
        for count in range(14):
            api.create_field(f"ballast{count}", grid="ballast", dtype="u8")
        while (before := snapshot(api)) and (reply := api.post("fft", field="u")).status != 200:
            reply.refused(507)
            assert snapshot(api) == before
            assert_same_bits(api.download("u"), u)
            api.delete(f"/v1/fields/ballast{refusals}")
            refusals += 1
        assert refusals >= 3
        assert_close(api.download("u"), forward(u))


def test_without_its_library_the_service_starts_and_says_why(launch, machine, tmp_path):
    if machine.has_gpus:
        pytest.skip("cuFFT is also looked for in the toolkit")
    (tmp_path / "libfftw3.so.3").touch()
    service = launch(2, environment={"LD_LIBRARY_PATH": tmp_path})
    assert not service.cluster["fft"]["available"]
    assert "libfftw3.so.3" in service.cluster["fft"]["reason"]
    with service.client() as api:
        api.upload("u", np.ones(4))
        api.post("fft", field="u").refused(422, mentions=["libfftw3"])
        api.post("benchmark", gdims=8, workload="fft").refused(422, "workload", ["libfftw3"])


@pytest.mark.prefers_ranks(1, 3, 4)
def test_the_benchmark_verifies_both_directions(api):
    sweep = {
        "gdims": [16, [9, 7, 5], [1, 2, 3]],
        "dtype": FLOATS,
        "pdims": model.process_grids(api.ranks),
        "halo": [0, 1],
    }
    cases = api.run("benchmark", workload="fft", warmup=0, trials=2, sweep=sweep)["cases"]
    assert len(cases) == np.prod([len(values) for values in sweep.values()])
    for case in cases:
        assert [step["name"] for step in case["steps"]] == ["forward", "inverse"]
        assert case["verified"]
    api.post("benchmark", gdims=8, workload="fft", dtype="i32").refused(422, "dtype")


@pytest.mark.one_node
def test_autotune_chooses_by_the_whole_transform(api):
    result = api.run("autotune", gdims=12, workload="fft", dtype="c64", backend="direct", trials=1)
    assert sorted(case["pdims"] for case in result["cases"]) == model.process_grids(api.ranks)
    assert {case["workload"] for case in result["cases"]} == {"fft"}
    assert result["best"]["pdims"] == min(result["cases"], key=lambda c: c["cost_ms"])["pdims"]


def test_a_whole_copy_into_an_existing_field_still_has_a_real_inverse(api, rng):
    u = rng.random((7, 4, 5))
    api.upload("u", u)
    grid = api.run("fft", field="u", out="modes")["grid"]
    api.create_field("kept", grid=grid, dtype="c128", memory="host")
    api.run("copy", field="modes", out="kept", count=2)
    assert "real_nx" not in api.get("/v1/fields/kept")
    api.run("copy", field="modes", out="kept")
    api.run("fft", field="kept", direction="inverse")
    np.testing.assert_allclose(api.download("kept"), u, atol=1e-12)
