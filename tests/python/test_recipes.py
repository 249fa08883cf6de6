"""The Python recipes of docs/recipes.md as they are written, against NumPy."""

import re
import shutil

import numpy as np
import xarray
from numpy.testing import assert_allclose

from harness import REPOSITORY

X, Y, Z = np.arange(12) / 2, np.arange(8) * 3 / 8, (1 - np.cos(np.pi * np.arange(0.5, 7) / 7)) / 2
PLANE = (-3, -2)


def budget_of(u, w, p):
    """From the fluctuations themselves. The first index is the snapshot."""

    def mean(values):
        return values.mean((0, *PLANE))

    def slopes(f):
        walled = np.concatenate([-f[..., :1], f, -f[..., -1:]], -1)
        beside = np.r_[-Z[0], Z, 2 - Z[-1]]
        periodic = [
            (np.roll(f, -1, d) - np.roll(f, 1, d)) / (2 * at[1]) for d, at in zip(PLANE, (X, Y))
        ]
        return [*periodic, (walled[..., 2:] - walled[..., :-2]) / (beside[2:] - beside[:-2])]

    a, b, q = (f - mean(f) for f in (u, w, p))
    return {
        "production": -2 * mean(a * b) * mean(slopes(u)[2]),
        "dissipation": -0.02 * mean(sum(slope**2 for slope in slopes(a))),
        "pressure strain": 2 * mean(q * slopes(a)[0]),
        "transport": -np.gradient(mean(a * a * b), Z),
        "diffusion": 0.01 * np.gradient(np.gradient(mean(a * a), Z), Z),
    }


def test_a_budget_a_correlation_and_a_cross_spectrum(launch, rng, tmp_path, monkeypatch):
    u, w, p = rng.standard_normal((3, 3, 12, 8, 7)) + 4 * Z * (1 - Z)
    for n, arrays in enumerate(zip(u, w, p)):
        fields = {name: (("z", "y", "x"), array.T) for name, array in zip("uwp", arrays)}
        xarray.Dataset(fields, {"x": X, "y": Y, "z": Z}).to_netcdf(tmp_path / f"flow{n}.h5")
    service = launch(4, "--data-dir", tmp_path)
    shutil.copy(service.connection_file, tmp_path / "connection.json")
    monkeypatch.chdir(tmp_path)
    page, made = (REPOSITORY / "docs/recipes.md").read_text(), {}
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), made)
    made["service"].close()

    expected = budget_of(u, w, p)
    assert made["budget"].keys() == expected.keys()
    for term, profile in expected.items():
        assert_allclose(made["budget"][term], profile, 1e-10, err_msg=term)

    f = u[-1] - u[-1].mean(PLANE)
    whole = np.array(
        [[(f * np.roll(f, (-i, -j), PLANE)).mean(PLANE) for j in range(8)] for i in range(12)]
    )
    assert_allclose(made["whole"], whole, atol=1e-14)
    assert_allclose(made["along_x"], whole[:7, 0], atol=1e-14)

    a, b = (np.fft.fft2(each[-1], axes=PLANE, norm="forward") for each in (u, w))
    kx, ky = np.meshgrid(
        *(2 * np.pi * np.fft.fftfreq(len(at), at[1]) for at in (X, Y)), indexing="ij"
    )
    products = np.moveaxis(a.conj() * b, -1, 0)
    co = [np.histogram(np.hypot(kx, ky), made["edges"], weights=each.real)[0] for each in products]
    assert_allclose(made["cross"].real, co, atol=1e-15)
    assert_allclose(made["cross"].real.sum(1), (f * w[-1]).mean(PLANE), atol=1e-14)
    forward = np.sign(kx) * (abs(kx) < abs(kx).max())  # over all modes the imaginary parts cancel
    quadrature = [
        np.histogram(np.hypot(kx, ky), made["edges"], weights=each.imag * forward)[0]
        for each in products
    ]
    assert_allclose(made["cross"].imag, quadrature, atol=1e-15)
