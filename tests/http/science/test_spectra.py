"""Spectra along some axes, by plane, and with shells of any width."""

from fractions import Fraction

import numpy as np
import pytest

from harness import model
from harness.signals import noise, noisy_field, tolerance

TAU = 2 * np.pi


def expected_spectra(u, axes, keep, lengths=(TAU,) * 3, width=1):
    """The energy by kept point and shell, and the modes of each shell."""
    axes, keep = sorted(axes), sorted(keep)
    energy = np.abs(np.fft.fftn(u.astype(complex), axes=axes, norm="forward")) ** 2 / 2
    energy = energy.mean(tuple({0, 1, 2} - {*axes, *keep}), keepdims=True)
    squares = ((np.fft.fftfreq(u.shape[d], lengths[d] / u.shape[d]) * TAU) ** 2 for d in axes)
    shells = np.rint(np.sqrt(sum(np.ix_(*squares))) / width).astype(int).ravel()
    rows = np.moveaxis(energy, keep, range(len(keep))).reshape(-1, len(shells))
    sums = [np.bincount(shells, row) for row in rows]
    return np.reshape(sums, [*(u.shape[dim] for dim in keep), -1]), np.bincount(shells)


def assert_spectra(result, u, energy, modes, context):
    total = np.mean(np.abs(u) ** 2) / 2
    assert result["modes"] == modes.tolist(), context
    assert np.shape(result["energy"]) == energy.shape, context
    assert np.abs(result["energy"] - energy).max() <= tolerance(u) * energy.max(), context
    assert result["total"] == pytest.approx(total, rel=tolerance(u)), context


def random_roles(rng):
    order, count = rng.permutation(3).tolist(), model.pick(rng, [1, 1, 2, 3])
    return order[:count], [dim for dim in order[count:] if rng.random() < 0.6]


@pytest.mark.prefers_ranks(1, 4)
def test_random_axes_keep_and_widths(api, rng):
    for _ in range(30):
        u, settings = noisy_field(api, rng, "u")
        (axes, keep), lengths = random_roles(rng), rng.uniform(3, 9, 3)
        width = model.pick(rng, [1, 0.37, 2.5])
        if u.real.dtype == float and rng.random() < 0.4 and len(keep) < 2:
            done = [dim for dim in range(3) if dim not in keep][: model.pick(rng, [1, 2, 3])]
            api.run("fft", field="u", axes=done, norm=model.pick(rng, ["backward", "ortho"]))
        request = {"axes": axes, "keep": keep, "lengths": lengths, "shell_width": width}
        result = api.run("spectrum", fields="u", **request)
        energy, modes = expected_spectra(u, axes, keep, lengths, width)
        assert_spectra(result, u, energy, modes, (settings, request))
        assert result["k"] == pytest.approx(width * np.arange(len(modes)))
        assert result["keep"] == ["xyz"[dim] for dim in sorted(keep)]
        api.clear()


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("dtype", ["f64", "c128"])
def test_long_rows_give_the_same_bits_each_time(api, rng, dtype):
    u = noise(rng, [150, 70, 37], dtype)
    api.upload("u", u)
    for axes, keep, width in [
        ([0, 1, 2], [], 1),
        ([0, 1, 2], [], 0.0173),
        ([0, 1, 2], [], 11.3),
        ([0], [2], 1),
        ([1], [], 1),
        ([2], [0], 1),
        ([1, 2], [0], 2.9),
    ]:
        request = {"fields": "u", "axes": axes, "keep": keep, "shell_width": width}
        first, *others = (
            api.request("POST", "/v1/spectrum", request).json["result"] for _ in "abc"
        )
        assert_spectra(first, u, *expected_spectra(u, axes, keep, width=width), request)
        assert all(other["energy"] == first["energy"] for other in others), request


@pytest.mark.prefers_ranks(1, 4)
@pytest.mark.parametrize("points", [3000, 16384])
def test_few_long_lines_give_the_same_bits_each_time(api, rng, points):
    """Several warps of a GPU then share a line, whose shells hold one mode or all of them."""
    u = noise(rng, [70, points, 1], "f64")
    api.upload("u", u)
    for width in (0.3, 1, 97.3, 1e5):
        first, *others = (api.run("spectrum", fields="u", shell_width=width) for _ in "abc")
        assert_spectra(first, u, *expected_spectra(u, [0, 1, 2], [], width=width), width)
        assert all(other["energy"] == first["energy"] for other in others)


def test_the_lanes_of_a_vector_add_up_in_each_plane(api, rng):
    u = noise(rng, [8, 5, 4], "f64x3")
    api.upload("u", u)
    result = api.run("spectrum", fields="u", keep="z")
    energies, modes = zip(*(expected_spectra(u[..., lane], [0, 1], [2]) for lane in range(3)))
    np.testing.assert_allclose(result["energy"], sum(energies), atol=1e-13)
    assert (result["modes"], result["axes"]) == (modes[0].tolist(), ["x", "y"])


@pytest.mark.parametrize("periods", [2, 6, 10, 14, 22, 26, 30, 98])
def test_a_mode_between_two_shells_goes_to_the_even_one(api, periods):
    """With a length of `periods` times 2 pi, mode m has k = m / periods."""
    api.upload("u", np.ones((600, 1, 1)))
    shells = [round(Fraction(min(m, 600 - m), periods)) for m in range(600)]
    for request in [
        {"lengths": periods * TAU},
        {"lengths": 0.7, "shell_width": periods * TAU / 0.7},
    ]:
        assert api.run("spectrum", fields="u", **request)["modes"] == np.bincount(shells).tolist()


def test_diagonal_modes_between_two_shells(api):
    """(3, 4, 0) / 10, (5, 12, 0) / 26 and (2, 3, 6) / 14 all have the length of a half."""
    api.upload("u", np.ones((26, 26, 14)))
    numbers = np.ix_(*(np.fft.fftfreq(n, 1 / n).round() ** 2 for n in (26, 26, 14)))
    for periods in (10, 14, 26):
        shells = np.rint(np.sqrt(sum(numbers)) / periods).astype(int)  # exact at the halves
        found = api.run("spectrum", fields="u", lengths=periods * TAU)["modes"]
        assert found == np.bincount(shells.ravel()).tolist()


@pytest.mark.parametrize("kind", ["dct2", "dst2", "dct4", "dst4"])
def test_cosine_modes_give_the_spectrum_of_the_mirrored_field(api, rng, kind):
    u = noise(rng, [4, 3, 7], "f64")
    mirrored = np.dstack([u, u[..., ::-1] * (1 if kind in ("dct2", "dst4") else -1)])
    if kind[3] == "4":
        mirrored = np.dstack([mirrored, -mirrored])
    lengths = [TAU, TAU, 1.3 * mirrored.shape[2] / 7]
    energy, _ = expected_spectra(mirrored, [0, 2], [1], lengths)
    api.upload("u", u)
    for norm in ("backward", "ortho", "forward"):
        api.run("fft", field="u", out="modes", kinds=kind, axes="z", norm=norm)
        result = api.run("spectrum", fields="modes", keep="y", lengths=[TAU, TAU, 1.3])
        shells = len(result["k"])
        np.testing.assert_allclose(result["energy"], energy[:, :shells], atol=1e-13)
        assert result["total"] == pytest.approx(np.mean(u**2) / 2)
        assert sum(result["modes"]) == 4 * 7


def test_shells_that_do_not_suit_the_lengths_bring_a_warning(api):
    api.upload("u", np.ones((16, 16, 16)))
    for lengths, shells in [(2000, 1), (0.001, 87063)]:
        reply = api.request("POST", "/v1/spectrum", {"fields": "u", "lengths": lengths})
        assert len(reply.json["result"]["k"]) == shells
        width = float(reply.json["warning"].split("shell_width of ")[1].split()[0])
        job = api.post("spectrum", fields="u", lengths=lengths, shell_width=width).json
        assert "warning" not in job
        assert job["result"]["modes"][:2] == [1, 18]
    for lengths in (TAU, 2 * TAU, [6, 3, 1]):
        assert "warning" not in api.post("spectrum", fields="u", lengths=lengths).json


def test_kept_axes_lead_the_table(api, rng):
    u = noise(rng, [6, 2, 3], "f64")
    api.upload("u", u)
    reply = api.post("spectrum", {"Accept": "text/csv"}, fields="u", keep=["z", "y"])
    header, *lines = reply.body.decode().splitlines()
    assert header == "y,z,k,energy,modes"
    energy, modes = expected_spectra(u, [0], [1, 2])
    expected = [[*at, energy[at], modes[at[2]]] for at in np.ndindex(energy.shape)]
    np.testing.assert_allclose(np.loadtxt(lines, delimiter=","), expected, atol=1e-13)


def test_refusals(api):
    api.upload("u", np.ones((8, 8, 8)))
    api.run("fft", field="u", out="modes", kinds="dct2", axes="z")
    for request, param, mentions in [
        ({"shell_width": 0}, "shell_width", ["positive"]),
        ({"shell_width": 1e-9}, "shell_width", ["larger"]),
        ({"shell_width": 1e-100, "lengths": 1e-100}, "shell_width", ["larger"]),
        ({"shell_width": 1e-4, "keep": ["y", "z"]}, "keep", ["64 spectra"]),
        ({"axes": "x", "keep": "x"}, "keep", ["both"]),
        ({"keep": ["x", "y", "z"]}, "axes", ["no axis"]),
        ({"keep": "w"}, "keep", []),
        ({"axes": []}, "axes", []),
        ({"fields": "modes", "keep": "z"}, "keep", ["inverse"]),
        ({"fields": ["u", "modes"]}, "fields", ["dct2"]),
    ]:
        api.post("spectrum", **{"fields": "u", **request}).refused(422, param, mentions)


def test_out_takes_the_energies_along_the_first_axis_that_is_not_kept(api, rng):
    u, v = rng.standard_normal((2, 8, 6, 5))
    api.create_grid("g", gdims=u.shape)
    api.create_field("u", grid="g", coordinates={"z": [0, 1, 3, 6, 10]}, time=2)
    api.upload("u", u)
    api.upload("v", v)
    for axes, keep in [([0, 1, 2], []), ([0], [2]), ([2], [0]), ([1], [0, 2]), ([0], [2])]:
        keys = {"axes": ["xyz"[dim] for dim in axes], "keep": ["xyz"[dim] for dim in keep]}
        out = "e" + "".join(keys["keep"])
        result = api.run("spectrum", fields=["u", "v"], out=out, **keys)
        (energy, modes), (more, _) = (expected_spectra(a, axes, keep) for a in (u, v))
        free = [dim for dim in range(3) if dim not in keep]
        stored = api.download(out).transpose(keep + free)
        assert stored.shape == energy.shape + (1,) * (len(free) - 1)
        np.testing.assert_allclose(stored.reshape(energy.shape), energy + more, 1e-12)
        assert (result["out"], result["modes"], "energy" in result) == (out, modes.tolist(), False)
    facts = api.get("/v1/fields/ez")
    assert (facts["coordinates"], facts["time"]) == ({"z": [0, 1, 3, 6, 10]}, 2)
    api.post("spectrum", fields="u", out="v").refused(422, "out")
