"""Shifted and indexed expressions, large results, copies, dask and xarray, against NumPy."""

import gc

import dask.array
import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

import pencild
from harness.expressions import shifted_along
from pencild import transfers

SHAPE = (8, 6, 5)
HEIGHTS = np.array([0, 1, 3, 6, 10.0])


@pytest.fixture
def arrays(rng):
    return rng.standard_normal((2, *SHAPE))


@pytest.fixture
def fields(service, arrays):
    """Afterwards nothing else is left in the service."""
    service.create_grid("g", gdims=SHAPE)
    for name in "uv":
        service.create_field(name, grid="g", coordinates={"z": HEIGHTS}, time=2.5)
    yield [service.upload(name, array) for name, array in zip("uv", arrays)]
    gc.collect()
    assert list(service) == ["u", "v"]
    assert [grid["name"] for grid in service.request("GET", "/v1/grids")["grids"]] == ["g"]


@pytest.fixture
def downloads(monkeypatch):
    """The size of each array that comes down."""
    sizes, download = [], transfers.download

    def counted(*arguments):
        array = download(*arguments)
        sizes.append(array.size)
        return array

    monkeypatch.setattr(transfers, "download", counted)
    return sizes


def test_any_expression_shifts(fields, arrays):
    (u, v), (a, b) = fields, arrays
    ours, theirs = u.shift(x=1, boundary="periodic") - u, np.roll(a, -1, 0) - a
    assert_array_equal(ours.shift(y=20), np.roll(theirs, -20, 1))
    assert_array_equal(ours.shift(x=1, boundary="periodic"), np.roll(theirs, -1, 0))
    assert_array_equal(ours.shift(z=-1, boundary="edge"), shifted_along(theirs, 2, -1, "edge"))
    mixed = (u.shift(z=1, boundary=7) * v * HEIGHTS + u.coordinate("z")).shift(z=1, boundary=2)
    a2, b1, h1 = (
        shifted_along(array, 2, offset, rule)
        for array, offset, rule in [(a, 2, 7), (b, 1, 2), (HEIGHTS[None, None], 1, 2)]
    )
    assert_array_equal(mixed, a2 * b1 * h1 + h1)
    assert (u > v).shift(y=1).sum(boundary="periodic") == (a > b).sum()


def test_nested_differences_stay_short(fields, arrays):
    ours, theirs = fields[0], arrays[0]
    for _ in range(12):
        ours = ours.shift(x=1, boundary="periodic") - ours.shift(x=-1, boundary="periodic")
        theirs = np.roll(theirs, -1, 0) - np.roll(theirs, 1, 0)
    assert len(repr(ours)) < 2000
    assert_array_equal(ours, theirs)


def test_indexing_an_expression_computes_only_the_box(service, fields, arrays):
    (u, v), (a, b) = fields, arrays
    for index in [np.s_[3], np.s_[::-3, None, 1:, -1], np.s_[1, 2, 3], np.s_[2:2], np.s_[...]]:
        for ours, theirs in [(u * v, a * b), (u > v, a > b)]:
            assert_array_equal(ours[index], theirs[index], strict=True)
    (u + v)[:, 4, ::2]
    request = next(service.jobs(op="compute")).document["request"]
    assert [request[key] for key in ("start", "stride", "count")] == [
        [0, 4, 0],
        [1, 1, 2],
        [8, 1, 3],
    ]


def test_an_expression_knows_its_type(service):
    f, c, i = (service.upload(name, np.ones(2, name)) for name in ("f4", "c8", "i2"))
    for expression in (f * 2, f * 1j, abs(c) + f, c * i, i / 2, (c * c).real, c == f, c.conj()):
        assert expression.dtype == np.asarray(expression).dtype, expression


def test_reductions_of_lists_and_without_nan(service, fields, arrays):
    (u, v), (a, b) = fields, arrays
    for axes in [(0, 1), (1,), (0, 1, 2)]:
        value = service.reduce(expr=[u, u * v, "v"], op="mean", axes=axes)["value"]
        assert_allclose(value, [each.mean(axes) for each in (a, a * b, b)], atol=1e-14)
    ours, theirs = np.where(v > 1, np.nan, u), np.where(b > 1, np.nan, a)
    for function in (np.nansum, np.nanmin, np.nanmax, np.nanmean, np.nanvar, np.nanstd):
        assert_allclose(function(ours, axis=0), function(theirs, axis=0), 1e-12)


def test_arrays_in_binary_equal_those_in_json(service, fields):
    u, v = fields
    for operation, key, keys in [
        ("spectrum", "energy", {"fields": [u, v], "axes": "x", "keep": "z"}),
        ("spectrum", "energy", {"fields": u, "keep": ["z", "x"]}),
        ("histogram", "counts", {"field": u, "bins": 3, "axes": "y"}),
        ("histogram", "counts", {"expr": [u, v], "bins": [70, 90]}),
        ("histogram", "counts", {"field": u, "weights": ["1", u > v], "axes": ["x", "z"]}),
        ("reduce", "value", {"expr": [u, 1j * v], "op": "max", "axes": "y"}),
        ("reduce", "value", {"expr": [u, v]}),
        ("reduce", "value", {"field": u, "axes": "z"}),
        ("sample", "value", {"field": u, "points": [0.5, 1, 2]}),
    ]:
        ours, reply = service.run(operation, **keys), service.submit(operation, **keys).result()
        np.testing.assert_equal(ours | {"ms": 0}, reply | {"ms": 0})
        for name in ours.keys() & {key, "k", "modes"}:
            assert_array_equal(ours[name], reply[name], strict=True)
        assert ours[key].flags.writeable
        assert ours[key].flags.aligned


def test_a_result_too_large_for_json_survives_a_broken_reply(relay, relayed, arrays):
    u = relayed.upload("u", arrays[0])
    relay.cuts["down"].append(100_000)
    counts = relayed.histogram(field=u, bins=2**19, range=(-9, 9), axes=["y", "z"])["counts"]
    assert relay.cuts["down"] == []
    assert_array_equal(counts[2], np.histogram(arrays[0][2], 2**19, (-9, 9))[0], strict=True)
    assert_array_equal(next(relayed.jobs(op="histogram")).result()["counts"], counts)


LONG_HISTOGRAM = {"field": "u", "bins": 2**16, "range": (-9, 9)}


def push_out_large_results(service):
    for _ in range(3):
        service.histogram(**LONG_HISTOGRAM | {"bins": 2**18})


def test_a_result_that_is_forgotten_before_it_arrives_is_made_again(
    service, relay, relayed, arrays, monkeypatch
):
    """The service has sent all of it, and other clients are quicker than the retry."""
    service.upload("u", arrays[0])
    result = pencild.Job.result

    def lose_the_first_reply(job):
        monkeypatch.undo()
        result(job)
        push_out_large_results(service)
        job.document = {"state": "running"}
        return result(job)

    monkeypatch.setattr(pencild.Job, "result", lose_the_first_reply)
    counts = relayed.histogram(**LONG_HISTOGRAM)["counts"]
    assert_array_equal(counts, np.histogram(arrays[0], 2**16, (-9, 9))[0])
    assert relay.sent.count(b"POST /v1/histogram") == 2


def test_a_key_of_ones_own_outlasts_large_results(service, arrays, request):
    service.upload("u", arrays[0])
    first = service.histogram(**LONG_HISTOGRAM, idempotency_key=request.node.name)
    service.upload("u", arrays[1])
    push_out_large_results(service)
    again = service.histogram(**LONG_HISTOGRAM, idempotency_key=request.node.name)
    assert_array_equal(again["counts"], first["counts"])


def test_a_copy_keeps_its_values_for_as_long_as_it_is_used(service, fields, arrays):
    u, a = fields[0], arrays[0]
    earlier = u.copy().shift(x=1, boundary="periodic")
    gc.collect()
    (u * 2).compute(u)
    assert_array_equal(service["u"] - earlier, 2 * a - np.roll(a, -1, 0))
    assert u.copy(out="v")["bytes"] == a.nbytes


def test_dask_reads_chunks(fields, arrays, downloads):
    (u, v), (a, b) = fields, arrays
    assert_array_equal(dask.array.from_array(u, chunks=4)[:4, :4, :4].compute(), a[:4, :4, :4])
    assert downloads == [64]
    assert_allclose(dask.array.from_array(u * v, chunks=5).sum(0).compute(), (a * b).sum(0), 1e-12)


def test_xarray_leaves_a_wrapped_field_on_the_ranks(fields, arrays, downloads):
    (u, v), (a, b) = (
        [xarray.DataArray(each, dims=[*"xyz"]) for each in pair] for pair in (fields, arrays)
    )
    xarray.testing.assert_allclose((u * v).mean(["x", "y"]), (a * b).mean(["x", "y"]))
    xarray.testing.assert_allclose((np.sin(u) + v.copy()).sum(), (np.sin(a) + b).sum())
    xarray.testing.assert_equal((u * 2).isel(x=1, y=2), (a * 2).isel(x=1, y=2))
    with pytest.raises(TypeError, match="does not run on the ranks"):
        u.transpose()
    assert downloads == [5]


def test_to_xarray(fields, arrays, downloads):
    expected = xarray.DataArray(arrays[0], {"z": HEIGHTS, "time": 2.5}, [*"xyz"], "u")
    lazy = fields[0].to_xarray(chunks=(-1, -1, 1))
    xarray.testing.assert_identical(lazy.sel(z=[1, 6]).compute(), expected.sel(z=[1, 6]))
    assert downloads == [48, 48]
    xarray.testing.assert_identical(fields[0].to_xarray(), expected)
