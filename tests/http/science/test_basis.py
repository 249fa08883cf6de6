"""A result's basis comes from the operation's inputs, never from what `out` held."""

import numpy as np
import pytest

from harness import model
from harness.signals import assert_close, noise, noisy_field

NORMS = ["backward", "ortho", "forward"]


def test_a_copy_over_a_transform_leaves_none(api, rng):
    api.upload("u", noise(rng, [8, 4, 3], "f64"))
    api.run("fft", field="u", out="work")
    other = noise(rng, [5, 4, 3], "c128")
    api.upload("other", other)
    api.run("copy", field="other", out="work")
    api.run("fft", field="work", direction="inverse")
    model.assert_has(api.get("/v1/fields/work"), {"dtype": "c128", "gdims": [5, 4, 3]})
    assert_close(api.download("work"), np.fft.ifftn(other))


def transform_some_axes(api, rng, name):
    """Gives each transform that was made, as the keys of its inverse."""
    steps = []
    for axes in model.pick(rng, [["xyz"], ["x"], ["z"], ["xy"], ["x", "zy"], ["y", "x"]]):
        steps.append({"axes": list(axes), "norm": model.pick(rng, NORMS)})
        api.run("fft", field=name, **steps[-1])
    return steps


@pytest.mark.prefers_ranks(1, 4)
def test_modes_are_not_transformed_again(api, rng):
    for _ in range(16):
        u, settings = noisy_field(api, rng, "u", model.pick(rng, ["f64", "c128"]))
        lengths = rng.uniform(3, 9, 3)
        api.run("copy", field="u", out="modes")
        steps = transform_some_axes(api, rng, "modes")
        expected, found = (api.run("spectrum", fields=f, lengths=lengths) for f in ("u", "modes"))
        assert found["modes"] == expected["modes"], (settings, steps)
        assert found["energy"] == pytest.approx(expected["energy"], abs=1e-12), (settings, steps)
        assert found["total"] == pytest.approx(np.mean(np.abs(u) ** 2) / 2)
        api.run("spectrum", fields=["u", "modes"])

        api.run("poisson", field="u", lengths=lengths)
        mean = api.run("poisson", field="modes", lengths=lengths)["mean_removed"]
        assert complex(*mean) == pytest.approx(u.mean(), abs=1e-12)
        for step in reversed(steps):
            api.run("fft", field="modes", direction="inverse", **step)
        np.testing.assert_allclose(api.download("modes"), api.download("u"), atol=1e-11)
        api.clear()


def test_new_values_in_a_complex_transform_are_points(api, rng):
    u = noise(rng, [6, 4, 5], "c128")
    for refill in (lambda: api.upload("u", u), lambda: api.run("fill", field="u", value=1)):
        api.upload("u", u)
        api.run("fft", field="u", axes=["x", "z"])
        assert api.get("/v1/fields/u")["basis"] == ["fourier", "points", "fourier"]
        refill()
        assert "basis" not in api.get("/v1/fields/u")
        total = np.mean(np.abs(api.download("u")) ** 2) / 2
        assert api.run("spectrum", fields="u")["total"] == pytest.approx(total)


def test_low_modes_can_be_cut_out_of_a_transform_and_patched_into_one(api, rng):
    u = noise(rng, [12, 4, 3], "f64")
    modes = np.fft.rfft(u, axis=0)
    api.upload("u", u)
    api.run("fft", field="u", axes="x")
    api.upload("few", np.zeros((4, 4, 3), complex))
    api.run("copy", field="u", out="few", count=[4, 4, 3])
    api.run("fft", field="few", out="coarse", axes="x", direction="inverse")
    assert_close(api.download("coarse"), np.fft.irfft(modes[:4], 6, axis=0))
    api.run("fill", field="u", value=0)
    api.run("copy", field="few", out="u")
    api.run("fft", field="u", axes="x", direction="inverse")
    assert_close(api.download("u"), np.fft.irfft(modes[:4], 12, axis=0))


def give_a_past(api, rng, name, like):
    """Leaves other values and any basis in a field with the points, type and layout of `like`."""
    gdims, dtype = like["gdims"], like["dtype"]
    api.create_field(name, grid=like["grid"], dtype=dtype, axis=like["axis"])
    past = model.pick(rng, ["points", "fourier", "halved"]) if dtype == "c128" else "points"
    if past == "halved":
        api.upload("past", noise(rng, [2 * gdims[0] - 1, *gdims[1:]], "f64"))
    else:
        api.upload("past", noise(rng, gdims, dtype))
    if past == "points":
        api.run("copy", field="past", out=name)
    else:
        api.run("fft", field="past", out=name, norm=model.pick(rng, NORMS))


def observed(api, name):
    field = api.get(f"/v1/fields/{name}")
    spectrum = api.run("spectrum", fields=name)["energy"]
    api.run("fft", field=name, out=f"{name}.back", direction="inverse")
    words = {key: field.get(key) for key in ("gdims", "dtype", "basis", "real_nx")}
    return words, api.download(name), spectrum, api.download(f"{name}.back")


OPERATIONS = [
    ("transpose", {"to": "y"}),
    ("copy", {}),
    ("reduce", {"axes": "z", "op": "mean"}),
    ("reduce", {"axes": "y", "op": "max"}),
    ("fft", {}),
    ("fft", {"axes": "y", "norm": "ortho"}),
    ("fft", {"direction": "inverse"}),
    ("poisson", {}),
]


@pytest.mark.parametrize(("operation", "keys"), OPERATIONS)
def test_no_result_depends_on_what_out_held(api, rng, operation, keys):
    for _ in range(6):
        _, settings = noisy_field(api, rng, "u", model.pick(rng, ["f64", "c128"]))
        if rng.random() < 0.6:
            transform_some_axes(api, rng, "u")
        api.run(operation, field="u", out="fresh", **keys)
        give_a_past(api, rng, "used", api.get("/v1/fields/fresh"))
        api.run(operation, field="u", out="used", **keys)
        expected, found = observed(api, "fresh"), observed(api, "used")
        assert found[0] == expected[0], settings
        for values, wanted in zip(found[1:], expected[1:]):
            assert_close(np.array(values), np.array(wanted), settings)
        api.clear()
