"""The channel example, the Snakemake rule and the code of docs/python.md, as they are written."""

import re
import subprocess
import sys

import matplotlib.image
import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import REPOSITORY

CHANNEL = REPOSITORY / "tests/data/cans-channel"


@pytest.fixture
def run(environment, machine, tmp_path):
    def output_of(*command):
        how = {"cwd": tmp_path, "timeout": 2 * machine.patience}
        done = subprocess.run(command, text=True, capture_output=True, check=False, **how)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return output_of


def test_the_channel_example_agrees_with_the_solvers_own_statistics(run, tmp_path):
    output = run(sys.executable, REPOSITORY / "docs/examples/channel.py", CHANNEL, "--ranks=4")
    moment, divergence, bulk = output.splitlines()
    assert (moment, bulk) == ("time 25.8865, step 200", "bulk velocity 1.000000")
    assert float(divergence.split()[-1]) < 2e-15

    ours = np.genfromtxt(tmp_path / "channel.csv", delimiter=",", names=True)
    recorded = np.loadtxt(CHANNEL / "velstats.out")
    for name, column in (("zc", 0), ("u", 1), ("uw", -1)):
        assert_allclose(ours[name], recorded[:, column], rtol=1e-9, atol=1e-15)
    vorticity = np.fromfile(CHANNEL / "voy.bin").reshape((24, 16, 20), order="F")
    assert_allclose(ours["rms_vorticity"], vorticity.std((0, 1)), rtol=1e-9)

    picture = matplotlib.image.imread(tmp_path / "channel.png")
    is_curve = picture[..., 2] - picture[..., 0] > 0.3
    assert all(panel.sum() > 300 for panel in np.array_split(is_curve, 3, axis=1))


def test_the_snakemake_rule(run, launch, rng, tmp_path):
    (tmp_path / "my data").mkdir()
    arrays = {"u 100": rng.random((6, 7, 8)), "u.200": rng.random((9, 5, 4))}
    for name, array in arrays.items():
        np.save(tmp_path / f"my data/{name}.npy", array)
    service = launch(2, "--data-dir", tmp_path / "my data")
    settings = (f"connection={service.connection_file}", "data=my data")
    snakefile = REPOSITORY / "deploy/workflows/profiles.smk"
    run("snakemake", "--snakefile", snakefile, "--cores=2", "--config", *settings)
    for name, array in arrays.items():
        table = np.loadtxt(tmp_path / f"results/profiles/{name}.csv", delimiter=",", skiprows=1)
        assert_allclose(table.T, [array.mean((0, 1)), array.std((0, 1))], rtol=1e-12)
    with service.client() as api:
        assert (api.get("/v1/fields"), api.get("/v1/grids")) == ({"fields": []}, {"grids": []})


def test_the_page(run):
    page = (REPOSITORY / "docs/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(blocks) >= 4
    check = """
a = np.load("u.npy")
assert np.array_equal(a, array) and np.array_equal(plane, a[:, :, 8])
assert np.allclose(profile, (a * a).mean((0, 1)))
assert np.allclose(steepest, abs(np.roll(a, -1, 0) - np.roll(a, 1, 0)).max() / 2)
"""
    assert "unknown_key gdim" in run(sys.executable, "-c", "".join(blocks) + check)
