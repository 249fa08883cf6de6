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


def test_a_pattern_in_a_complex_transform_is_points(api, rng):
    api.upload("u", noise(rng, [6, 4, 5], "c128"))
    api.run("fft", field="u", axes=["x", "z"])
    assert api.get("/v1/fields/u")["basis"] == ["fourier", "points", "fourier"]
    api.run("fill", field="u", value=1)
    assert "basis" not in api.get("/v1/fields/u")
    total = np.mean(np.abs(api.download("u")) ** 2) / 2
    assert api.run("spectrum", fields="u")["total"] == pytest.approx(total)


@pytest.mark.parametrize(
    ("dtype", "kinds"),
    [("f64", "dct2"), ("f64", ["fourier", "dst1", "dct4"]), ("c128", "fourier")],
)
def test_modes_that_are_sent_back_are_still_those_modes(api, rng, dtype, kinds):
    u = noise(rng, [6, 4, 5], dtype)
    api.upload("u", u)
    api.run("fft", field="u", kinds=kinds)
    api.upload("u", 2 * api.download("u"))
    api.run("fft", field="u", direction="inverse")
    assert_close(api.download("u"), 2 * u)


@pytest.mark.prefers_ranks(1, 4)
def test_a_real_transform_is_inverted_in_any_order_of_axes(api, rng):
    for _ in range(12):
        u, settings = noisy_field(api, rng, "u", model.pick(rng, ["f64", "f32"]))
        norm = model.pick(rng, NORMS)
        api.run("fft", field="u", norm=norm)
        first = model.pick(rng, ["x", "xy", "xz"])
        left = [axis for axis in range(3) if "xyz"[axis] not in first]
        api.run("fft", field="u", direction="inverse", axes=list(first), norm=norm)
        basis = ["fourier" if axis in left else "points" for axis in range(3)]
        assert api.get("/v1/fields/u")["basis"] == basis
        expected = np.fft.fftn(u, axes=left, norm=norm)
        tolerance = 1e3 * np.finfo(u.dtype).eps
        np.testing.assert_allclose(
            api.download("u"), expected, atol=tolerance * abs(expected).max(), err_msg=str(settings)
        )
        api.run("fft", field="u", direction="inverse", axes=left, norm=norm)
        np.testing.assert_allclose(api.download("u"), u, atol=tolerance)
        api.clear()


def test_an_inverse_that_is_told_to_be_real_is_numpys(api, rng):
    u = noise(rng, [6, 4, 5], "f64")
    api.upload("u", u)
    api.run("fft", field="u")
    api.run("fft", field="u", direction="inverse", axes="x", real_nx=6)
    assert api.get("/v1/fields/u")["basis"] == ["points", "fourier", "fourier"]
    assert_close(api.download("u"), np.fft.irfft(np.fft.rfftn(u, axes=(2, 1, 0)), 6, axis=0))


def test_a_power_spectrum_inverts_to_the_autocorrelation(api, rng):
    u = noise(rng, [64, 3, 2], "f64")
    api.upload("u", u)
    api.run("fft", field="u", out="h", axes="x")
    assert api.run("compute", expr="abs(h)**2", out="power")["dtype"] == "f64"
    api.run("reduce", field="power", axes=["y", "z"], op="max", out="envelope")
    for name in ("power", "envelope"):
        api.run("fft", field=name, direction="inverse", axes="x")
    lags = [(u * np.roll(u, -lag, axis=0)).sum(axis=0) for lag in range(64)]
    assert_close(api.download("power"), np.array(lags))
    envelope = (abs(np.fft.rfft(u, axis=0)) ** 2).max(axis=(1, 2))
    assert_close(api.download("envelope")[:, 0, 0], np.fft.irfft(envelope))


@pytest.mark.prefers_ranks(1, 4)
def test_real_modes_behave_as_the_same_modes_held_as_complex(api, rng):
    for _ in range(12):
        _, settings = noisy_field(api, rng, "u", model.pick(rng, ["f64", "c128"]))
        axes = list(model.pick(rng, ["xyz", "x", "z", "xy", "yz"]))
        kinds = model.pick(rng, ["fourier", ["fourier", "dct2", "fourier"]])
        api.run("fft", field="u", axes=axes, kinds=kinds)
        walls = ["periodic", "neumann" if kinds != "fourier" else "periodic", "periodic"]
        others = [axis for axis in "xyz" if axis not in axes]
        found = []
        for name, dtype in (("real", "f64"), ("complex", "c128")):
            api.run("compute", expr="abs(u)", out=name, dtype=dtype)
            api.run("poisson", field=name, out=f"{name}.solved", boundary=walls)
            api.run("fft", field=name, out=f"{name}.back", direction="inverse", axes=axes)
            found.append([np.array(api.run("spectrum", fields=name)["energy"])])
            if others:
                api.run("fft", field=name, axes=others)
            found[-1] += [api.download(name + part) for part in ("", ".solved", ".back")]
        for real, held_as_complex in zip(*found):
            if real.shape == held_as_complex.shape:  # or only the real one could be halved
                np.testing.assert_allclose(real, held_as_complex, atol=1e-9, err_msg=str(settings))
        assert found[0][-1].shape == tuple(settings["grid"]["gdims"])
        api.clear()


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
