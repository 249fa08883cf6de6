"""Holds replies, and the requests that were accepted, against api/openapi.yaml."""

import functools
import hashlib
import json
import re
import threading
import urllib.parse

import jsonschema
import yaml

from harness import REPOSITORY

PATH = REPOSITORY / "api/openapi.yaml"
KEYWORDS = jsonschema.Draft202012Validator.VALIDATORS
STREAMS = ("application/x-ndjson", "text/event-stream")

# A validator keeps state while it follows references.
validating = threading.Lock()
known_to_fit = set()


@functools.cache
def document():
    return yaml.load(PATH.read_text(), yaml.CSafeLoader)


def resolve(node):
    while "$ref" in node:
        node = functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], document())
    return node


def one_of_by_tag(validator, variants, value, schema):
    """oneOf, without the cost and the noise of variants that a `const` or an `enum` rules out."""

    def may_fit(variant):
        return not isinstance(value, dict) or all(
            value[key] in member.get("enum", [member.get("const")])
            for key, member in variant.get("properties", {}).items()
            if key in value and member.keys() & {"const", "enum"}
        )

    left = list(filter(may_fit, variants))
    if len(left) == 1:
        return validator.descend(value, left[0])
    return KEYWORDS["oneOf"](validator, variants, value, schema)


def ref_unless_known(validator, reference, value, schema):
    """$ref, but not twice for a value that fits: replies repeat most of their parts."""
    digest = hashlib.sha1(json.dumps(value).encode()).digest()
    key = type(validator), reference, digest
    if key in known_to_fit:
        return []
    errors = list(KEYWORDS["$ref"](validator, reference, value, schema))
    if not errors:
        known_to_fit.add(key)
    return errors


def in_any_case(keyword):
    def check(validator, expected, value, schema):
        word = value.lower() if isinstance(value, str) else value
        return KEYWORDS[keyword](validator, expected, word, schema)

    return check


ReplyValidator = jsonschema.validators.extend(
    jsonschema.Draft202012Validator, {"oneOf": one_of_by_tag, "$ref": ref_unless_known}
)

# The specification states two rules once for all requests: this one, and that of without_nulls().
RequestValidator = jsonschema.validators.extend(
    ReplyValidator, {keyword: in_any_case(keyword) for keyword in ("enum", "const")}
)


def without_nulls(members):
    return {key: value for key, value in members if value is not None}


def validator_of(schema, kind=ReplyValidator):
    return kind({**schema, "components": document()["components"]})


@functools.cache
def named_validator(name):
    return validator_of({"$ref": f"#/components/schemas/{name}"})


@functools.lru_cache(4096)
def find_route(path):
    """The template that `path` fits, preferring literal ones."""
    for template in sorted(document()["paths"], key=lambda text: text.count("{")):
        pattern = re.escape(template).replace(r"\{path\}", ".*")
        if re.fullmatch(re.sub(r"\\\{\w+\\\}", "[^/]+", pattern), path):
            return template
    return None


@functools.cache
def reply_validator(template, method, status, media_type):
    """Fails unless such a reply is declared. Gives None where there is no JSON to validate."""
    operation = resolve(document()["paths"][template]).get(method.lower()) if template else None
    where = f"{method} {template} answers {status} {media_type}"
    if operation is None:
        assert status >= 400, f"{where}, but the route is not in the specification"
        return named_validator("Problem")
    responses = {str(key): value for key, value in resolve(operation)["responses"].items()}
    keys = [key for key in (str(status), f"{status // 100}XX", "default") if key in responses]
    assert keys, f"{where}, but the status is not in the specification"
    content = resolve(responses[keys[0]]).get("content", {})
    if not content and not media_type:
        return None
    assert media_type in content, f"{where}, but the specification has {list(content)}"
    if media_type in STREAMS or not media_type.endswith("json"):
        return None
    return validator_of(content[media_type]["schema"])


def validate(validator, value, where):
    with validating:
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
    assert not error, f"{where} breaks the specification at {error.json_path}: {error.message}"


def check_event(event):
    validate(named_validator("Event"), event, f"the event {event.get('event')}")


def check_reply(method, path, reply):
    if reply.status >= 400:
        assert reply.media_type == "application/problem+json", reply
        assert reply.json["status"] == reply.status, reply
        assert all(reply.json[key] for key in ("title", "detail", "code")), reply
    route = find_route(path.partition("?")[0])
    if validator := reply_validator(route, method, reply.status, reply.media_type):
        validate(validator, reply.json, f"the reply to {method} {path}")
    elif reply.media_type in STREAMS:
        for event in reply.events:
            check_event(event)


def body_schema(template, method):
    """Of the JSON body. None where the body is an array's bytes."""
    operation = document()["paths"][template][method.lower()]
    if "requestBody" not in operation:
        return {"type": "object", "additionalProperties": False}
    return resolve(operation["requestBody"])["content"].get("application/json", {}).get("schema")


def query_schema(template, method):
    """The query parameters as the members of an object."""
    item = document()["paths"][template]
    declared = map(resolve, item.get("parameters", []) + item[method.lower()].get("parameters", []))
    members = {each["name"]: each["schema"] for each in declared if each["in"] == "query"}
    return {"type": "object", "additionalProperties": False, "properties": members}


@functools.cache
def request_validator(schema_of, template, method):
    schema = schema_of(template, method)
    return schema and validator_of(schema, RequestValidator)


def query_value(text):
    """Numbers and booleans, with commas between those of an array; anything else is a string."""
    try:
        values = json.loads(f"[{text.lower()}]")
    except ValueError:
        return text
    return values[0] if len(values) == 1 else values


# These two are cached because tests repeat their requests, and validating one takes longer than
# the service does to answer it.
@functools.lru_cache(4096)
def check_query(template, method, query):
    validator = request_validator(query_schema, template, method)
    for key, text in urllib.parse.parse_qsl(query, keep_blank_values=True):
        # A name may look like a number.
        with validating:
            fits_as_text = validator.is_valid({key: text})
        if not fits_as_text:
            validate(validator, {key: query_value(text)}, f"the query of {method} {template}")


@functools.lru_cache(4096)
def check_body(template, method, body):
    value = json.loads(body.decode("utf-8-sig").strip() or "{}", object_pairs_hook=without_nulls)
    validator = request_validator(body_schema, template, method)
    validate(validator, value, f"the body of {method} {template}")


def check_request(method, path, body):
    """For a request that the service accepted. A body of None is one that the caller cannot see."""
    path, _, query = path.partition("?")
    template, method = find_route(path), "GET" if method == "HEAD" else method
    if query:
        check_query(template, method, query)
    if (
        body is not None
        and method in ("POST", "PUT")
        and request_validator(body_schema, template, method)
    ):
        check_body(template, method, body)
