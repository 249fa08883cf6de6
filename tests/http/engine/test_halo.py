"""Halo updates, held against three literal passes in NumPy. Every cell is preset to noise."""

import numpy as np
import pytest

from harness import model
from harness.arrays import index_pattern, random_bits
from harness.scenarios import halo_and_check, random_halos


@pytest.mark.prefers_ranks(1, 2, 3, 4, 6)
def test_random_widths_sides_axes_and_splits(api, halo_backend, rng):
    random_halos(api, rng, 25, halo_backend)


@pytest.mark.prefers_ranks(2)
@pytest.mark.parametrize("force_exchange", [False, True])
def test_wrapping_from_a_ranks_own_data(api, halo_backend, rng, force_exchange):
    grid = {"gdims": [4, 6, 8], "pdims": [api.ranks, 1]}
    options = {"periodic": [False, False, True], "force_exchange": force_exchange}
    for axis in "xyz":
        for width in (1, 2):
            layout = {"axis": axis, "halo": width}
            halo_and_check(api, rng, grid, "f64", layout, halo_backend, **options)


@pytest.mark.ranks(3, 4)
def test_low_and_high_neighbours_are_not_swapped(api, halo_backend):
    api.create_grid("g", gdims=[1, api.ranks, 1], pdims=[api.ranks, 1])
    api.create_field("u", grid="g", dtype="i32", halo=[0, 1, 0])
    api.run("fill", field="u", pattern="index")
    result = api.run("halo", field="u", periodic=True, backend=halo_backend)
    model.assert_has(result, {"backend": halo_backend, "bytes": 2 * 4 * api.ranks})
    for rank in range(api.ranks):
        held = np.frombuffer(api.buffer("u", rank), "i4").tolist()
        assert held == [(rank - 1) % api.ranks, rank, (rank + 1) % api.ranks]


@pytest.mark.parametrize(
    ("gdims", "halo"),
    [
        pytest.param([6, 8, 8], [0, 1, 2], id="a width for each axis"),
        pytest.param([3, 8, 8], [1, 5, 5], id="wider than the neighbour"),
        pytest.param([2, 5, 3], [5, 11, 7], id="wider than the domain"),
        pytest.param([4, 2, 1], [1, 2, 1], id="empty pencils"),
        pytest.param([70, 67, 65], [2, 2, 2], id="many tiles"),
        pytest.param([4, 4, 4], [0, 0, 0], id="no halo"),
    ],
)
@pytest.mark.parametrize("periodic", [False, True])
def test_widths(api, halo_backend, rng, gdims, halo, periodic):
    for pdims in model.process_grids(api.ranks):
        grid, layout = {"gdims": gdims, "pdims": pdims}, {"halo": halo, "padding": [1, 0, 1]}
        halo_and_check(api, rng, grid, "f32", layout, halo_backend, periodic=periodic)


@pytest.mark.ranks(4)
def test_by_default_boundary_values_survive_but_corners_take_the_neighbours(api, halo_backend):
    api.create_grid("g", gdims=[2, 4, 4], pdims=[2, 2])
    api.create_field("u", grid="g", halo=[0, 1, 1])
    for rank in range(4):
        api.upload("u", np.full(2 * 4 * 4, rank, "f8").tobytes(), f"pencils/{rank}")
    api.run("halo", field="u", backend=halo_backend)
    assert api.download("u", "pencils/0", format="npy")[0].tolist() == [
        [0, 0, 0, 1],
        [0, 0, 0, 1],
        [0, 0, 0, 1],
        [2, 2, 2, 3],
    ]


def test_periodic_halos_equal_numpys_wrap_after_each_change(api, halo_backend):
    gdims, widths = [5, 7, 6], [(2, 2), (1, 1), (3, 3)]
    api.create_grid("g", gdims=gdims, axis_contiguous=True, halo_backend=halo_backend)
    pencils = api.create_field("u", grid="g", axis="z", halo=[2, 1, 3])["pencils"]
    for factor in (1, -2, 3):
        api.upload("u", factor * index_pattern(gdims))
        api.run("halo", field="u", periodic=True)
        wrapped = np.pad(factor * index_pattern(gdims), widths, "wrap")
        for rank, pencil in enumerate(pencils):
            held = api.download("u", f"pencils/{rank}", format="npy")
            assert np.array_equal(held, wrapped[model.box(pencil["start"], pencil["shape"])])


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("count", [3, 9])
def test_several_fields_at_once(api, halo_backend, rng, count):
    grid, layout = {"gdims": [5, 6, 7]}, {"axis": "y", "halo": [1, 2, 1], "padding": [1, 0, 0]}
    grid["pdims"] = api.create_grid("g", **grid)["pdims"]
    fields = {}
    for name in (f"u{i}" for i in range(count)):
        api.create_field(name, grid="g", dtype="f32", **layout)
        fields[name] = model.Field(grid, random_bits(rng, grid["gdims"], "f32"), **layout)
        fields[name].scramble(rng, "f32", api, name)
    options = {"periodic": [True, False, True]}
    result = api.run("halo", fields=list(fields), backend=halo_backend, **options)
    for name, field in fields.items():
        field.update_halos(**options)
        field.assert_held_by(api, name, name)
    assert result["bytes"] == count * api.run("halo", field="u0", **options)["bytes"]


@pytest.mark.ranks(2)
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"fields": ["u", "wide"]}, "differs from the first"),
        ({"fields": ["u", "u"]}, "twice"),
        ({"fields": []}, "empty"),
        ({"fields": ["u"], "field": "u"}, "both given"),
    ],
)
def test_fields_that_cannot_go_together_are_refused(api, keys, words):
    api.create_grid("g", gdims=4)
    api.create_field("u", grid="g", halo=1)
    api.create_field("wide", grid="g", halo=2)
    api.post("halo", **keys).refused(422, "fields", [words])
