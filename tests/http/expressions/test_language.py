"""Each part of the notation, against Python evaluating the same text with NumPy's functions."""

import numpy as np
import pytest

from harness import model
from harness.arrays import SCALARS, scalar_of
from harness.signals import assert_close, noise

SHAPE = (9, 6, 5)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.5, -2.5, 1e-310, 1e300, np.inf, -np.inf, np.nan]
OF_ANY = ["abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "tanh", "real", "imag", "conj"]
OF_ANY += ["sinh", "cosh", "arcsin", "arccos", "arctan", "round"]


def computed(api, expr, **keys):
    api.run("compute", expr=expr, out="result", **keys)
    result = api.download("result")
    api.delete("/v1/fields/result")
    return result


def evaluated(text, **names):
    with np.errstate(all="ignore"):
        return eval(text, {**vars(np), "abs": np.abs}, names)


def side_by_side(api, texts, **arrays):
    """Ours and NumPy's values of each text. Text k is plane k along z, so a GPU compiles once."""
    for name, array in arrays.items():
        api.upload(name, np.repeat(array[:, :, None], len(texts), 2))
    chain = "".join(f"r = where(index(z) == {k}, {text}, r)\n" for k, text in enumerate(texts))
    ours = computed(api, "r = 0\n" + chain)
    return [(text, ours[:, :, k], evaluated(text, **arrays)) for k, text in enumerate(texts)]


@pytest.mark.parametrize("dtype", ["f32", "f64", "c64", "c128"])
def test_functions_and_powers(api, rng, dtype):
    a, b = noise(rng, (2, 9, 6), dtype)
    texts = [f"{name}(a)" for name in OF_ANY]
    texts += ["a * b", "a / b", "1 / a", "a - 2", "a**3", "a**-2", "a**0.5", "abs(a)**b", "2**a"]
    texts += ["a**b", "a * 1j + b"] if dtype[0] == "c" else ["arctan2(a, b)", "a**2.0", "a**9"]
    for text, ours, theirs in side_by_side(api, texts, a=a, b=b):
        assert ours.dtype == a.dtype
        np.testing.assert_allclose(ours, theirs, 40 * np.finfo(a.dtype).eps, err_msg=text)


def test_zeros_infinities_and_nan_follow_ieee(api):
    a, b = np.meshgrid(SPECIAL, SPECIAL)
    texts = [f"a {symbol} b" for symbol in ["+", "-", "*", "/", "%", "**", "<", ">=", "==", "!="]]
    texts += [f"{name}(a)" for name in [*OF_ANY, "floor", "ceil", "sign", "isfinite", "isnan", "-"]]
    texts += ["arctan2(a, b)", "minimum(a, b)", "maximum(a, b)", "where(a, b, 1)"]
    texts += ["hypot(a, b)", "clip(a, -2, b + 0.5)"]
    for text, ours, theirs in side_by_side(api, texts, a=a, b=b):
        np.testing.assert_allclose(ours, theirs, 1e-14, err_msg=text)
        if "imum" not in text:  # which of two zeros NumPy takes depends on the processor
            zeros = theirs == 0
            assert np.array_equal(np.signbit(ours[zeros]), np.signbit(theirs[zeros])), text


def every_complex(parts, dtype):
    values = np.empty((len(parts), len(parts)), dtype)
    values.real, values.imag = np.meshgrid(parts, parts)
    return values


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_functions_of_special_values(api, dtype):
    limits = np.finfo(dtype)
    past_overflow = np.log(limits.max) + np.array([0.5, 1.2])
    sizes = [0, 1, 1.5, 3, limits.smallest_subnormal, 0.9 * limits.max, *past_overflow, np.inf]
    a = every_complex([*sizes, *np.negative(sizes), np.nan], dtype)
    texts = [f"{name}(a)" for name in [*OF_ANY, "isfinite", "isnan"]] + ["a**2", "a**0.5", "a**0"]
    for text, ours, theirs in side_by_side(api, texts, a=a):
        if text == "a**2":  # NumPy 2 fuses this on some processors, which hides an overflow
            with np.errstate(all="ignore"):
                theirs.real = a.real * a.real - a.imag * a.imag
        for part in (np.real, np.imag):
            mine, expected = part(ours), part(theirs.astype(dtype))
            unsigned = np.isnan(theirs) & np.isinf(expected)  # C leaves that sign open
            mine, expected = (np.where(unsigned, abs(x), x) for x in (mine, expected))
            np.testing.assert_allclose(mine, expected, 50 * limits.eps, limits.tiny, err_msg=text)
            zeros = (expected == 0) & np.isfinite(a)
            assert np.array_equal(np.signbit(mine[zeros]), np.signbit(expected[zeros])), text


def test_complex_operators_on_special_values(api):
    values = every_complex([0, 1, -2.5, np.inf, -np.inf, np.nan], "c16").ravel()
    a, b = np.meshgrid(values, values)
    texts = [f"a {symbol} b" for symbol in ["+", "-", "*", "/", "==", "!=", "**"]]
    for text, ours, theirs in side_by_side(api, texts, a=a, b=b):
        # Of 0 to a complex power, NumPy's versions disagree.
        settled = (a != 0) | (b.imag == 0) | ("**" not in text)
        for part in (np.real, np.imag):
            mine, expected = part(ours[settled]), part(theirs[settled])
            np.testing.assert_allclose(mine, expected, 1e-14, 1e-14, err_msg=text)


def test_an_infinite_imaginary_part_can_be_written(api):
    api.create_grid("g", gdims=1)
    assert api.run("reduce", expr="exp(-inf - inf*1j)", grid="g")["value"] == [0, 0]


def test_precedence_is_pythons(api, rng):
    a, b = rng.uniform(0.5, 2, (2, 9, 6))
    texts = ["-a**2", "a**-b**2", "2**3**2 * a", "a - b - 1", "a / b / 3", "a * -b % 3", "+a - -b"]
    texts += ["a + b * 2 < 4 - a", "(a < 1) | (b < 1) & (a > 1.5)", "~(a < 1) & (b < 1)"]
    texts += ["1e-1 + .5 + 5. + 2E+1 * pi * a", "minimum(a, inf) + isfinite(nan * a)"]
    for text, ours, theirs in side_by_side(api, texts, a=a, b=b):
        np.testing.assert_allclose(ours, theirs, 1e-14, err_msg=text)


@pytest.mark.parametrize(
    "text",
    [
        "s = u + 1; s * s",
        "\r\n  s = u + 1  # in m/s²\r\n\r\n\ts * s;\r\n",
        "s = (u\n + 1)\nresult = s * \\\n s",
        "s = u; s = s + 1; u = s; u * s",
    ],
)
def test_statements_as_people_type_them(api, rng, text):
    api.upload("u", u := rng.random(SHAPE))
    assert np.array_equal(computed(api, text), (u + 1) * (u + 1))


def test_let_gives_numbers_arrays_and_other_names(api, rng):
    api.upload("u.old", u := rng.random(SHAPE))
    api.upload("k", rng.random(SHAPE))
    heights = rng.random(5)
    for k in (2, -0.5):
        let = {"old": "u.old", "k": k, "h": {"axis": "z", "values": heights}}
        assert np.array_equal(computed(api, "old * k - h", let=let), u * k - heights)


def test_more_numbers_than_a_kernel_has_parameters(api, rng):
    api.upload("u", u := rng.random(SHAPE))
    let = {f"k{i}": value for i, value in enumerate(rng.random(150).tolist())}
    text = " + ".join(f"u * {name}" for name in let)
    assert np.array_equal(computed(api, text, let=let), evaluated(text, u=u, **let))


def test_a_wide_filter(api, rng):
    """It has more loads than a GPU's thread keeps in flight."""
    api.upload("u", u := rng.random(SHAPE))
    offsets = [(i - 2, j - 2, k - 2) for i, j, k in np.ndindex(5, 5, 5)]
    text = " + ".join(f"u[{i},{j},{k}]" for i, j, k in offsets)
    expected = sum(np.roll(u, np.negative(offset), (0, 1, 2)) for offset in offsets)
    assert np.array_equal(computed(api, text, boundary="periodic"), expected)


@pytest.mark.parametrize(
    ("dtypes", "expr", "result"),
    [
        (["f32", "f16"], "a + b * 0.1 * h", "f32"),
        (["f32", "c64"], "a + b", "c64"),
        (["f32", "f32"], "a + 1j * b", "c64"),
        (["f32", "u8"], "a + b", "f64"),
        (["f64", "c64"], "a + b", "c128"),
        (["i32", "i32"], "a / b", "f64"),
        (["c128", "c128"], "abs(a) < real(b)", "f64"),
    ],
)
def test_the_type_of_the_arithmetic(api, dtypes, expr, result):
    for name, dtype in zip("ab", dtypes):
        api.upload(name, np.ones(SHAPE, scalar_of(dtype)))
    let = {"h": {"axis": "z", "values": [1] * 5}}
    assert api.run("compute", expr=expr, out="c", let=let)["dtype"] == result


@pytest.mark.prefers_ranks(1)
def test_every_type_is_read_and_written_as_copy_converts_it(api):
    api.upload("u", np.array([*SPECIAL, 127.9, -128.9, 300, 65520, 1e-7, 2.0**63, 2.0**40 + 1]))
    for dtype in SCALARS:
        api.run("copy", field="u", out=dtype, dtype=dtype)
        expected = api.download(dtype)
        np.testing.assert_array_equal(computed(api, "u", dtype=dtype), expected, strict=True)
        read = computed(api, dtype)
        np.testing.assert_array_equal(read, expected.astype(read.dtype))


def test_a_mean_is_repeated_along_its_axes(api, rng):
    api.upload("u", u := rng.random(SHAPE))
    api.run("reduce", field="u", op="mean", axes=["x", "y"], out="mean")
    assert_close(computed(api, "mean - u"), u.mean((0, 1)) - u)
    variance = api.run("reduce", expr="(u - mean)**2", op="mean", axes=["x", "y"])["value"]
    assert_close(np.array(variance), u.var((0, 1)))


def test_a_grid_gives_the_points_where_no_field_does(api):
    api.create_grid("g", gdims=SHAPE)
    x, _, z = np.indices(SHAPE)
    assert np.array_equal(computed(api, "index(x) + 10 * index(z)", grid="g"), x + 10 * z)
    assert api.run("reduce", expr="1", grid="g")["value"] == x.size


def test_a_new_field_lies_like_the_first_of_full_size(api, rng):
    api.upload("plane", rng.random((9, 6, 1)))
    for name, axis in [("u", "z"), ("v", "y")]:
        api.create_grid(name, gdims=SHAPE)
        api.create_field(name, grid=name, axis=axis)
    result = api.run("compute", expr="plane + u + v", out="sum")
    assert (result["grid"], result["axis"]) == ("u", "z")


@pytest.mark.parametrize("nx", [8, 9])
def test_a_derivative_in_fourier_space_comes_back_real(api, rng, nx):
    api.upload("u", u := rng.random((nx, 6, 5)))
    api.run("fft", field="u", out="modes")
    api.run("compute", expr="modes * (mode(x)**2 + 1j * mode(z))", out="derived")
    api.run("fft", field="derived", direction="inverse")
    factor = np.arange(nx // 2 + 1)[:, None, None] ** 2 + 1j * np.fft.fftfreq(5, 1 / 5)
    modes = np.fft.rfftn(u, axes=(2, 1, 0)) * factor
    assert_close(api.download("derived"), np.fft.irfftn(modes, (5, 6, nx), (2, 1, 0)))


def test_a_fields_own_halos_are_neither_read_nor_changed(api, rng):
    grid, u = {"gdims": list(SHAPE), "pdims": [1, api.ranks]}, rng.random(SHAPE)
    api.create_grid("g", **grid)
    api.create_field("u", grid="g", halo=1)
    field = model.Field(grid, u, halo=1)
    field.scramble(rng, "f64", api, "u")
    field.set_owned(u)
    api.upload("u", u)
    shifted = computed(api, "u[1,-1,1]", boundary="periodic")
    assert np.array_equal(shifted, np.roll(u, (-1, 1, -1), (0, 1, 2)))
    field.assert_held_by(api, "u", "after a stencil")


def test_a_field_in_host_memory(api, rng):
    api.create_grid("g", gdims=SHAPE)
    api.create_field("u", grid="g", memory="host")
    api.upload("u", u := rng.random(SHAPE))
    api.run("compute", expr="u[0,1,-1] - u", out="u", boundary="periodic")
    assert np.array_equal(api.download("u"), np.roll(u, (-1, 1), (1, 2)) - u)


def test_all_three_are_pipeline_steps(api, rng):
    api.upload("u", u := rng.integers(0, 4, SHAPE).astype("f8"))
    steps = [
        {"compute": {"expr": "u * u", "out": "v"}},
        {"reduce": {"expr": "v - u"}},
        {"histogram": {"expr": "v - u", "bins": [0, 1, 3, 7]}},
    ]
    _, total, histogram = api.run("pipeline", steps=steps)["steps"]
    assert total["value"] == (u * u - u).sum()
    assert histogram["counts"] == np.histogram(u * u - u, [0, 1, 3, 7])[0].tolist()


def test_text_from_an_editor_or_a_web_page(api, rng):
    api.upload("u", u := rng.random(SHAPE))
    np.testing.assert_array_equal(computed(api, "\ufeffa\u00a0=\u00a0u\r\na + a\r\n"), 2 * u)
