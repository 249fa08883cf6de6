"""Integer fields give NumPy's values, or are refused with nothing changed."""

import numpy as np
import pytest

SHAPE = (9, 6, 5)
LARGE = 1700000000123456789


def evaluated(text, **names):
    return eval(text, {**vars(np), "abs": np.abs}, names)


def computed(api, expr, **keys):
    api.run("compute", expr=expr, out="result", **keys)
    return api.download("result")


@pytest.fixture(params=["i8", "u8"], ids=["i64", "u64"])
def one_large(api, rng, request):
    """Only one rank holds the value that f64 cannot."""
    i = rng.integers(1, 100, SHAPE).astype(request.param)
    i[-1, -1, -1] = LARGE
    api.upload("i", i)
    return i


def test_what_would_be_rounded_is_refused(api, one_large):
    for expr in [
        "where(i < 0, 0, i)",
        "i % 10",
        f"i - {LARGE}",
        "i - start",
        f"i == {LARGE + 1}",
        "(i + 1) * 0.5",
        "maximum(i[1,0,0], 3)",
    ]:
        keys = {"expr": expr, "let": {"start": LARGE}, "boundary": "periodic"}
        api.post("compute", out="i", **keys).refused(422, "expr", ["2^53"])
        api.post("reduce", op="max", **keys).refused(422, "expr", ["2^53"])
        api.post("histogram", **keys).refused(422, "expr", ["2^53"])
    api.post("compute", expr="i", out="new", dtype="i64").refused(422, "expr")
    api.post("reduce", expr="i", op="max").refused(422, "expr")
    api.post("histogram", field="i", bins=[0, LARGE, 2 * LARGE]).refused(422, "expr")
    api.request("GET", "/v1/fields/new").refused(404)
    assert np.array_equal(api.download("i"), one_large)


def test_what_numpy_rounds_too_is_computed(api, one_large):
    for expr in [
        "i / 1",
        "i * 1e-9",
        "i * k",
        "sqrt(i)",
        "i > 50",
        "where(i < 50, i, 0)",
        "i + .5",
    ]:
        expected = evaluated(expr, i=one_large, k=0.25)
        assert np.array_equal(computed(api, expr, let={"k": 0.25}), expected), expr
    assert np.array_equal(computed(api, "i"), one_large.astype("f8"))
    assert api.run("histogram", field="i")["counts"] == np.histogram(one_large, 64)[0].tolist()


def test_integers_are_exact_up_to_the_limit(api, rng):
    api.upload("i", i := rng.integers(-(2**26), 2**26, SHAPE))
    for expr in ["where(i < 0, 0, i)", "i * i - 1", "i**2 % 1000003", f"abs(i) * 0 + {2**53 - 1}"]:
        assert np.array_equal(computed(api, expr, dtype="i64"), evaluated(expr, i=i)), expr
    assert api.run("histogram", field="i")["counts"] == np.histogram(i, 64)[0].tolist()
    api.post("compute", expr="i * i * i % 7", out="result").refused(422, "expr")


def test_a_total_is_exact_or_refused(api):
    api.upload("i", i := np.full(SHAPE, 3))
    for op, expr, values in [("sum", f"i + {2**49}", i + 2**49), ("prod", "i", i)]:
        along_x = api.run("reduce", expr=expr, op=op, axes="x")["value"]
        assert along_x == getattr(values, op)(0).tolist()
        api.post("reduce", expr=expr, op=op).refused(422, "expr", ["2^53"])


def test_bytes_are_joined_bit_by_bit(api, rng):
    a, b = rng.integers(0, 256, (2, *SHAPE), "u1")
    api.upload("a", a)
    api.upload("b", b)
    for expr in ["a & b", "a | b", "a & (b > 9)", "(a | (b > 9)) & b", "~(a & (b > 9) == 1)"]:
        expected = evaluated(expr, a=a, b=b)
        assert np.array_equal(computed(api, expr), expected), expr
        assert api.run("reduce", expr=expr)["value"] == expected.sum()
    for expr in ["~a", "~(a | b)"]:
        api.post("compute", expr=expr, out="a").refused(422, "expr", ["mask"])


def test_masks_are_numpys_bools(api, rng):
    a, b = rng.random((2, *SHAPE)) < 0.5
    api.upload("a", a)
    api.upload("b", b)
    for expr in ["a & ~b", "~(a | b)", "where(~a | (b > 0), 2, 3)"]:
        assert np.array_equal(computed(api, expr), evaluated(expr, a=a, b=b)), expr


def test_large_indices_beside_an_f32_field(api):
    api.upload("u", np.ones(SHAPE, "f4"))
    x, y, _ = np.indices(SHAPE)
    n, text = x + 2**24 * y, "n = index(x) + 2**24 * index(y); "
    for expr in ["n % 2", f"n == {2**24 + 1}"]:
        expected = evaluated(expr, n=n).astype("f4")
        np.testing.assert_array_equal(computed(api, f"{text}u * ({expr})"), expected, strict=True)
