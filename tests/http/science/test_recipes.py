"""Runs the commands of docs/recipes.md as they are written, and checks what they leave."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy.interpolate import interp1d

from harness import REPOSITORY, model
from harness.arrays import assert_same_bits, raw_bytes
from harness.signals import assert_close

CHANNEL = REPOSITORY / "tests/data/cans-channel"


def commands(is_wanted):
    """The page's first block, and those under the wanted headings."""
    first, *sections = (REPOSITORY / "docs/recipes.md").read_text().split("\n## ")
    text = "\n".join([first, *(part for part in sections if is_wanted(part.splitlines()[0]))])
    return re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run(files, data, *script):
    shutil.copy(files.service.connection_file, data / "connection.json")
    command = ["bash", "-euo", "pipefail", "-c", "".join(script)]
    environment = {**os.environ, "no_proxy": "*"}
    patience = 4 * files.service.machine.patience
    return subprocess.run(
        command, cwd=data, env=environment, timeout=patience, check=False
    ).returncode


@pytest.mark.ranks(4)
def test_the_page_as_written(files, data, rng):
    velocity = rng.standard_normal((3, 64, 48, 32))
    for name, component in zip("uvw", velocity):
        (data / f"fld_{name}.bin").write_bytes(raw_bytes(component) + bytes(16))
    blocks = commands(lambda heading: not re.search("channel|cluster|compact", heading))
    assert len(blocks) == 5
    assert run(files, data, *blocks) == 0

    assert "dims(1:2) = " in (data / "snippet.nml").read_text()
    single = np.load(data / "u.npy")
    assert single.flags.c_contiguous
    assert_same_bits(single, velocity[0].astype(np.float32))
    spectrum = np.loadtxt(data / "spectrum.csv", delimiter=",", skiprows=1)
    assert spectrum[:, 1].sum() == pytest.approx((velocity**2).sum(0).mean() / 2, rel=1e-12)
    k = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n, 0.1) for n in (64, 48, 32)), indexing="ij")
    gaussian = np.exp(-np.square(k).sum(0) * 0.4**2 / 24)
    filtered = np.load(data / "filtered.npy")
    assert filtered.dtype == np.float64
    assert_close(filtered, np.fft.ifftn(np.fft.fftn(velocity[0]) * gaussian).real)
    padded = np.pad(np.pad(single, [(2, 2), (2, 2), (0, 0)], "wrap"), [(0, 0), (0, 0), (2, 2)])
    for tile in json.loads((data / "tiles.json").read_text())["pencils"]:
        expected = padded[model.box(tile["start"], tile["shape"])]
        assert_same_bits(np.load(data / f"tile{tile['rank']}.npy"), expected)


@pytest.mark.ranks(4)
def test_a_cluster_is_accepted_and_watched(files, data):
    """Each gate is made to pass and to fail, whatever this machine's speed."""
    start, links, sweep, accept, watch = commands(lambda heading: "cluster" in heading)
    status = run(files, data, start, links.replace('"links"', '"links", "trials": 2'))
    job = json.loads((data / "links.json").read_text())
    assert status == any(job["result"]["slow"].values())
    job["result"]["slow"]["links"].append(job["result"]["links"][0])
    (data / "links.json").write_text(json.dumps(job))
    assert run(files, data, links.splitlines()[-1]) == 1

    assert run(files, data, start, sweep) == 0
    assert run(files, data, start, re.sub(r"least=\S+", "least=1000", sweep)) == 1

    lenient = watch.replace("tolerance=0.1", "tolerance=1e6")
    assert run(files, data, start, accept, lenient) == 0
    assert run(files, data, start, accept, "echo 7 > baseline.json\n", lenient) != 0
    slower = """api() { echo '{"result": {"verdict": "slower"}}'; }; nightly=\n"""
    assert run(files, data, slower, watch) == 1


@pytest.mark.prefers_ranks(1, 4)
def test_the_compact_derivative_is_exact_to_the_sixth_degree_and_no_further(files, data, rng):
    z = np.linspace(-1, 1, 41)
    coefficients = rng.standard_normal((8, 3, 2))
    coefficients[7] = [0, 1]  # of z^7, at each y
    np.save(data / "profile.npy", np.polynomial.polynomial.polyval(z, coefficients))
    assert run(files, data, *commands(lambda heading: "compact" in heading)) == 0
    slopes = np.polynomial.polynomial.polyval(z, np.polynomial.polynomial.polyder(coefficients))
    errors = np.abs(np.load(data / "dfdz.npy") - slopes)
    assert errors[:, 0].max() < 1e-10
    assert errors[:, 1, 20] == pytest.approx(2.4 * 0.05**6, rel=1e-2)  # 4 h^6 / (1 + 2/3)


def checkpoint(path, shape):
    """The field, and its time and step."""
    numbers = np.fromfile(path)
    return numbers[:-2].reshape(shape, order="F"), numbers[-2:].tolist()


@pytest.mark.prefers_ranks(1, 4)
def test_a_channel_gives_its_statistics_and_an_average(files, data, rng):
    shutil.copytree(CHANNEL, data / "channel")
    u, _ = checkpoint(CHANNEL / "fld_u.bin", (24, 16, 20))
    later = rng.standard_normal((3, *u.shape))
    for i, snapshot in enumerate(later):
        (data / f"channel/fld_u {i}.bin").write_bytes(raw_bytes(snapshot) + bytes(16))
    assert (
        run(files, data, *commands(lambda heading: re.search("statistics|snapshots", heading))) == 0
    )

    assert np.loadtxt(data / "bulk.txt") == pytest.approx(1, abs=1e-13)
    _, _, _, _, uu, _, _, uw = np.loadtxt(CHANNEL / "velstats.out").T  # CaNS's own
    np.testing.assert_allclose(np.loadtxt(data / "uu.txt"), uu, rtol=1e-10)
    np.testing.assert_allclose(np.loadtxt(data / "uw.txt"), uw, rtol=1e-10)
    vorticity = np.fromfile(CHANNEL / "voy.bin").reshape(u.shape, order="F")
    assert_close(np.load(data / "vorticity.npy"), vorticity)

    _, low, high, density = np.loadtxt(data / "pdf.csv", delimiter=",", skiprows=1).T.reshape(
        4, 20, 32
    )
    fluctuation = u - u.mean((0, 1))
    edges = np.linspace(fluctuation.min(), fluctuation.max(), 33)
    assert_close(np.r_[low[0], high[0, -1]], edges)
    assert_close(
        density, np.array([np.histogram(plane, edges, density=True)[0] for plane in fluctuation.T])
    )
    assert_close(np.load(data / "average.npy"), np.mean([u, *later], axis=0))


def midpoints(faces):
    return (faces[1:] + faces[:-1]) / 2


def refined(component, own_axis, faces, fine_faces):
    """Interpolated in space, between periodic images and the walls, where it is 0."""
    for axis in range(3):
        old, new = (
            f[axis][1:] if axis == own_axis else midpoints(f[axis]) for f in (faces, fine_faces)
        )
        length, lines = faces[axis][-1], np.moveaxis(component, axis, 0)
        if axis < 2:
            old, lines = (
                np.r_[old[-1] - length, old, old[0] + length],
                [lines[-1], *lines, lines[0]],
            )
        else:
            old, lines = np.r_[0, old, length], [0 * lines[0], *lines, 0 * lines[0]]
        if (axis, own_axis) == (2, 2):  # the last point lies on the wall
            old, lines = old[:-1], lines[:-1]
        component = np.moveaxis(interp1d(old, lines, axis=0)(new), 0, axis)
    return component


@pytest.mark.prefers_ranks(1, 4)
def test_a_channel_gives_its_spectra_and_restarts_on_a_finer_grid(files, data):
    shutil.copytree(CHANNEL, data / "channel")
    assert (
        run(files, data, *commands(lambda heading: re.search("channel's sp|finer", heading))) == 0
    )
    coarse = [checkpoint(CHANNEL / f"fld_{name}.bin", (24, 16, 20))[0] for name in "uvw"]

    z, k, energy, _ = np.loadtxt(data / "spectra.csv", delimiter=",", skiprows=1).T.reshape(
        4, 20, 13
    )
    assert z[:, 0].tolist() == list(range(20))
    assert_close(k[0], 2 * np.pi * np.fft.rfftfreq(24, 6 / 24))
    halves = np.mean(np.abs(np.fft.rfft(coarse[0], axis=0, norm="forward")) ** 2, axis=1).T
    np.testing.assert_allclose(energy, halves * np.r_[0.5, [1] * 11, 0.5], rtol=1e-8, atol=1e-25)
    _, mean, _, _, variance, *_ = np.loadtxt(CHANNEL / "velstats.out").T  # CaNS's own
    np.testing.assert_allclose(2 * energy.sum(1), mean**2 + variance, rtol=1e-6)

    (u, v, w), trailers = zip(*(checkpoint(data / f"fine_{c}.bin", (48, 32, 40)) for c in "uvw"))
    assert trailers == ([25.886496068328146, 200],) * 3
    faces = [
        np.linspace(0, 6, 25),
        np.linspace(0, 3, 17),
        np.r_[0, np.fromfile(CHANNEL / "grid.bin")[60:]],
    ]
    fine = [np.sort(np.r_[each, midpoints(each)]) for each in faces]
    divergence = (u - np.roll(u, 1, 0)) / (6 / 48) + (v - np.roll(v, 1, 1)) / (3 / 32)
    assert np.abs(divergence + np.diff(w, prepend=0) / np.diff(fine[2])).max() < 1e-12
    assert np.abs(w[..., -1]).max() < 1e-15
    # The projection takes away a gradient, which has no curl and carries no flow along the channel.
    du, dv, dw = (
        refined(coarse[axis], axis, faces, fine) - new for axis, new in enumerate((u, v, w))
    )
    assert np.abs(du).max() > 1e-4
    gaps = np.diff(midpoints(fine[2]))
    for axis, change, step in [(0, du, 6 / 48), (1, dv, 3 / 32)]:
        curl = np.diff(change) / gaps - (np.roll(dw, -1, axis) - dw)[..., :-1] / step
        assert np.abs(curl).max() < 1e-10
        assert np.abs(change.mean(axis)).max() < 1e-12
