"""Expressions, profiles, histograms and spectra, against NumPy."""

import json

import numpy as np
import pytest

# Whether anything but the grid is drawn at that share of the chart's width.
IS_DRAWN = """
    const canvas = document.querySelector(".chart:not([hidden]) canvas");
    const [over, whole] = [canvas.parentNode.querySelector(".u-over"), canvas].map(each => each.getBoundingClientRect());
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const x = over.left - whole.left + arguments[0] * over.width;
    const {data} = copy.getImageData(x, over.top - whole.top, 1, over.height);
    return data.some((value, i) => i % 4 === 3 && value > 200);
"""


def waves(*sizes):
    return np.meshgrid(*[np.arange(n) * 2 * np.pi / n for n in sizes], indexing="ij")


def plot(page, kind):
    page.click(kind)
    page.click(f"Plot {kind.lower()}")


def test_the_spectrum_of_two_waves_is_two_dots(api, page):
    x, y, _ = waves(16, 16, 16)
    api.upload("u", 6 * np.sin(x) + 2 * np.cos(4 * y))  # a wave of amplitude a holds a^2 / 4
    page.sign_in(api.service, "Fields")
    plot(page, "Spectrum")
    page.see(".note", "Total energy 10.0")
    at_4 = (np.log(4) / np.log(14) + 0.01) / 1.02  # k runs from 1 to 14, with a margin
    assert page.legend(0.01) == {"at": "1", "E(k)": "9.00"}
    assert page.legend(at_4) == {"at": "4", "E(k)": "1.00"}
    assert [page.script(IS_DRAWN, share) for share in (0.01, 0.25, at_4)] == [True, False, True]


@pytest.mark.parametrize(("dtype", "amplitude"), [("f4", 0.1), ("f8", 1e-30)])
def test_a_faint_vortex_has_its_peak_and_no_rounding_error(api, page, dtype, amplitude):
    x, y, z = waves(96, 64, 48)
    api.upload("u", (amplitude * np.sin(x) * np.cos(y) * np.cos(z)).astype(dtype))
    shells = api.run("spectrum", fields="u")["k"][-1]
    page.sign_in(api.service, "Fields")
    plot(page, "Spectrum")
    page.see(".note", f"left out: {shells - 1} shells")
    shown = page.legend(np.log(2) / np.log(shells))
    assert (shown["at"], float(shown["E(k)"])) == ("2", pytest.approx(amplitude**2 / 16, rel=0.005, abs=0))
