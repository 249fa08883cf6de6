"""A request's keys as JSON, with fields as their names and expressions as their text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .errors import Document
from .expression import Expression
from .field import Field
from .formula import Writer
from .values import plain

if TYPE_CHECKING:
    from .service import Service

EXPRESSION_KEYS = ("expr", "weights")


def body_of(keys: Mapping[str, Any], service: Service) -> Document:
    def special(value: Any) -> Any:
        if isinstance(value, Field):
            value._check_service(service)
            return value.name
        if isinstance(value, Expression):
            raise TypeError("this key takes a field; store the expression with .compute(name)")
        if isinstance(value, Mapping):  # the request, or a pipeline's step
            return _with_expressions_written(value, service)
        return value

    body: Document = plain({k: value for k, value in keys.items() if value is not None}, special)
    return body


def _with_expressions_written(keys: Mapping[str, Any], service: Service) -> Mapping[str, Any]:
    given = {key: keys[key] for key in EXPRESSION_KEYS if key in keys}
    items = [item for v in given.values() for item in (v if isinstance(v, list | tuple) else [v])]
    expressions = [item for item in items if isinstance(item, Expression)]
    if not expressions:
        return keys
    writer = Writer([each._node for each in expressions], taken=keys.get("let") or ())

    def write(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [write(item) for item in value]
        if not isinstance(value, Expression):
            return value
        value._check_service(service)
        return writer.write(value._node)

    written = {key: write(value) for key, value in given.items()}
    for key, added in (("let", writer.let), ("boundaries", writer.boundaries)):
        if added:
            written[key] = {**(keys.get(key) or {}), **added}
    return {**keys, **written}
