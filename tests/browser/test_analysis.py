"""Expressions, profiles, histograms and spectra, against NumPy."""

import json

import numpy as np
import pytest

# Whether anything but the grid is drawn at that share of the chart's width.
IS_DRAWN = """
    const canvas = document.querySelector(".chart:not([hidden]) canvas");
    const over = canvas.parentNode.querySelector(".u-over").getBoundingClientRect();
    const whole = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const x = over.left - whole.left + arguments[0] * over.width;
    const {data} = copy.getImageData(x, over.top - whole.top, 1, over.height);
    return data.some((value, i) => i % 4 === 3 && value > 200);
"""
# The text before the mark, in it and after it, and the caret's place.
MARKED = """
    const {textContent, previousSibling, nextSibling} = document.querySelector("mark");
    const caret = document.activeElement.selectionStart;
    return [previousSibling.data, textContent, nextSibling.data, caret];
"""


def waves(*sizes):
    return np.meshgrid(*[np.arange(n) * 2 * np.pi / n for n in sizes], indexing="ij")


def plot(page, kind):
    page.click(kind)
    page.click(f"Plot {kind.lower()}")


def copied_result(page, api):
    return json.loads(page.run_copied_command(api.service, "Plots"))["result"]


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
    assert "none at k = 0" in page.see(".note", f"left out: {shells - 1} shells")
    shown = page.legend(np.log(2) / np.log(shells))
    assert (shown["at"], float(shown["E(k)"])) == (
        "2",
        pytest.approx(amplitude**2 / 16, rel=0.005, abs=0),
    )


def test_a_spectrum_with_nothing_to_plot_says_why(api, page):
    cases = {"zero": (0.0, "nothing to plot"), "level": (3.0, "4.50 at k = 0")}
    cases["broken"] = (np.nan, "not finite")
    for name, (value, _) in cases.items():
        api.upload(name, np.full((8, 8, 8), value))
    page.sign_in(api.service)
    for name, (_, words) in cases.items():
        page.go(f"fields/{name}")
        page.see("h2", name)
        plot(page, "Spectrum")
        page.see("[aria-label=Plots] .note", words)
        assert not page.visible(".chart")
    assert copied_result(page, api)["total"] == "nan"


def test_an_expression_becomes_a_field(api, page, rng):
    u, old = rng.normal(size=(2, 9, 8, 7))
    api.upload("u", u)
    api.upload("u.old", old)
    page.sign_in(api.service, "Fields")
    page.click("Compute")
    page.enter({"Expression": "dt = 0.5; (u[1,0,0] - u_old) / dt", "Name": "rate\n"})
    assert "choose one under “Beyond the edges”" in page.see("aside .problem")
    page.enter({"along x": "periodic"})
    page.click("Compute field")
    page.see("[aria-label=Field] h2", "rate")
    page.see("aside .status", "Computed rate: 9×8×7 · f64")
    expected = (np.roll(u, -1, 0) - old) / 0.5
    np.testing.assert_array_equal(api.download("rate"), expected)
    api.delete("/v1/fields/rate")
    page.run_copied_command(api.service, "New field")
    np.testing.assert_array_equal(api.download("rate"), expected)

    page.enter({"Name": "u\n"})
    page.confirm("Replace the field u (9×8×7 · f64", False)
    page.find("aside form:not([aria-busy]) .editor")
    np.testing.assert_array_equal(api.download("u"), u)


def test_a_mistake_is_marked_where_it_is(api, page):
    api.upload("speed", np.ones((4, 5, 6)))
    page.sign_in(api.service, "Fields")
    page.click("Compute")
    mistakes = [
        ("  sqrt(", "sped", ") + 1", 'is no field; the nearest name is "speed"'),
        ("a = speed # größe <b>\na ", "^", " 2", "line 2, column 3"),
        ("(speed + 1", "", "", "found the end"),
        ("", "mean", "(speed)", "plot a profile"),
    ]
    for before, culprit, after, words in mistakes:
        page.type(page.control("Expression"), before + culprit + after)
        assert not page.visible("mark")
        page.click("Compute field")
        assert page.see("aside .problem", words).startswith("“Expression”, line")
        assert page.script(MARKED) == [before, culprit, after, len(before)]
    assert [field["name"] for field in api.get("/v1/fields")["fields"]] == ["speed"]


def test_a_profile_is_plotted_and_tells_when_it_is_outdated(api, page, rng):
    u = rng.normal(size=(6, 7, 5))
    api.upload("u", u)
    page.sign_in(api.service, "Fields")
    plot(page, "Profile")
    page.see(".note", "The mean over x and y.")
    shown = [float(page.legend(0.01 + 0.98 * z / 4)["mean"]) for z in range(5)]
    np.testing.assert_allclose(shown, u.mean(axis=(0, 1)), rtol=0.005)

    page.enter({"Along": "x", "Of each plane, the": "maximum"})
    page.enter({"Quantity": "where(index(x) == 2, nan, u**2)\n"})
    page.see(".note", "left out: 1 plane.")
    expected = (u**2).max(axis=(1, 2))
    assert float(page.legend(0.99)["maximum"]) == pytest.approx(expected[5], rel=0.005)
    assert [page.script(IS_DRAWN, share) for share in (0.1, 0.4, 0.7)] == [True, False, True]
    expected[2] = np.nan
    np.testing.assert_array_equal(np.array(copied_result(page, api)["value"], float), expected)
    assert not page.visible(".caution")
    api.run("fill", field="u", value=1)
    page.see(".caution", "may have changed")


def test_a_histogram_has_numpys_counts(api, page, rng):
    velocity = rng.normal(size=(12, 10, 8, 3))
    velocity[0, 0, :2, 0] = np.nan, np.inf
    api.upload("v", velocity)
    first = velocity[..., 0]
    counts, _ = np.histogram(first[np.isfinite(first)], 5)
    page.sign_in(api.service, "Fields")
    page.click("Histogram")
    page.enter({"Bins": "5\n"})
    page.see(".note", "958 points in 5 bins. Not finite, and left out: 2 points.")
    assert [int(page.legend((i + 0.5) / 5)["points"]) for i in range(5)] == list(counts)
    assert copied_result(page, api)["counts"] == list(counts)
    page.enter({"Counts": "logarithmic", "Quantity": "0 * lane(v, 1)\n"})
    page.see(".note", "960 points in 5 bins.")
    assert [page.script(IS_DRAWN, share) for share in (0.1, 0.5, 0.9)] == [False, True, False]


def read_off(ticks, share, convert=float):
    """The value at that share of an axis, going by its labels."""
    slope, start = np.polyfit(list(ticks.values()), [convert(text) for text in ticks], 1)
    return start + slope * share


def test_a_plot_has_true_labels_each_time_and_can_be_taken_away(api, page, rng):
    u, w = rng.normal(size=(2, 24, 20, 16))
    api.upload("u", u)
    api.upload("w.1", w)
    page.sign_in(api.service, "Fields")
    page.click("Histogram")
    for bins in (40, 4):
        page.enter({"Bins": f"{bins}\n"})
        page.see(".note", f"in {bins} bins")
        tallest = np.histogram(u, bins)[0].max()
        assert read_off(page.ticks()[1], 1 / 1.04) == pytest.approx(tallest, rel=0.01)
    image = page.saved_image("Plots")
    is_bar = (image == (0x00, 0x72, 0xB2)).all(axis=-1)[:270]
    columns = np.flatnonzero(is_bar.any(axis=0))
    heights = [is_bar[:, int(x)].sum() for x in np.linspace(columns[0], columns[-1], 9)[1::2]]
    np.testing.assert_allclose(heights / max(heights), np.histogram(u, 4)[0] / tallest, atol=0.02)

    page.enter({"Weights": "w_1", "Bins": 6, "Range": "-1 to 2\n"})
    page.see(".note", f"6 bins. Outside the range: {((u < -1) | (u > 2)).sum()} points.")
    weights, edges = np.histogram(u, 6, (-1, 2), weights=w)
    head, *rows = page.saved_table("Plots")
    assert head == ["From", "To", "Weight in the bin"]
    np.testing.assert_allclose(np.array(rows, float).T, [edges[:-1], edges[1:], weights])
    assert read_off(page.ticks()[0], 0.01 / 1.02) == pytest.approx(-1, abs=0.02)
    page.click("As a density, which integrates to 1")
    page.enter({"Weights": "w_1**2\n"})
    page.see(".u-label", "density")
    density = np.histogram(u, 6, (-1, 2), weights=w**2, density=True)[0]
    np.testing.assert_allclose(np.array(page.saved_table("Plots")[1:], float)[:, 2], density)

    page.click("Spectrum")
    for amplitude in (1, 1e-6):
        api.upload("u", amplitude * u)
        page.click("Plot spectrum")
        total = np.mean((amplitude * u) ** 2) / 2
        page.see(".note", f"Total energy {total:.3f}" if amplitude == 1 else f"{total:.2e}")
        _, energy = np.array(page.saved_table("Plots")[1:], float).T
        assert energy.sum() == pytest.approx(total, rel=1e-9, abs=0)
        decades = read_off(page.ticks()[1], 1.02 / 1.06, lambda text: np.log10(float(text)))
        assert decades == pytest.approx(np.floor(np.log10(energy.max())) + 1, abs=0.05)
    page.enter({"Sides of the box": "pi/4\n"})
    page.see(".caution", "give a “Shell width” of 8")
    assert page.saved_table("Plots")[-1][0] == str(round(8 * np.hypot.reduce([12, 10, 8])))


def test_profiles_and_slices_show_coordinates_and_modes(api, page, rng):
    u = rng.normal(size=(8, 6, 5))
    x, z = np.arange(8) / 4, np.array([9, 4, 1, 0.5, 0])
    api.upload("given", u)
    api.run("compute", expr="given", out="u", coordinates={"x": list(x), "z": list(z)})
    api.run("fft", field="u", out="h")
    page.sign_in(api.service)
    page.go("fields/u")
    page.enter({"Plane": "x–z", "Quantity": "-u\n"})
    page.see(".ruler", "uneven")
    assert [" ".join(t.split()) for t in page.texts(".ruler")] == ["9 z, uneven 0", "0 x 1.75"]
    head, *rows = page.saved_table("Plots")
    assert head == ["z", "'-u: mean"]
    np.testing.assert_allclose(np.array(rows, float).T, [z[::-1], -u.mean(axis=(0, 1))[::-1]])
    assert read_off(page.ticks()[0], 1.01 / 1.02) == pytest.approx(9, abs=0.05)
    head, *rows = page.saved_table("Slice")
    assert head == ["x", "z", "u"]
    expected = [[x[i], z[k], u[i, 3, k]] for k in range(5) for i in range(8)]
    np.testing.assert_array_equal(np.array(rows, float), expected)
    image = page.saved_image("Slice")
    for colour in ((68, 1, 84), (253, 231, 37)):  # one point has each end of the scale
        assert (image == colour).all(axis=-1).sum() > 1000

    page.go("fields/h")
    page.see(".ruler", "y (modes): up to 2, then from -3")
    assert "points" not in " ".join(page.texts(".ruler"))
    page.enter({"Along": "y", "Quantity": "abs(h)\n"})
    head, *rows = page.saved_table("Plots")
    expected = np.fft.fftshift(abs(np.fft.rfftn(u, axes=(2, 1, 0))).mean(axis=(0, 2)))
    assert head[0] == "y (modes)"
    np.testing.assert_allclose(np.array(rows, float).T, [np.arange(-3, 3), expected])


def test_a_large_result_comes_as_an_array_and_leaves_nothing_behind(api, page, rng):
    u = rng.normal(size=(9, 8, 7))
    api.upload("u", u)
    page.sign_in(api.service, "Fields")
    page.click("Histogram")
    page.enter({"Bins": "70,000\n"})
    counts = np.array(page.saved_table("Plots")[1:], float)[:, 2]
    np.testing.assert_array_equal(counts, np.histogram(u, 70000)[0])
    assert "out" in api.get("/v1/jobs", op="histogram", limit=1)["jobs"][0]["request"]
    page.until(lambda: len(api.get("/v1/grids")["grids"]) == 1, "its field and grid to go")
