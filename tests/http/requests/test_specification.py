"""The specification has the keys that the service knows, and the harness holds both sides to it."""

import re

import pytest

from harness import specification
from harness.client import with_query

# Those that need no token take no keys, and ignore any.
ROUTES = [
    (method.upper(), template)
    for template, item in specification.document()["paths"].items()
    for method in item
    if method != "parameters" and item[method].get("security") != []
]
JSON_ROUTES = [
    (method, template)
    for method, template in ROUTES
    if method in ("POST", "PUT") and specification.body_schema(template, method)
]
STRANGER = "qqqqqqqqqqqq"  # too unlike any key for the service to suggest one


def declared_keys(schema):
    parts = list(schema.get("allOf", []))
    if "$ref" in schema:
        parts.append(specification.resolve(schema))
    return set(schema.get("properties", {})).union(*map(declared_keys, parts))


def path_of(template):
    return re.sub(r"\{\w+\}", "0", template)


def assert_knows_only(declared, send):
    """`send` makes a request with the keys given, in order. The service names the first unknown
    one, and either lists those that it knows or, where they are too many, counts them."""
    problem = send([*declared, STRANGER]).refused(422, STRANGER)
    assert problem["code"] == "unknown_key"
    advice = problem["detail"].partition("; ")[2]
    if advice.startswith("use "):
        assert set(re.split(", | or ", advice.removeprefix("use "))) == declared
    elif counted := re.search(r"lists the (\d+)", advice):
        assert int(counted[1]) == len(declared)
    else:
        assert (advice, declared) == ("this request takes none", set())


@pytest.mark.parametrize(("method", "template"), JSON_ROUTES)
def test_a_body_has_the_keys_of_its_schema(api, method, template):
    def send(keys):
        return api.request(method, path_of(template), dict.fromkeys(keys))

    assert_knows_only(declared_keys(specification.body_schema(template, method)), send)


@pytest.mark.parametrize(("method", "template"), ROUTES)
def test_a_query_has_the_parameters_of_its_route(api, method, template):
    def send(keys):
        return api.request(method, with_query(path_of(template), dict.fromkeys(keys, "0")))

    assert_knows_only(declared_keys(specification.query_schema(template, method)), send)


def test_the_steps_of_a_pipeline_are_the_other_operations(api):
    detail = api.post("pipeline", steps={STRANGER: {}}).refused(422, "steps")["detail"]
    known = re.split(", | or ", detail.partition("; use ")[2])
    steps = specification.document()["components"]["schemas"]["PipelineStep"]["properties"]
    assert steps == {name: specification.body_schema(f"/v1/{name}", "POST") for name in known}


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/v1/transpose", b'{"field": "u", "to": "W"}'),
        ("POST", "/v1/transpose", b'{"field": "u", "to": null}'),
        ("POST", "/v1/load", b'{"field": "u", "path": "u.npy", "xdmf": true}'),
        ("POST", "/v1/pipeline", b'{"steps": [{"halo": {"field": "u", "sides": "left"}}]}'),
        ("POST", "/v1/shutdown", b'{"now": true}'),
        ("PUT", "/v1/fields/u/data?start=0", b""),
        ("GET", "/v1/fields/u/data?start=1,2", b""),
        ("GET", "/v1/jobs?limit=0", b""),
    ],
)
def test_the_harness_would_notice_a_request_that_breaks_it(method, path, body):
    with pytest.raises(AssertionError, match="breaks the specification"):
        specification.check_request(method, path, body)


@pytest.mark.parametrize(
    "change",
    [
        {"op": "transpose"},
        {"op": "compute"},
        {"op": "unheard_of"},
        {"result": {"value": 0, "surplus": 1}},
        {"timing": {"queue_ms": 0, "run_ms": True}},
    ],
    ids=str,
)
def test_the_harness_would_notice_a_reply_that_breaks_it(api, change):
    """Also after one that fits and is nearly the same, and also the second time."""
    api.create_grid("g", gdims=4)
    api.create_field("u", grid="g")
    reply = api.post("reduce", field="u", op="sum")
    assert reply.status == 200, reply
    reply.json.update(change)
    for _ in range(2):
        with pytest.raises(AssertionError, match="breaks the specification"):
            specification.check_reply("POST", "/v1/reduce", reply)
