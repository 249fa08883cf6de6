"""Energy spectra and Poisson problems."""

import numpy as np
import pytest

from harness import model
from harness.arrays import assert_same_bits
from harness.signals import FLOATS, assert_close, noise, noisy_field, tolerance

TAU = 2 * np.pi


def squared_wavenumbers(shape, lengths):
    return sum(
        np.ix_(*((np.fft.fftfreq(n, 1 / n) * TAU / side) ** 2 for n, side in zip(shape, lengths)))
    )


def shell_sums(array, lengths=(TAU,) * 3):
    shells = np.rint(np.sqrt(squared_wavenumbers(array.shape, lengths))).astype(int).ravel()
    energy = np.abs(np.fft.fftn(array.astype(complex)) / array.size) ** 2 / 2
    return np.bincount(shells, energy.ravel()), np.bincount(shells)


@pytest.mark.prefers_ranks(1, 4)
def test_taylor_green_has_all_its_energy_in_shell_2(api):
    x, y, z = np.meshgrid(*[np.arange(16) * TAU / 16] * 3, indexing="ij")
    velocity = [np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z), 0 * x]
    for name, component in zip("uvw", velocity):
        api.upload(name, component)
    api.upload("vector", np.stack(velocity, axis=-1))
    for fields in (["u", "v", "w"], "vector"):
        result = api.run("spectrum", fields=fields)
        assert result["k"] == list(range(15))
        assert result["energy"] == pytest.approx([0, 0, 0.125] + [0] * 12, abs=1e-15)
        assert result["total"] == pytest.approx(0.125, abs=1e-15)
        assert (result["modes"][:2], sum(result["modes"])) == ([1, 18], 16**3)
        assert result["lengths"] == [TAU] * 3


@pytest.mark.prefers_ranks(1, 3, 4)
def test_spectra_of_random_fields(api, rng):
    for _ in range(20):
        u, settings = noisy_field(api, rng, "u")
        v, _ = noisy_field(api, rng, "v", settings["dtype"], u.shape)
        lengths = rng.uniform(1, 20, 3) / model.pick(rng, [1, 1, 1000])
        result = api.run("spectrum", fields=["u", "v"], lengths=lengths)
        (of_u, modes), (of_v, _) = shell_sums(u, lengths), shell_sums(v, lengths)
        assert result["modes"] == modes.tolist(), settings
        total = (np.mean(np.abs(u) ** 2) + np.mean(np.abs(v) ** 2)) / 2
        assert np.abs(result["energy"] - (of_u + of_v)).max() < tolerance(u) * total, settings
        assert result["total"] == pytest.approx(total, rel=tolerance(u)), settings
        assert_same_bits(api.download("u"), u)
        api.clear()


def test_a_spectrum_as_a_table(api, rng):
    u = noise(rng, [8, 6, 5], "f64")
    api.upload("u", u)
    lines = api.post("spectrum", {"Accept": "text/csv"}, fields=["u"]).body.decode().splitlines()
    assert lines[0] == "k,energy,modes"
    energy, modes = shell_sums(u)
    assert_close(np.loadtxt(lines[1:], delimiter=","), np.c_[range(len(modes)), energy, modes])


def test_nan_reaches_the_results(api):
    api.upload("u", np.full((4, 4, 4), np.nan))
    assert api.run("spectrum", fields="u")["total"] == "nan"
    assert api.run("poisson", field="u")["mean_removed"] == "nan"


def test_refusals(api):
    api.upload("u", np.ones((8, 8, 8)))
    api.upload("small", np.ones((8, 8, 4)))
    api.upload("whole", np.ones((8, 8, 8), np.int32))
    for operation, request, param in [
        ("spectrum", {}, "fields"),
        ("spectrum", {"fields": []}, "fields"),
        ("spectrum", {"fields": ["u", 1]}, "fields"),
        ("spectrum", {"fields": ["u", "small"]}, "fields"),
        ("spectrum", {"fields": "whole"}, "fields"),
        ("spectrum", {"fields": "u", "lengths": 1e-9}, "lengths"),
        ("spectrum", {"fields": "u", "lengths": [1, 0, 1]}, "lengths"),
        ("poisson", {"field": "u", "lengths": -1}, "lengths"),
        ("poisson", {"field": "u", "operator": "fd4"}, "operator"),
        ("poisson", {"field": "u", "out": "small"}, "out"),
        ("poisson", {"field": "whole"}, "field"),
    ]:
        api.post(operation, **request).refused(422, param)
    api.post("spectrum", fields=["u", "nobody"]).refused(404, "fields")


@pytest.mark.prefers_ranks(1, 4)
def test_poisson_removes_and_reports_a_mean(api):
    x, y, z = np.meshgrid(*(np.arange(n) * TAU / n for n in (16, 12, 9)), indexing="ij")
    u = np.sin(x) * np.cos(2 * y) * np.sin(3 * z)
    api.upload("f", 2.5 - 14 * u)
    result = api.run("poisson", field="f", out="u")
    assert result["mean_removed"] == pytest.approx(2.5, abs=1e-13)
    assert (result["operator"], result["lengths"]) == ("spectral", [TAU] * 3)
    assert_close(api.download("u"), u)


def laplacian(u, lengths, operator):
    if operator == "spectral":
        result = np.fft.ifftn(-squared_wavenumbers(u.shape, lengths) * np.fft.fftn(u))
        return result if np.iscomplexobj(u) else result.real
    steps = np.divide(lengths, u.shape)
    return sum((np.roll(u, 1, d) - 2 * u + np.roll(u, -1, d)) / steps[d] ** 2 for d in range(3))


@pytest.mark.prefers_ranks(1, 3, 4)
@pytest.mark.parametrize("operator", ["spectral", "fd2"])
def test_poisson_undoes_the_laplacian_in_any_layout(api, rng, operator):
    for dtype in FLOATS * 4:
        given, settings = noisy_field(api, rng, "f", dtype)
        u = given.astype(np.result_type(given, float))
        u, lengths = u - u.mean(), rng.uniform(0.8, 1.2, 3) * u.shape
        mean = 1 + 2j if dtype[0] == "c" else 1
        api.upload("f", (laplacian(u, lengths, operator) + mean).astype(given.dtype))
        before, out = api.get("/v1/fields/f"), model.pick(rng, "fu")
        result = api.run("poisson", field="f", out=out, lengths=lengths, operator=operator)
        expected = [1, 2] if dtype[0] == "c" else 1
        assert result["mean_removed"] == pytest.approx(expected, rel=tolerance(given))
        assert api.get(f"/v1/fields/{out}") == {**before, "name": out}
        assert np.abs(api.download(out) - u).max() < 10 * tolerance(given), settings
        api.clear()


@pytest.mark.parametrize("dtype", ["f64", "c128"])
@pytest.mark.parametrize("shape", [(3, 2, 15013), (9, 8, 6006)])
def test_modes_of_lines_too_long_for_a_tile(api, rng, dtype, shape):
    """FFTW or cuFFT transforms those, or a GPU takes them in strands."""
    u = noise(rng, shape, dtype)
    u, lengths = u - u.mean(), np.array(shape, float)
    api.upload("u", u)
    result, (energy, modes) = api.run("spectrum", fields="u"), shell_sums(u)
    assert result["modes"] == modes.tolist()
    assert_close(np.array(result["energy"]), energy)
    api.upload("f", laplacian(u, lengths, "spectral") + 3)
    mean = api.run("poisson", field="f", lengths=lengths)["mean_removed"]
    assert mean == pytest.approx([3, 0] if dtype == "c128" else 3, abs=1e-12)
    assert np.abs(api.download("f") - u).max() < 1e-8


@pytest.mark.heavy
@pytest.mark.ranks(1)
@pytest.mark.parametrize("gdims", [[4300, 8192, 1], [140, 8192, 31]])
def test_more_strands_than_a_workspace_of_256_mib_holds(api, gdims):
    api.create_grid("g", gdims=gdims)
    api.create_field("f", grid="g")
    api.run("fill", field="f", pattern="random")
    mean = api.run("poisson", field="f", out="u", lengths=gdims, operator="fd2")["mean_removed"]
    stencil = "u[1,0,0] + u[-1,0,0] + u[0,1,0] + u[0,-1,0] + u[0,0,1] + u[0,0,-1] - 6 * u"
    request = {"expr": f"abs({stencil} - f + {mean})", "boundary": "periodic"}
    assert api.run("reduce", op="max", **request)["value"] < 1e-9
