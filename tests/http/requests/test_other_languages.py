"""Values as MATLAB's jsonencode and NumPy write them give the same result as our own forms."""

import numpy as np
import pytest

from harness.arrays import index_pattern

NUMPY_TYPES = [np.dtype(code) for code in "bhiqBHIQefdFD"]
QUICK = {"gdims": 8, "warmup": 0, "trials": 1}


def our_name(dtype):
    return f"{dtype.kind}{8 * dtype.itemsize}"


def type_of(api, spelling):
    name = api.create_field("u", grid="g", dtype=spelling)["dtype"]
    api.delete("/v1/fields/u")
    return name


def test_types_as_numpy_and_matlab_spell_them(api):
    api.create_grid("g", gdims=2)
    spellings = ["half", "single", "double", "csingle", "cdouble", "=f8"]
    for dtype in NUMPY_TYPES:
        spellings += [str(dtype), dtype.str, dtype.str[1:]]
    for spelling in spellings:
        expected = spelling if spelling in ("i8", "u8") else our_name(np.dtype(spelling))
        assert type_of(api, spelling) == expected, spelling


@pytest.mark.parametrize(
    ("spelling", "advice"),
    [
        ("float", "give f32 or f64"),
        ("complex", "give c64 or c128"),
        ("int", "give i32 or i64"),
        ("logical", "give u8"),
        (np.dtype(bool).str, "give u8"),
        (str(np.dtype(">f8")), "byte_order"),
        ("<f16", "f32 or f64"),
        (str(np.array("abcdefgh").dtype), "f32 or f64"),
    ],
)
def test_a_type_that_is_ambiguous_or_not_ours_is_told_what_to_give(api, spelling, advice):
    api.post("decompose", gdims=4, dtype=spelling).refused(422, "dtype", [spelling, advice])


def test_a_bare_value_in_a_sweep(api):
    sweep = {"halo": 1, "dtype": "single", "in_place": True, "padding": [0, 2]}
    job, again = (
        api.post("benchmark", {"Idempotency-Key": "bare"}, sweep=sweep, **QUICK).json
        for _ in range(2)
    )
    assert [[case[key] for key in sweep] for case in job["result"]["cases"]] == [
        [[1, 1, 1], "f32", True, [padding] * 3] for padding in (0, 2)
    ]
    assert (again["id"], job["request"]["sweep"]) == (job["id"], sweep)
    for nothing in ([], None):
        api.post("benchmark", sweep={"halo": nothing}, **QUICK).refused(422, "sweep", ["halo"])


def test_a_bare_process_grid_in_a_sweep(api):
    pdims = [1, api.ranks]
    cases = api.run("benchmark", sweep={"pdims": pdims}, **QUICK)["cases"]
    assert [case["pdims"] for case in cases] == [pdims]


def test_a_bare_step(api):
    api.upload("u", np.zeros((4, 3, 2)))
    assert api.run("pipeline", steps={"fill": {"field": "u"}}) == {"steps": [{}]}
    np.testing.assert_array_equal(api.download("u"), index_pattern([4, 3, 2]))
    api.post("pipeline", steps={"fill": {"field": "v"}}).refused(404, "field", ["step 0 (fill)"])
    two_in_one = {"barrier": {}, "fill": {"field": "u"}}
    api.post("pipeline", steps=two_in_one).refused(422, "steps", ["one operation"])


def test_a_bare_axis_and_a_bare_name(api):
    array = index_pattern([4, 3, 2])
    api.upload("u", array)
    assert api.run("reduce", field="u", axes="y")["value"] == array.sum(axis=1).tolist()
    bare, listed = (api.run("spectrum", fields=fields)["energy"] for fields in ("u", ["u"]))
    assert bare == listed


def test_numbers_as_matlab_writes_them(api):
    body = b'{"gdims":[1.0E+6,2,2],"ranks":4,"periodic":[1,0,1],"halo":1}'
    clean = api.decompose(gdims=[10**6, 2, 2], ranks=4, periodic=[True, False, True], halo=1)
    assert api.request("POST", "/v1/decompose", body, expect=200).json == clean


def test_a_nan_that_became_null_does_not_fill_with_indices(api):
    api.upload("u", np.ones(4))
    api.post("fill", field="u", value=None).refused(422, "value", ['"nan"'])
    api.run("fill", field="u", pattern="index", value=None)
