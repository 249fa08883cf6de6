"""Copies between fields, and fields in pinned or pitched memory."""

import itertools

import numpy as np
import pytest

from harness import model
from harness.arrays import SCALARS, assert_same_bits, element_bytes, random_bits, scalar_of
from harness.scenarios import random_halos, random_transposes, snapshot


def random_field(api, rng, name, dtype, **settings):
    """A field on a grid of its own, in any memory. Gives its model and its global array."""
    grid = model.random_grid(rng, api.ranks, (4, 20)) | settings
    layout = {"axis": model.pick(rng, "xyz"), "halo": model.random_widths(rng, 2)}
    memory = {"memory": model.pick(rng, ["device", "host"]), "row_align": model.pick(rng, [0, 64])}
    api.create_grid(name, **grid)
    api.create_field(name, grid=name, dtype=dtype, **layout, **memory)
    array = random_bits(rng, grid["gdims"], dtype)
    field = model.Field(grid, array, **layout)
    field.scramble(rng, dtype, api, name)
    api.upload(name, array)
    field.set_owned(array)
    return field, array


@pytest.mark.prefers_ranks(1, 3, 4)
def test_random_boxes_between_random_fields(api, rng):
    for _ in range(25):
        dtype = model.random_dtype(rng)
        (source, u), (target, v) = (random_field(api, rng, name, dtype) for name in "uv")
        count = rng.integers(1, np.minimum(u.shape[:3], v.shape[:3]) + 1)
        start, out_start = (rng.integers(0, array.shape[:3] - count + 1) for array in (u, v))
        result = api.run("copy", field="u", out="v", start=start, count=count, out_start=out_start)
        assert result["bytes"] == count.prod() * element_bytes(dtype)
        v[model.box(out_start, count)] = u[model.box(start, count)]
        target.set_owned(v)
        target.assert_held_by(api, "v")
        source.assert_held_by(api, "u")
        api.clear()


def test_random_strides_between_random_fields(api, rng, backend):
    for _ in range(12):
        dtype = model.random_dtype(rng)
        _, u = random_field(api, rng, "u", dtype, transpose_backend=backend)
        target, v = random_field(api, rng, "v", dtype)
        start, stride = rng.integers(0, np.add(u.shape[:3], 2) // 3), rng.integers(1, 6, 3)
        taken = u[tuple(map(slice, start, [None] * 3, stride))]
        count = np.minimum(taken.shape[:3], v.shape[:3])
        out_start = rng.integers(0, v.shape[:3] - count + 1)
        box = {"start": start, "stride": stride, "count": count, "out_start": out_start}
        api.run("copy", field="u", out="v", **box)
        v[model.box(out_start, count)] = taken[model.box([0] * 3, count)]
        target.set_owned(v)
        target.assert_held_by(api, "v", box)
        api.clear()


def test_strides_with_a_conversion_in_place_and_past_the_end(api, rng):
    u = rng.random((13, 10, 9))
    api.upload("u", u)
    api.upload("coarse", np.zeros((6, 4, 1), "f4"))
    api.run("copy", field="u", out="coarse", start=[1, 0, 4], stride=[2, 3, 2**31 - 1])
    assert_same_bits(api.download("coarse"), u[1::2, ::3, 4:5].astype("f4"))
    assert "[7,5,5]" in api.post("copy", field="u", out="new", stride=2).json["warning"]
    api.post("copy", field="u", stride=2, count=[8, 1, 1]).refused(422, "count", [7, "stride"])
    api.post("copy", field="u", stride=0).refused(422, "stride")
    api.run("copy", field="u", stride=2)
    u[:7, :5, :5] = u[::2, ::2, ::2].copy()
    assert_same_bits(api.download("u"), u)


@pytest.mark.parametrize("shift", [(1, 0, 0), (0, -2, 1), (-1, 3, -2)], ids=str)
def test_overlapping_boxes_of_one_field(api, rng, shift):
    array, count = random_bits(rng, [12, 13, 14]), [7, 7, 7]
    api.upload("u", array)
    out_start = np.add(3, shift)
    api.run("copy", field="u", start=3, count=count, out_start=out_start)
    array[model.box(out_start, count)] = array[3:10, 3:10, 3:10].copy()
    assert_same_bits(api.download("u"), array)


def test_by_default_all_is_copied_to_a_new_field(api, rng):
    array = random_bits(rng, [5, 6, 7], "i16x3")
    api.upload("u", array)
    api.run("copy", field="u", out="v")
    api.run("fill", field="u", pattern="index")
    assert_same_bits(api.download("v"), array)


def test_conversion_between_all_scalars(api, rng):
    """Numbers that every type holds, once a fraction is cut off."""
    numbers = rng.uniform(0, 127, (5, 4, 3))
    for source, target in itertools.product(SCALARS, SCALARS):
        array = (numbers * (1 - 2j) if source[0] == "c" else numbers).astype(scalar_of(source))
        api.upload(source, array)
        if source[0] == "c" and target[0] != "c":
            api.post("copy", field=source, out="v", dtype=target).refused(422, "dtype")
            continue
        api.run("copy", field=source, out="v", dtype=target)
        assert_same_bits(api.download("v"), array.astype(scalar_of(target)), (source, target))
        api.delete("/v1/fields/v")


def test_conversion_rounds_and_saturates(api):
    array = np.array([0.1, 1 + 2**-11, 1 + 2**-11 + 2**-40, 2**-25, 65520, -1e300, -2.9, np.inf])
    api.upload("u", array)
    for dtype in ("f16", "f32"):
        api.run("copy", field="u", out=dtype, dtype=dtype)
        with np.errstate(over="ignore"):
            assert_same_bits(api.download(dtype).ravel(), array.astype(scalar_of(dtype)))
    api.run("copy", field="u", out="i8", dtype="i8")
    assert api.download("i8").ravel().tolist() == [0, 1, 1, 0, 127, -128, -2, 127]


def test_into_a_field_of_another_type_and_grid(api, rng):
    array = rng.normal(size=(6, 5, 4, 3))
    api.upload("u", array)
    api.create_grid("g", gdims=8, mem_order="zyx")
    api.create_field("v", grid="g", dtype="f32x3", axis="z", halo=1)
    api.run("copy", field="u", out="v", out_start=[2, 1, 0])
    assert_same_bits(
        api.download("v"), np.pad(array, [(2, 0), (1, 2), (0, 4), (0, 0)]).astype("f4")
    )

    api.create_field("scalar", grid="g")
    before = snapshot(api)
    api.post("copy", field="u", out="scalar").refused(422, mentions=["f64x3"])
    assert snapshot(api) == before


@pytest.mark.parametrize("row_align", [1, 16, 512])
def test_rows_start_at_multiples_of_row_align(api, row_align):
    api.create_grid("g", gdims=[7, 9, 11], axis_contiguous=True)
    for dim, axis in enumerate("xyz"):
        field = api.create_field(
            axis, grid="g", dtype="u8x3", axis=axis, halo=1, row_align=row_align
        )
        for pencil in field["pencils"]:
            assert pencil["pitch"] == -(-3 * pencil["shape"][dim] // row_align) * row_align


MEMORIES = [{"row_align": 128}, {"memory": "host"}, {"memory": "host", "row_align": 32}]


@pytest.mark.parametrize("settings", MEMORIES, ids=str)
def test_transposes_of_pinned_and_pitched_fields(api, backend, rng, settings):
    chosen = backend
    if backend == "direct" and "memory" in settings and api.service.machine.device == "cuda":
        chosen = "auto"  # other processes cannot map pinned memory
    random_transposes(api, rng, 5, chosen, **settings)


@pytest.mark.parametrize("settings", MEMORIES, ids=str)
def test_halos_of_pinned_and_pitched_fields(api, rng, settings):
    random_halos(api, rng, 8, **settings)
    random_halos(api, rng, 8, "mpi", **settings)


def test_a_transpose_keeps_memory_and_pitch(api):
    api.create_grid("g", gdims=[7, 9, 11])
    api.create_field("u", grid="g", memory="host", row_align=256)
    api.run("transpose", field="u", to="z")
    model.assert_has(api.get("/v1/fields/u"), {"memory": "host", "row_align": 256, "axis": "z"})
