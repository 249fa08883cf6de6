"""A request's keys as JSON, with fields as their names and expressions as their text."""

from collections.abc import Mapping
from typing import Any

from . import writes
from .errors import Document
from .formula import Node, Writer
from .values import plain

EXPRESSION_KEYS = ("expr", "weights")


class Remote:
    """A field or an expression, as a request sees it."""

    _url: str
    _node: Node
    _name = ""  # of a field

    def _node_at(self, url: str) -> Node:
        if self._url != url:
            raise ValueError(f"this field is at {self._url}, and not at {url}; upload it there")
        return self._node

    def _spans(self) -> writes.Spans:
        raise NotImplementedError


def body_of(keys: Mapping[str, Any], url: str) -> Document:
    def special(value: Any) -> Any:
        if isinstance(value, Remote):
            if not value._name:
                raise TypeError("this key takes a field; store the expression with .compute(name)")
            value._node_at(url)
            return value._name
        if isinstance(value, Mapping):  # the request, or a pipeline's step
            return _with_expressions_written(value, url)
        return value

    body: Document = plain({k: value for k, value in keys.items() if value is not None}, special)
    return body


def _with_expressions_written(keys: Mapping[str, Any], url: str) -> Mapping[str, Any]:
    given = {key: keys[key] for key in EXPRESSION_KEYS if key in keys}
    items = [item for v in given.values() for item in (v if isinstance(v, list | tuple) else [v])]
    expressions = [item for item in items if isinstance(item, Remote)]
    if not expressions:
        return keys
    writes.join(each._spans() for each in (keys.get("field"), *items) if isinstance(each, Remote))
    writer = Writer([each._node for each in expressions], taken=keys.get("let") or ())

    def write(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [write(item) for item in value]
        return writer.write(value._node_at(url)) if isinstance(value, Remote) else value

    written = {key: write(value) for key, value in given.items()}
    for key, added in (("let", writer.let), ("boundaries", writer.boundaries)):
        if added:
            written[key] = {**(keys.get(key) or {}), **added}
    return {**keys, **written}
