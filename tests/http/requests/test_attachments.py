"""Replies whose arrays come as .npy files, against NumPy and against the same job in JSON."""

import io
import json
import math
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ATTACHED = {"Accept": "application/x-json-npy"}
SHAPE = (8, 5, 3)

pytestmark = pytest.mark.prefers_ranks(2)


def job_of(reply):
    """Read as the manual says."""
    assert reply.media_type == ATTACHED["Accept"], reply
    file = io.BytesIO(reply.body)
    line = file.readline()

    def load(value):
        if "$npy" not in value:
            return value
        assert file.seek(len(line) + value["$npy"]) % 64 == 0
        return np.load(file)

    return json.loads(line, object_hook=load)


def as_in_json(value):
    if isinstance(value, np.ndarray):
        is_complex = value.dtype.kind == "c"
        return as_in_json(
            (np.stack([value.real, value.imag], -1) if is_complex else value).tolist()
        )
    if isinstance(value, dict):
        return {key: as_in_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_in_json, value))
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def run(api, operation, **body):
    """Also holds the result against the job in JSON, and that against the specification."""
    reply = api.post(operation, ATTACHED, **body)
    job = job_of(reply)
    assert as_in_json(job) == api.get(reply.headers["Location"])
    assert api.request("GET", reply.headers["Location"], headers=ATTACHED).body == reply.body
    return job["result"]


@pytest.fixture
def a(api, rng):
    array = rng.standard_normal(SHAPE)
    api.upload("u", array)
    return array


def test_reductions(api, a):
    vectors, integers = np.stack([a, 2 * a, a * a], -1), (2**60 + 100 * a).astype("u8") | 1
    for name, array in {"v": vectors, "c": a + 2j * a, "i": integers}.items():
        api.upload(name, array)
        for axes in [(0,), (1,), (0, 2)]:
            value = run(api, "reduce", field=name, op="max", axes=axes)["value"]
            assert_array_equal(value, array.max(axes), strict=True)
    assert_array_equal(run(api, "reduce", field="v", op="max")["value"], vectors.max((0, 1, 2)))
    listed = run(api, "reduce", expr=["u", "c", "log(u)"], op="min", axes="y")["value"]
    with np.errstate(invalid="ignore"):
        assert_allclose(listed, [a.min(1), (a + 2j * a).min(1), np.log(a).min(1)], 1e-14)


def test_spectra(api, a):
    api.upload("v", 2 * a)
    result = run(api, "spectrum", fields=["u", "v"], keep=["y", "z"])
    modes = np.array([1, 2, 2, 2, 1])
    energy = 5 * np.moveaxis(abs(np.fft.rfft(a, axis=0) / 8) ** 2, 0, -1) * modes / 2
    assert_allclose(result["energy"], energy, 1e-11)
    assert result["total"] == pytest.approx(5 * (a * a).mean() / 2, 1e-12)
    assert_array_equal(result["modes"], modes, strict=True)
    assert_array_equal(result["k"], np.arange(5.0), strict=True)


def test_histograms(api, a):
    result, (counts, edges) = run(api, "histogram", field="u", bins=7), np.histogram(a, 7)
    assert_array_equal(result["counts"], counts, strict=True)
    assert_array_equal(result["edges"], edges, strict=True)
    bins, weights = [[-9, 0, 9], [-9, -1, 1, 9]], [np.ones(SHAPE), a]
    result = run(api, "histogram", expr=["u", "-u"], bins=bins, weights=["1", "u"], axes="x")
    assert [each.tolist() for each in result["edges"]] == bins
    assert result["counts"].shape == (2, 5, 3, 2, 3)
    for w, y, z in np.ndindex(2, 5, 3):
        line = np.s_[:, y, z]
        counts = np.histogram2d(a[line], -a[line], bins, weights=weights[w][line])[0]
        assert_allclose(result["counts"][w, y, z], counts, atol=1e-14)


def test_a_pipeline_that_fails_keeps_its_arrays(api, a):
    api.upload("f", a.astype("f4"))
    sample = {"sample": {"field": "f", "points": [[1, 2, 0], [7, 4, 2], [0, 0, 1]]}}
    steps = [sample, {"reduce": {"field": "u", "op": "min", "axes": "z"}}, sample]
    first, second, third = (step["value"] for step in run(api, "pipeline", steps=steps)["steps"])
    for samples in (first, third):
        assert_array_equal(samples, a[[1, 7, 0], [2, 4, 0], [0, 2, 1]].astype("f4"), strict=True)
    assert_array_equal(second, a.min(2))

    steps.append({"reduce": {"field": "missing"}})
    path = f"/v1/jobs/{api.post('pipeline', ATTACHED, steps=steps).refused(404)['job']}"
    job = job_of(api.request("GET", path, headers=ATTACHED))
    assert (job["state"], job["request"]) == ("failed", {"steps": steps})
    assert_array_equal(job["result"]["steps"][1]["value"], second)
    assert as_in_json(job) == api.get(path)


def test_every_other_form_of_such_a_job_is_as_usual(api, a):
    body = {"fields": "u", "keep": "z"}
    plain, attached = (
        api.post("spectrum", h, **body).headers["Location"] for h in (None, ATTACHED)
    )
    job = api.get(attached)
    assert json.dumps(job["result"] | {"ms": 0}) == json.dumps(api.get(plain)["result"] | {"ms": 0})
    assert api.get("/v1/jobs", limit=1)["jobs"] == [job]
    assert api.request("GET", f"{attached}/events").events[-1]["job"] == job
    tables = [
        api.request("GET", path, headers={"Accept": "text/csv"}) for path in (plain, attached)
    ]
    assert tables[0].body == tables[1].body
    assert api.request("GET", plain, headers=ATTACHED).json == api.get(plain)
    assert api.post("reduce", ATTACHED, field="u", op="max").json["result"]["value"] == a.max()


def test_a_result_beyond_the_limit_of_json(api, a):
    """Older jobs are not pushed out by it, nor is it by later ones before it has been fetched."""
    earlier = api.post("barrier").headers["Location"]
    keys = {"field": "u", "bins": 2**19, "range": [-9, 9], "axes": "x"}
    api.post("histogram", **keys).refused(422, "bins")
    api.post("pipeline", ATTACHED, steps={"histogram": keys}).refused(422, "bins")
    waiting = api.post("histogram", ATTACHED | {"Prefer": "respond-async"}, **keys)
    smaller = keys | {"axes": ["x", "y", "z"]}
    fetched = [api.post("histogram", ATTACHED, **smaller).headers["Location"] for _ in range(3)]
    path = waiting.headers["Location"]
    job = api.get(path)
    assert (job["abridged"], "result" in job, "too many" in job["warning"]) == (True, False, True)
    api.request("GET", path, headers={"Accept": "text/csv"}).refused(422, "Accept")
    counts = job_of(api.request("GET", path, headers=ATTACHED))["result"]["counts"]
    assert counts.shape == (5, 3, 2**19)
    assert_array_equal(counts[4, 1], np.histogram(a[:, 4, 1], 2**19, (-9, 9))[0])
    again = [api.request("GET", each, headers=ATTACHED).status for each in (earlier, *fetched)]
    assert again == [200, 404, 200, 200]


def test_a_job_that_wrote_is_not_pushed_out_by_large_results(api, a):
    """Or a request that is repeated would write again."""
    keys = {"field": "u", "bins": 2**18, "range": [-9, 9]}
    path = api.post("histogram", ATTACHED, out="counts", **keys).headers["Location"]
    for _ in range(3):
        api.post("histogram", ATTACHED, **keys)
    assert api.request("GET", path, headers=ATTACHED).status == 200


def test_a_result_that_would_exhaust_the_host_is_refused(launch):
    """malloc() would grant it. The ranks' own limit is there in case the refusal fails."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    side = math.isqrt(memory // 2 // 8)
    with launch(1, "--memory-limit", "4M").client() as api:
        api.create_grid("g", gdims=[side, side, 1])
        problem = api.post("reduce", ATTACHED, expr="index(x)", grid="g", axes="z").refused(507)
    assert "rank 0's host" in problem["detail"]
    assert problem["bytes_needed"] == 8 * side * side


def test_planes_and_samples_beyond_the_limit_of_json(api, rng):
    def value(operation, **body):
        return job_of(api.post(operation, ATTACHED, **body))["result"]["value"]

    array = rng.random((800, 2, 700), "f4")
    api.upload("u", array)
    api.upload("c", array + 2j * array)
    assert_array_equal(value("reduce", field="c", op="max", axes="y"), (1 + 2j) * array.max(1))
    listed = value("reduce", expr=["u", "-u"], op="max", axes="y")
    assert_array_equal(listed, [array.max(1), -array.min(1)])
    points = rng.integers(0, array.shape, (750, 1, 710, 3))
    api.upload("points", points.astype("f8"))
    expected = (array + 2j * array)[tuple(points[:, 0].transpose(2, 0, 1))]
    assert_array_equal(value("sample", field="c", points="points"), expected, strict=True)
    assert [field["name"] for field in api.get("/v1/fields")["fields"]] == ["c", "points", "u"]
