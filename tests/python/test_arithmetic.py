"""Arithmetic on fields, against the same Python run on NumPy's arrays."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pencild
from pencild.arithmetic import KNOWN

SHAPE = (7, 6, 5)
ALONG_Z, ALONG_X = np.linspace(1, 2, 5), np.arange(7).reshape(7, 1, 1)

FORMULAS = [
    lambda u, v: 1 - u / 3 + 2 / v * -u,
    lambda u, v: (u - (v - 1)) / (u * (v / 2)) - -2.5,
    lambda u, v: (-u) ** 2 + -(u**2) + 2**-v + (v**u) ** 0.5 + (-2) ** np.floor(v * 3),
    lambda u, v: u % 0.3 + 5 % v + abs(+u) * np.float32(2),
    lambda u, v: (u > 0) & ~(v <= 1) | (u == v),
    lambda u, v: np.where((u < 0) & True, np.nan, np.where(v >= 1, -np.inf, u)),
    lambda u, v: np.where(u != 0, u < 0, v > 1),
    lambda u, v: ALONG_Z * u + v / ALONG_Z - ALONG_X * v + [1, 2, 3, 4, 5],
    lambda u, v: np.where(ALONG_Z > 1.5, u, v),
    lambda u, v: ((u + 2j * v) * (1 - 1j)).conj() + np.real(u * 1j) + (v * (1j * ALONG_Z)).imag,
    lambda u, v: np.clip(u, -0.5, v / 2) + v.clip(None, 1) + np.round(u, 2) + (99 * v).round(-1),
    lambda u, v: u - u.mean(axis=(0, 1)),
    lambda u, v: functools.reduce(lambda total, n: total * 0.99 + n * v, range(200), u),
    lambda u, v: functools.reduce(lambda twice, _: twice + twice, range(60), u),
]


@pytest.fixture
def arrays(rng):
    return rng.uniform(-1, 1, SHAPE), rng.uniform(0.5, 1.5, SHAPE)


@pytest.fixture
def fields(service, arrays):
    return service.upload("u", arrays[0]), service.upload("v", arrays[1])


def assert_same(actual, expected, context=""):
    assert (np.shape(actual), actual.dtype) == (np.shape(expected), expected.dtype), context
    assert_allclose(actual * 1, expected * 1, rtol=1e-12, atol=1e-14, err_msg=str(context))


def test_formulas(api, fields, arrays):
    for formula in FORMULAS:
        expression = formula(*fields)
        assert isinstance(expression, pencild.Expression)
        assert_same(np.asarray(expression), formula(*arrays), expression)
    assert [grid["name"] for grid in api.get("/v1/grids")["grids"]] == ["u", "v"]
    assert list(fields[0].service) == ["u", "v"]


def test_every_ufunc(fields, arrays):
    def apply(name, u, v):
        function = getattr(np, name)
        if name.startswith(("bitwise", "invert")):
            u, v = u > 0, v > 1
        return function(*((u,) if name in ("arcsin", "arccos") else (v, u))[: function.nin])

    for name in sorted(KNOWN - {"where", "real", "imag"}):
        assert_same(np.asarray(apply(name, *fields)), apply(name, *arrays), name)


def test_reductions(service, fields, arrays):
    cases = [(name, None, False) for name in ("sum", "min", "max", "mean", "std", "any", "all")]
    cases += [("mean", 1, False), ("sum", -1, True), ("max", (2, 0), False), ("var", (0, 1), True)]
    cases += [("std", 0, False), ("min", None, True)]
    for name, axis, keepdims in cases:
        for formula in (lambda u, v: u, lambda u, v: np.maximum(u, 0) * v):
            actual, expected = (
                getattr(np, name)(formula(*each), axis=axis, keepdims=keepdims)
                for each in (fields, arrays)
            )
            assert_same(actual, expected, (name, axis))
    (u, v), (a, b) = fields, arrays
    assert_same(u.mean("xz"), a.mean((0, 2)))
    assert_same(u.reduce("norm2"), np.linalg.norm(a))
    assert_same((u + 1j * v).sum((0, 1)), (a + 1j * b).sum((0, 1)))
    assert_same((u - u.mean(0, out="mean"))[:, 2], (a - a.mean(0))[:, 2])
    assert np.isnan((u * np.nan).sum())
    assert (u > 0).sum() == (a > 0).sum()
    assert list(service) == ["mean", "u", "v"]


def test_types(service, rng):
    single = rng.random(SHAPE, np.float32)
    assert_same((service.upload("s", single) * 2.0)[...], single * 2)
    assert service.upload("i", np.full((1, 1, 2), 2**61 + 1)).sum() == 2**62 + 2
    vector = rng.random((*SHAPE, 3))
    w = service.upload("w", vector)
    assert_same(w.mean(), vector.mean((0, 1, 2)))
    assert_same(
        (w.lane(0) * w.shift(y=1, lane=2, boundary="periodic"))[...],
        vector[..., 0] * np.roll(vector[..., 2], -1, 1),
    )


def test_shifts_and_their_boundaries(fields, arrays):
    u, a = fields[0], arrays[0]
    above, wrapped = np.pad(a, 1)[1:-1, 1:-1, 2:], np.roll(a, -1, 2)
    assert_same((u.shift(x=-2, boundary="periodic") - u)[...], np.roll(a, 2, 0) - a)
    both = u * u.shift(z=1, boundary=0) + u.shift(z=1)
    assert_same(both.sum(boundary="periodic"), (a * above + wrapped).sum())
    with pytest.raises(pencild.Problem, match=r'"u".* z'):
        (u - u.shift(z=1)).sum()
    with pytest.raises(pencild.Problem, match="boundar"):
        both.sum()


def test_fields_with_awkward_names(service):
    names = ["u.old", "2d", "a-b", "lambda", "pi", "nan", "abs", "x", "_1", "_2"]
    fields = [service.upload(name, [2.0**n]) for n, name in enumerate(names)]
    assert abs(sum(fields) * 3).sum() == 3 * (2 ** len(names) - 1)
    assert (fields[0] * 2).compute("inf").name == "inf"


def test_histograms(service, fields, arrays):
    (u, v), (a, b) = fields, arrays
    result = (u * 2).histogram(8, range=(-1, 1), weights=v * 3)
    counts, edges = np.histogram(a * 2, 8, (-1, 1), weights=b * 3)
    assert_same(result["counts"], counts)
    assert_same(result["edges"], edges)
    joint = service.histogram(expr=[u, v * v], bins=[3, 4])
    counts, *edges = np.histogram2d(a.ravel(), (b * b).ravel(), [3, 4])
    assert_array_equal(joint["counts"], counts)
    assert_same(joint["edges"][1], edges[1])


def test_nothing_travels_until_it_is_asked_for(api, relay, relayed, rng):
    array = rng.random((64, 64, 64))
    api.upload("u", array)
    u = relayed["u"]
    relay.sent.clear()
    energy = np.sqrt(u * u + 1) / np.arange(1, 65)
    assert repr(energy).startswith("<pencild.Expression sqrt(")
    assert relay.sent == b""
    profile = energy.mean(axis=(0, 1))
    energy.compute("u")
    assert relay.received_bytes < array.nbytes / 100
    expected = np.sqrt(array * array + 1) / np.arange(1, 65)
    assert_same(profile, expected.mean((0, 1)))
    assert_same(api.download("u"), expected)


def test_what_would_download_everything_unasked_is_refused(fields, relayed):
    u = fields[0]
    for mistake, kind, words in (
        (lambda: np.median(u), TypeError, "median does not run on the ranks"),
        (lambda: np.cbrt(u), TypeError, "cbrt does not run"),
        (lambda: np.add(u, 1, out=np.empty(SHAPE)), TypeError, "with out="),
        (lambda: list(u), TypeError, "would download"),
        (lambda: 0 < u < 1, TypeError, "no truth value"),
        (lambda: u - np.ones(SHAPE), ValueError, "upload it"),
        (lambda: u.mean(axis=3), ValueError, "axis is 3"),
        (lambda: u + relayed["v"], ValueError, "upload it there"),
        (lambda: u.service.fft(field=u * 2), TypeError, "compute"),
        (lambda: (u * np.ones(4)).sum(), pencild.Problem, "along z"),
    ):
        with pytest.raises(kind, match=words):
            mistake()


@pytest.mark.parametrize("name", ["sum", "min", "max", "mean", "var", "std", "any", "all"])
def test_every_reduction_goes_into_out(service, rng, name):
    array = rng.integers(0, 3, SHAPE) * 0.5
    u = service.upload("u", array)
    for reduce in (
        lambda **keys: getattr(u, name)(**keys),
        functools.partial(getattr(np, name), u),
    ):
        stored = reduce(axis=0, out="m")
        assert stored.name == "m"
        assert_allclose(np.asarray(stored), getattr(array, name)(axis=0, keepdims=True))
    assert list(service) == ["m", "u"]


def test_a_variance_takes_degrees_of_freedom(service, rng):
    array = rng.random(SHAPE)
    u = service.upload("u", array)
    assert_allclose(np.std(u, axis=(0, 2), ddof=1), np.std(array, axis=(0, 2), ddof=1))


def test_coordinates_and_time(service, rng):
    array, faces = rng.random(SHAPE), ALONG_Z + 0.125
    u = service.upload("u", array)
    with pytest.raises(pencild.Problem, match="coordinates along z") as refused:
        u.coordinate("z").sum()
    assert (refused.value.status, u.coordinates, u.time) == (422, {}, None)
    service.create_field("u", grid="u", coordinates={"z": ALONG_Z}, time=np.float32(1.5))
    w = service.create_field("w", grid="u", dtype="f64x3", coordinates={"z": faces})
    assert_array_equal(u.coordinates["z"], ALONG_Z)
    assert (2 * u).compute("v").time == 1.5
    assert_allclose(np.asarray(u * u.coordinate(2)), array * ALONG_Z)
    assert_allclose(np.asarray(u * w.coordinate("z")), array * faces)
    with pytest.raises(ValueError, match="coordinates of one field"):
        (u.coordinate("z") - w.coordinate("z")).sum()


WRITES = {
    "upload": lambda service, api, n: service.upload("u", np.full(SHAPE, float(n))),
    "run": lambda service, api, n: service.fill(field="u", value=n),
    "out": lambda service, api, n: service.compute(expr=str(n), out="u"),
    "submit": lambda service, api, n: service.submit("fill", field="u", value=n).result(),
    "request": lambda service, api, n: service.request(
        "POST", "/v1/fill", {"field": "u", "value": n}
    ),
    "pipeline": lambda service, api, n: service.pipeline(
        steps=[{"fill": {"field": "u", "value": n}}]
    ),
    "another client": lambda service, api, n: api.run("fill", field="u", value=n),
}


@pytest.mark.parametrize("how", WRITES)
def test_a_field_from_before_and_after_a_write_is_refused(service, api, how):
    u = service.upload("u", np.zeros(SHAPE))
    write = functools.partial(WRITES[how], service, api)
    get = (lambda: service["u"]) if how == "another client" else (lambda: u)
    for earlier, later in ((lambda: 0 + get(), get), (lambda: service["u"],) * 2):
        write(1)
        total = earlier()
        write(2)
        with pytest.raises(ValueError, match=r'"u" from both before and after.*\.compute\('):
            total += later()
        with pytest.raises(ValueError, match="before and after"):
            total.histogram(weights=later().shift(x=1, boundary=0))

    total, square = 0, u * u
    for number in (1, 2, 3):
        write(number)
        total = (total + service["u"]).compute("total")
        assert (square.mean(), square.std(), (u * u + u).max()) == (
            number**2,
            0,
            number**2 + number,
        )
    assert_array_equal(np.asarray(total), np.full(SHAPE, 6))


def test_what_keeps_the_values_is_no_write(service, rng):
    array = rng.random(SHAPE)
    service.create_grid("g", gdims=SHAPE)
    service.create_field("u", grid="g", halo=1)
    u = service.upload("u", array)
    double = 2 * service["u"]
    u.transpose("z")
    u.halo()
    u.copy(out="v")
    u.spectrum()
    u.histogram()
    assert_allclose(np.asarray(double + service["u"] - u.mean()), 3 * array - array.mean())
