"""Notices an expression that takes a field from both before and after a write.

An expression holds only the names of fields, so it would read the latest values for both. The
writes of this process are known from its requests, and those of others from the ETag that a field
has when it is looked up.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

ONLY_READ_FIELD = ("save", "verify", "reduce", "histogram", "spectrum", "sample")
KEEP_VALUES = ("transpose", "halo")  # in place, though they change the ETag


@dataclass(eq=False)
class Span:
    """The time between two writes of a field."""

    etag: str | None = None


# For each field's name, the span in which its Field was got and the one in which it was used.
Spans = dict[str, tuple[Span, Span]]

_current: dict[tuple[str, str], Span] = {}  # by the service's URL and the field's name


def current_span(url: str, name: str) -> Span:
    return _current.setdefault((url, name), Span())


def note_write(url: str, name: str) -> None:
    _current.pop((url, name), None)


def note_etag(url: str, name: str, etag: str | None) -> None:
    if current_span(url, name).etag not in (None, etag):
        note_write(url, name)
    current_span(url, name).etag = etag


def note_operation(url: str, operation: str, request: Any) -> None:
    """Takes any JSON, since the service may have refused it."""
    if not isinstance(request, dict):
        return
    if operation == "pipeline":
        steps = request.get("steps")
        for step in steps if isinstance(steps, list) else [steps]:
            for name, keys in step.items() if isinstance(step, dict) else ():
                note_operation(url, name, keys)
    if operation == "halo":
        fields = request.get("fields")
        for name in fields if isinstance(fields, list) else [fields]:
            if isinstance(name, str):
                current_span(url, name).etag = None
    field = None if operation in ONLY_READ_FIELD else request.get("field")
    written = request.get("out") or field
    if not isinstance(written, str):
        return
    if operation in KEEP_VALUES and written == field:
        current_span(url, written).etag = None
    else:
        note_write(url, written)


def join(parts: Iterable[Spans]) -> Spans:
    joined: Spans = {}
    for part in parts:
        for name, spans in part.items():
            if joined.setdefault(name, spans) != spans:
                raise ValueError(
                    f'this takes the field "{name}" from both before and after a write, and would '
                    "read its latest values for both. Store the earlier ones before the write, as "
                    f'in total = (total + service["{name}"]).compute("total"); or, for the latest '
                    "values, build the whole expression anew from one Field"
                )
    return joined
