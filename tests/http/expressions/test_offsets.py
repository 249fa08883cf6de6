"""Offsets on named values, and long ones, against np.pad and np.roll."""

import numpy as np
import pytest

from harness import model
from harness.expressions import grid_like, random_boundary, random_layout, shifted


def lay_out(api, rng, shape, **arrays):
    api.create_grid("g", **grid_like(rng, api.ranks, shape))
    for name, array in arrays.items():
        dtype = "c128" if np.iscomplexobj(array) else "f64"
        api.create_field(name, grid="g", dtype=dtype, **random_layout(rng))
        api.upload(name, array)


def computed(api, expr, **keys):
    api.run("compute", expr=expr, out="result", **keys)
    return api.download("result")


@pytest.mark.parametrize("seed", range(4))
def test_a_named_value_shifts_each_input_by_its_own_rule(api, seed):
    rng, shape = np.random.default_rng(seed), (7, 6, 5)
    u, re, im = rng.standard_normal((3, *shape))
    h = rng.standard_normal(5)
    lay_out(api, rng, shape, u=u, c=re + 1j * im)
    rules = {name: random_boundary(rng) for name in ("u", "c", "h")}
    a, b, c = rng.integers(-2, 3, (3, 3))
    text = f"d = u{a.tolist()} * h - c; e = d{b.tolist()} + 2 * u; e{c.tolist()} - d"

    def read(name, array, offsets):
        return shifted(np.broadcast_to(array, shape), offsets.tolist(), rules[name])

    def d(at):
        return read("u", u, a + at) * read("h", h, at) - read("c", re + 1j * im, at)

    ours = computed(api, text, let={"h": {"axis": "z", "values": h}}, boundaries=rules)
    expected = d(b + c) + 2 * read("u", u, c) - d(0 * c)
    assert np.array_equal(ours, expected), (text, rules)


def test_a_vorticity_can_be_differentiated_again(api, rng):
    u, v = rng.standard_normal((2, 7, 6, 5))
    api.upload("velocity", np.stack([u, v], -1))
    text = """u = lane(velocity, 0); v = lane(velocity, 1)
              curl = (v[1,0,0] - v) - (u[0,1,0] - u)
              curl[0,0,1] - curl[0,0,-1] + (u * v)[1,0,0][1,0,0]"""
    curl = (np.roll(v, -1, 0) - v) - (np.roll(u, -1, 1) - u)
    expected = np.roll(curl, -1, 2) - np.roll(curl, 1, 2) + np.roll(u * v, -2, 0)
    assert np.array_equal(computed(api, text, boundary="periodic"), expected)


def test_indices_and_modes_move_with_a_value(api):
    api.create_grid("g", gdims=[4, 5, 3])
    x, y, _ = np.indices((4, 5, 3))
    modes = np.roll(np.fft.fftfreq(5, 1 / 5), -1).round()
    ours = computed(api, "i = index(x) + 10 * mode(y); i[-2,1,7]", grid="g")
    assert np.array_equal(ours, x - 2 + 10 * modes[y])


def test_offsets_as_long_as_the_axis(api, rng):
    for _ in range(5):
        api.clear()
        shape = rng.permutation([3, 37, 70]).tolist()
        lay_out(api, rng, shape, u=(u := rng.standard_normal(shape)))
        boundary = random_boundary(rng)
        reads = [
            [model.pick(rng, [n, -n, 0, *rng.integers(-n, n, 3).tolist()]) for n in shape]
            for _ in range(2)
        ]
        out = model.pick(rng, ["u", "v"])
        api.run("compute", expr="u + u{} * u{}".format(*reads), out=out, boundary=boundary)
        expected = u + shifted(u, reads[0], boundary) * shifted(u, reads[1], boundary)
        assert np.array_equal(api.download(out), expected), (shape, reads, boundary)


@pytest.mark.parametrize("low", ["periodic", "edge"])
def test_a_periodic_offset_may_go_round_many_times(api, rng, low):
    api.upload("u", u := rng.standard_normal((40, 37, 3)))
    ours = computed(api, "u[1000000039,110,50]", boundary=[[low, "periodic"]] * 3)
    assert np.array_equal(ours, np.roll(u, (-1000000039, -110, -50), (0, 1, 2)))


def test_offsets_that_are_refused(api):
    api.upload("u", np.zeros((20, 3, 3)))
    api.upload("i", np.full((20, 3, 3), 2**52))
    for expr, boundary, mention in [
        ("u[21,0,0]", "edge", "periodic"),
        ("d = u[20,0,0] + 1; d[1,0,0]", 0, "21 points away"),
        ("d = u + 1; d[0,-1,0]", ["edge", [None, "edge"], "edge"], "low edge along y"),
        ("u[1073741823,0,0][1,0,0]", "periodic", "1073741824"),
        ("d = (i + i - i) > 0; d[1,0,0]", "edge", "2^53"),
    ]:
        api.post("compute", expr=expr, out="v", boundary=boundary).refused(422, "expr", [mention])
