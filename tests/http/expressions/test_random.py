"""Random expressions, offsets, rules, types and layouts, against NumPy. The values must have its
bits on any number of ranks; only a sum may depend on the order of its terms."""

import numpy as np
import pytest

from harness import model
from harness.expressions import Scene, grid_like, random_layout

REDUCTIONS = {
    "sum": np.sum,
    "mean": np.mean,
    "min": np.min,
    "max": np.max,
    "absmax": lambda array, axis: np.abs(array).max(axis),
    "norm2": lambda array, axis: np.sqrt(np.square(array).sum(axis)),
}


@pytest.fixture
def rounds(machine):
    """A GPU compiles each expression."""
    return 6 if machine.device == "cuda" else 16


def random_dims(rng):
    return tuple(sorted(rng.choice(3, rng.integers(1, 4), replace=False).tolist()))


def check_compute(api, rng, scene):
    text, expected = scene.expression()
    api.run("compute", expr=text, out="new", **scene.keys)
    np.testing.assert_array_equal(api.download("new"), expected, (text, scene.keys), strict=True)
    api.delete("/v1/fields/new")


@pytest.mark.prefers_ranks(1, 4, 6)
def test_compute(api, rng, rounds):
    for _ in range(rounds):
        scene = Scene(api, rng)
        for _ in range(3):
            check_compute(api, rng, scene)
        api.clear()


def test_every_backend_brings_the_neighbours(api, rng, backend):
    for _ in range(2):
        check_compute(api, rng, Scene(api, rng, transpose_backend=backend))
        api.clear()


@pytest.mark.prefers_ranks(1, 4)
def test_an_input_takes_the_result(api, rng, rounds):
    for _ in range(rounds):
        scene = Scene(api, rng)
        text, expected = scene.expression(2)
        api.run("compute", expr=text, out="u", **scene.keys)
        np.testing.assert_array_equal(api.download("u"), expected, (text, scene.keys))
        api.clear()


@pytest.mark.prefers_ranks(4)
def test_an_existing_out_keeps_its_layout_and_margins(api, rng, rounds):
    for _ in range(rounds // 2):
        scene = Scene(api, rng)
        grid, layout = grid_like(rng, api.ranks, scene.shape), random_layout(rng)
        api.create_grid("other", **grid)
        api.create_field("out", grid="other", dtype="f64", **layout)
        text, expected = scene.expression(2)
        expected = np.where(np.isfinite(expected) & (expected != 0), expected, 1).astype("f8")
        field = model.Field(grid, expected, **layout)
        field.scramble(rng, "f64", api, "out")
        field.set_owned(expected)
        text = f"t = {text}; where(isfinite(t) & (t != 0), t, 1)"
        api.run("compute", expr=text, out="out", **scene.keys)
        field.assert_held_by(api, "out", text)
        api.clear()


@pytest.mark.prefers_ranks(1, 6)
def test_reduce(api, rng, rounds):
    for _ in range(rounds):
        scene = Scene(api, rng)
        for _ in range(3):
            (text, values), op, dims = (
                scene.expression(2),
                model.pick(rng, [*REDUCTIONS]),
                random_dims(rng),
            )
            value = api.run("reduce", expr=text, op=op, axes=dims, **scene.keys)["value"]
            with np.errstate(all="ignore"):
                expected = REDUCTIONS[op](values.astype("f8"), axis=dims)
            rounding = 1e-14 * np.abs(values[np.isfinite(values)]).sum(dtype="f8")
            rounding *= op in ("sum", "mean", "norm2")
            context = str((text, op, dims, scene.keys))
            np.testing.assert_allclose(
                np.array(value, "f8"), expected, 0, rounding, err_msg=context
            )
        api.clear()


@pytest.mark.prefers_ranks(1, 6)
def test_histogram(api, rng, rounds):
    for _ in range(rounds):
        scene = Scene(api, rng)
        (text, values), dims = scene.expression(2), random_dims(rng)
        values = values.astype("f8")
        bins = model.pick(rng, [1, 7, 64, np.sort(rng.uniform(-3, 3, 9))])
        result = api.run("histogram", expr=text, bins=bins, axes=dims, **scene.keys)
        edges = np.histogram_bin_edges(values[np.isfinite(values)], bins)
        kept = [dim for dim in range(3) if dim not in dims]
        rows = values.transpose(*kept, *dims).reshape(*(scene.shape[dim] for dim in kept), -1)
        counts = np.apply_along_axis(lambda row, edges=edges: np.histogram(row, edges)[0], -1, rows)
        assert result["edges"] == edges.tolist(), text
        assert result["counts"] == counts.tolist(), text
        assert result["nan"] == np.isnan(values).sum()
        assert result["outside"] == values.size - counts.sum() - result["nan"]
        api.clear()
