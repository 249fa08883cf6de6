"""A channel flow written by CaNS, against the values that CaNS itself worked out."""

import numpy as np
import pytest

from harness import REPOSITORY

CHANNEL = REPOSITORY / "tests/data/cans-channel"
SHAPE = (24, 16, 20)


@pytest.mark.prefers_ranks(1, 4, 6)
def test_the_four_quantities(api):
    api.create_grid("g", gdims=SHAPE)
    for name in "uvw":
        api.create_field(name, grid="g")
        api.upload(name, (CHANNEL / f"fld_{name}.bin").read_bytes()[:-16], format="raw")
    dzc, dzf, _, _ = np.fromfile(CHANNEL / "grid.bin").reshape(4, -1)
    spacings = {"dzc": {"axis": "z", "values": dzc}, "dzf": {"axis": "z", "values": dzf}}
    keys = {
        "let": {"dx": 6 / 24, "dy": 3 / 16, **spacings},
        "boundary": ["periodic", "periodic", {"wall": 0}],
        "boundaries": {"w": ["periodic", "periodic", 0]},
    }

    def reduce(expr, op, **more):
        return np.array(api.run("reduce", expr=expr, op=op, **keys, **more)["value"])

    def profile(expr):
        return reduce(expr, "mean", axes=["x", "y"])

    divergence = "(u - u[-1,0,0])/dx + (v - v[0,-1,0])/dy + (w - w[0,0,-1])/dzf"
    assert reduce(divergence, "absmax") <= 1e-15
    assert reduce("(u - u[-1,0,0])/dx", "absmax") > 1e-3

    assert profile("u * dzf").sum() == pytest.approx(1, abs=1e-13)
    assert reduce("u", "mean") == pytest.approx(0.878, abs=1e-3)

    u, w = "(u + u[-1,0,0]) / 2", "(w + w[0,0,-1]) / 2"
    stress = profile(f"{u} * {w}") - profile(u) * profile(w)
    recorded = np.loadtxt(CHANNEL / "velstats.out")[:, -1]
    np.testing.assert_allclose(stress, recorded, rtol=1e-6, atol=1e-15)

    api.run("compute", expr="(u[0,0,1] - u)/dzc - (w[1,0,0] - w)/dx", out="vorticity", **keys)
    recorded = np.fromfile(CHANNEL / "voy.bin").reshape(SHAPE, order="F")
    np.testing.assert_allclose(api.download("vorticity"), recorded, rtol=0, atol=1e-13)
