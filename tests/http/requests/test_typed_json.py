"""JSON as people type it gives the clean result, or a message that points at the slip."""

import re

import numpy as np
import pytest

CLEAN = b'{"gdims": [64, 64, 64], "dtype": "f64", "remainder": "last", "mem_order": "zyx"}'


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b", ", b",\r\n\t") + b"\r\n",
        CLEAN.replace(b"[64, 64, 64]", b"[64.0, 6.4e1, 64]"),
        CLEAN.replace(b"[64, 64, 64]", b"64.0"),
        CLEAN.replace(b"f64", b"Float64").replace(b"last", b"LAST").replace(b"zyx", b"ZYX"),
    ],
    ids=["byte-order mark", "CRLF", "reals", "bare value", "capitals"],
)
def test_the_same_result(api, body):
    clean = api.request("POST", "/v1/decompose", CLEAN, expect=200).json
    assert api.request("POST", "/v1/decompose", body, expect=200).json == clean


def test_any_content_type(api, tmp_path):
    clean = api.request("POST", "/v1/decompose", CLEAN, expect=200).json
    (tmp_path / "body.json").write_bytes(b"\xef\xbb\xbf" + CLEAN.replace(b", ", b",\r\n"))
    for arguments in (
        ["-d", CLEAN.decode()],
        ["-d", f"@{tmp_path}/body.json"],
        ["-H", "Content-Type: text/plain; charset=utf-8", "-d", CLEAN.decode()],
        ["-H", "Transfer-Encoding: chunked", "-d", CLEAN.decode()],
    ):
        assert api.curl("POST", "/v1/decompose", *arguments).json == clean
    assert api.curl("POST", "/v1/barrier", "-X", "POST").json["state"] == "done"


def test_axes_as_capitals_and_numbers(api):
    api.create_grid("g", gdims=4)
    assert api.create_field("u", grid="g", axis="Y")["axis"] == "y"
    for axis, letter in (("X", "x"), (2, "z"), (1.0, "y")):
        result = api.run("transpose", field="u", to=axis, backend="MPI_P2P")
        assert (result["to"], result["backend"]) == (letter, "mpi_p2p")


@pytest.mark.parametrize(
    ("body", "line", "column"),
    [
        (b'{\n  "gdims": 64,\n}', 3, 1),
        (b'{\r\n"gdims": [64, 64,]\r\n}', 2, 18),
        (b"{'gdims': 64}", 1, 2),
        ("{“gdims”: 64}".encode(), 1, 2),
    ],
)
def test_a_slip_is_located(api, body, line, column):
    detail = api.request("POST", "/v1/decompose", body).refused(400)["detail"]
    assert re.search(rf"line {line}\b.*column {column}\b", detail)


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ("NaN", '"nan"'),
        ("Infinity", '"inf"'),
        ("-Infinity", '"-inf"'),
        ("True", "write true"),
        ("[true, False]", "write false"),
        ("None", "write null"),
        ("1 // one", "no comments"),
        ("1 # one", "no comments"),
    ],
)
def test_another_language_is_told_what_json_has(api, value, advice):
    api.request("POST", "/v1/fill", f'{{"value": {value}}}'.encode()).refused(400, None, [advice])


def test_text_that_is_not_utf8_gets_a_readable_problem(api):
    for body in (b'{"gdims": "\xe9"}', b'{"\xff": 1}', b"{" + "é".encode() * 300 + b"}"):
        api.request("POST", "/v1/decompose", body).refused(400)
    for length in range(120, 124):
        assert api.post("decompose", gdims=4, **{"x" * length + "€" * 200: 1}).status == 422
    api.request("GET", "/v1/jobs/%FF%C3").refused(404)


def test_a_nul_does_not_cut_a_word_short(api):
    assert api.post("decompose", gdims=4, dtype="f64\0x3").status in (400, 422)
    assert api.post("decompose", **{"gdims\0x": 4}).status in (400, 422)


@pytest.mark.parametrize("number", [2**63, 10**19, 2**64 - 1, 10**20, -(2**63) - 1, 10**40])
def test_a_large_number_without_an_exponent(api, number):
    """JavaScript writes 1e20 so."""
    api.upload("u", np.arange(80.0))

    def results(n):
        many = {"axis": "x", "values": [n] * 80}
        requests = [
            ("reduce", {"expr": "u * k + a", "let": {"k": n, "a": many}}),
            ("reduce", {"expr": "u[1,0,0] + u[0,1,0]", "boundary": [n, {"wall": n}, 0]}),
            ("histogram", {"field": "u", "range": sorted([0, n])}),
            ("histogram", {"field": "u", "bins": sorted([0, n])}),
            ("spectrum", {"fields": "u", "lengths": abs(n), "shell_width": abs(n)}),
            ("fill", {"field": "u", "pattern": "constant", "value": n}),
            ("reduce", {"field": "u", "op": "max"}),
        ]
        steps = api.run("pipeline", steps=[{op: keys} for op, keys in requests])["steps"]
        api.upload("u", np.arange(80.0))
        return [{**step, "ms": 0} for step in steps]

    as_integers = results(number)
    assert as_integers == results(float(number))
    assert as_integers[-1]["value"] == float(number)
    api.post("decompose", gdims=4, ranks=number).refused(422, "ranks")
    api.post("reduce", field=number).refused(422, "field")


def test_digits_in_a_string_stay_as_they_are(api):
    api.upload(name := str(10**20), np.ones(3))
    text = f'u # \\" {10**20} \\\\u0000 \\'
    job = api.post("reduce", expr=text, let={"u": name}).json
    assert (job["request"]["expr"], job["result"]["value"]) == (text, 3)
    api.post("reduce", expr="u", let={"u": "\0" + "1"}).refused(422, "let")


def test_a_misspelt_key_is_named_with_the_right_one(api):
    api.post("decompose", gdims=64, pdim=[2, 2]).refused(422, "pdim", ["pdims"])
    api.post("benchmark", gdims=8, sweep={"dtypes": ["f32"]}).refused(422, mentions=["dtypes"])


def test_a_repeated_key_is_named(api):
    reply = api.request("POST", "/v1/decompose", b'{"gdims": 8, "halo": 1, "gdims": 9}')
    assert reply.status in (400, 422)
    assert "gdims" in reply.json["detail"]
