"""A mistake is a 422 that points at it, and changes nothing."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from harness.scenarios import snapshot

SHAPE = (6, 5, 4)

# The text, with ¦ before the place of the mistake, and words of the message.
MISTAKES = [
    ("u * ¦velocty", ['nearest name is "velocity"']),
    ("speed = u\n\n  2 * ¦sped # twice", ['"speed"']),
    ("u / ¦dX", ['"dx"']),
    ("¦sqr(u)", ['"sqrt"']),
    ("¦max(u, 0)", ['"maximum"']),
    ("u - ¦mean(u)", ["reduce"]),
    ("np¦.sqrt(u)", ["without np."]),
    ("u¦.old", ["let"]),
    ("u¦^2", ["**"]),
    ("u ¦// 2", ["floor"]),
    ("(u > 0) ¦and (u < 1)", ["&"]),
    ("u > 0 ¦& u < 1", ["parentheses"]),
    ("0 < u ¦< 1", ["chain"]),
    ("2 ¦u", ["operator"]),
    ("¦1.0d0 * u", ["1.0d0"]),
    ("u ¦\N{MINUS SIGN} 1", ["ASCII"]),
    ("u +¦", ["the end"]),
    ("u +\r¦\n u", ["end of the line"]),
    ("(u + 1¦", ['")"']),
    ("u + 1¦)", ['")"']),
    ("¦", ["the end"]),
    ("# nothing¦", ["the end"]),
    ("¦where(u, 1)", ["3 arguments"]),
    ("¦sin * u", ["function"]),
    ("sin(¦x)", ["index(x)"]),
    ("index(¦w)", ["axis"]),
    ("u[1¦]", ["three offsets"]),
    ("u[¦:,0,0]", ["slices"]),
    ("u[0,¦0.5,0]", ["whole number"]),
    ("u¦[0,0,-9999999999]", ["-9999999999", "along z"]),
    ("u[1,0,0] + ¦u[0,0,-1]", ['"u"', "low edge along z"]),
    ("¦velocity + 1", ["lane(velocity, 0)"]),
    ("lane(velocity, ¦3)", ["0 to 2"]),
    ("1j * u ¦< 1", ["complex"]),
    ("u + ¦small", ['"small" has 3 points along z', '"u" has 4']),
    ("u + ¦h", ['"h" has 2 points along y']),
    ("(" * 64 + "¦(u" + ")" * 65, ["64 deep"]),
    ("-" * 64 + "¦" + "-" * 60000 + "u", ["64 deep"]),
    ("¦" + "u" * 65, ["64"]),
]
KEYS = {
    "let": {"dx": 0.5, "h": {"axis": "y", "values": [1, 2]}},
    "boundaries": {"u": ["periodic", "edge", [None, 0]]},
}


@pytest.fixture
def fields(api, rng):
    api.upload("u", rng.random(SHAPE))
    api.upload("small", rng.random((6, 5, 3)))
    api.upload("velocity", rng.random((*SHAPE, 3)))
    before = snapshot(api)
    yield
    assert snapshot(api) == before


@pytest.mark.usefixtures("fields")
@pytest.mark.parametrize(
    ("operation", "more"),
    [("compute", {"out": "u"}), ("reduce", {"out": "new"}), ("histogram", {})],
)
def test_a_mistake_has_its_line_and_column(api, operation, more):
    for marked, words in MISTAKES:
        reply = api.post(operation, expr=marked.replace("¦", ""), **KEYS, **more)
        problem = reply.refused(422, "expr", words)
        lines = marked.partition("¦")[0].split("\n")
        place = len(lines), len(lines[-1]) + 1
        assert (problem["line"], problem["column"]) == place, (marked[:80], problem)
        assert "line {}, column {}".format(*place) in problem["detail"]


@pytest.mark.usefixtures("fields")
def test_keys_that_do_not_fit(api):
    api.post("compute", expr="u").refused(422, "out")
    for keys, param in [
        ({"expr": 3}, "expr"),
        ({"expr": "1j * u", "out": "u"}, "dtype"),
        ({"dtype": "f32x2"}, "dtype"),
        ({"out": "u", "dtype": "f32"}, "dtype"),
        ({"out": "small"}, "out"),
        ({"grid": "small"}, "grid"),
        ({"let": [1]}, "let"),
        ({"let": {"a b": 1}}, "let"),
        ({"let": {"h": [1, 2]}}, "let"),
        ({"let": {"h": {"axis": "w", "values": [1]}}}, "let"),
        ({"boundary": "wrapped"}, "boundary"),
        ({"boundary": ["edge", "edge"]}, "boundary"),
        ({"boundaries": {"u": {"wal": 0}}}, "boundaries"),
    ]:
        api.post("compute", **{"expr": "u + 1", "out": "new", **keys}).refused(422, param)
    api.post("compute", expr="a", out="new", let={"a": "gone"}).refused(404, "let")
    api.post("reduce", field="u", expr="u").refused(422, "expr")
    api.post("reduce", field="u", let={"k": 1}).refused(422, "field")
    api.post("reduce", op="sum").refused(422, "field")


@pytest.mark.usefixtures("fields")
def test_a_pipeline_is_proofread_before_its_first_step(api):
    steps = [{"fill": {"field": "u"}}, {"compute": {"expr": "later +* 1", "out": "u"}}]
    problem = api.post("pipeline", steps=steps).refused(422)
    assert (problem["step"], problem["line"], problem["column"]) == (1, 1, 8)


def test_the_limits_themselves_are_allowed(api):
    api.upload("u", np.ones(SHAPE))

    def total(expr, **keys):
        return api.run("reduce", expr=expr, op="mean", **keys)["value"]

    assert total("(" * 64 + "u" + ")" * 64) == 1
    longest = "u + 1 #".ljust(64 << 10, "x")
    assert total(longest) == 2
    api.post("reduce", expr=longest + "x").refused(422, "expr", ["64 KiB"])
    names = [f"u{i}" for i in range(33)]
    for i, name in enumerate(names):
        api.upload(name, np.full(SHAPE, float(i)))
    assert total("+".join(names[:32])) == sum(range(32))
    api.post("reduce", expr="+".join(names)).refused(422, "expr", ["u32", "32 fields"])
    let = {name: {"axis": "z", "values": [1, 2, 3, 4]} for name in names}
    assert total("+".join(names[:16]), let=let) == 40
    api.post("reduce", expr="+".join(names), let=let).refused(422, "expr", ["16 arrays"])


@pytest.mark.prefers_ranks(1)
def test_the_longest_programs(api, machine):
    api.upload("u", np.ones(SHAPE))
    terms = 1500 if machine.device == "cuda" else 32768  # compiling takes a millisecond for each
    text = "s = 0\n" + "s = sqrt(s * s) / u + u\n" * 150
    assert api.run("reduce", expr=text, op="max")["value"] == 150
    assert api.run("reduce", expr="+".join("u" * terms), op="max")["value"] == terms
    text = "z = u + 1j * u\n" + "z=z**z\n" * 9000
    api.post("reduce", expr=text).refused(422, "expr", ["65536 steps"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"expr": "u; 2 * u"}, "line 1, column 1"),
        ({"expr": "u", "boundaries": {"U": 0}}, '"U"'),
        ({"expr": "u * mode(x)"}, "index(x)"),
    ],
)
def test_a_likely_slip_gets_a_warning(api, keys, words):
    api.upload("u", np.ones(SHAPE))
    assert words in api.post("reduce", **keys).json["warning"]
    assert "warning" not in api.post("reduce", expr="u + u", boundaries={"u": 0}).json


def test_a_misspelt_name_does_not_get_the_common_boundary(api):
    api.upload("u", np.ones(SHAPE))
    keys = {"expr": "u[0,0,1]", "op": "min", "boundary": "periodic"}
    api.post("reduce", boundaries={"U": 0}, **keys).refused(422, "boundaries", ['"U"'])
    assert api.run("reduce", boundaries={"u": 0, "later": 1}, **keys)["value"] == 0


def test_a_sum_that_is_broken_before_a_sign_is_refused(api):
    api.upload("u", np.ones(SHAPE))
    for expr in ("u\n+ u", "s = 2 * u  # twice\n\n  - u"):
        problem = api.post("reduce", expr=expr).refused(422, "expr", ["parentheses"])
        assert problem["line"] == expr.count("\n") + 1
    assert api.run("reduce", expr="s = 2 * u\n-s", op="max")["value"] == -2


@pytest.mark.ranks(1)
def test_without_nvrtc_the_cluster_and_the_refusal_say_so(launch, ranks, machine, tmp_path):
    """A library of NVRTC's name that has none of its functions hides the real one."""
    if machine.device != "cuda":
        pytest.skip("only a GPU needs NVRTC")
    maps = Path("/proc/self/maps").read_text()
    for major in (12, 13):
        (tmp_path / f"libnvrtc.so.{major}").symlink_to(re.search(r"/\S+/libm\.so\S*", maps)[0])
    path = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    api = launch(ranks, environment={"LD_LIBRARY_PATH": path}).client()
    part = api.service.cluster["expressions"]
    assert (part["name"], part["available"]) == ("nvrtc", False)
    assert "libnvrtc" in part["reason"]
    api.upload("u", np.ones(SHAPE))
    for operation, keys in [("compute", {"out": "u"}), ("reduce", {}), ("histogram", {})]:
        api.post(operation, expr="u", **keys).refused(422, mentions=["nvrtc", part["reason"]])
    assert api.run("reduce", field="u")["value"] == 120
