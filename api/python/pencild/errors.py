"""What the package raises, and how it warns."""

import inspect
import warnings
from typing import Any

Document = dict[str, Any]  # a JSON object


class Problem(Exception):
    """The service refused a request, or a job failed.

    `code` is stable, `param` is the key at fault if there is one, and `document` is the whole
    reply. `result` is what a job had finished before, such as a sweep's earlier cases.
    """

    def __init__(self, document: Document, result: Document | None = None) -> None:
        super().__init__(document, result)
        self.document, self.result = document, result
        self.status: int = document["status"]
        self.code: str = document["code"]
        self.detail: str = document["detail"]
        self.param: str | None = document.get("param")

    def __str__(self) -> str:
        step = f"step {self.document['step']}: " if "step" in self.document else ""
        return f"{step}{self.detail} ({self.status} {self.code})"


class NotFound(Problem, KeyError):
    """There is no such field, grid, job, file or route."""


class Unreachable(ConnectionError):
    """The service did not answer, however often it was asked."""


class StartFailed(RuntimeError):
    """A local service did not become ready."""


class ServiceWarning(UserWarning):
    """A result is probably not what was meant."""


def problem_from(document: Document, result: Document | None = None) -> Problem:
    return (NotFound if document["status"] == 404 else Problem)(document, result)


def warn(message: str) -> None:
    """Points at the caller's line, however deep in the package this is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("pencild."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ServiceWarning, stacklevel=level)
