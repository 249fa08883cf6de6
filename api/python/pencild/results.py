"""An operation's result, with arrays for NumPy and records for pandas.

The result of an operation that is not named here stays as the service gave it.
"""

from typing import Any

import numpy as np

from .errors import Document
from .values import elements, with_floats


def result_of(operation: str, request: Document, result: Document) -> Document:
    if operation == "pipeline":
        steps = request["steps"] if isinstance(request["steps"], list) else [request["steps"]]
        asked = [next(item for item in step.items() if item[1] is not None) for step in steps]
        done = [result_of(op, keys, answer) for (op, keys), answer in zip(asked, result["steps"])]
        return {**result, "steps": done}
    result = with_floats(result)
    if operation in ("reduce", "sample") and "value" in result:
        result["value"] = elements(result["value"], result["dtype"])
    elif operation == "spectrum":
        result["modes"] = np.asarray(result["modes"])
        result |= {key: np.asarray(result[key], float) for key in result.keys() & {"k", "energy"}}
    elif operation == "histogram":
        edges = result["edges"]
        is_joint = isinstance(edges[0], list | np.ndarray)
        result["edges"] = (
            [np.asarray(e, float) for e in edges] if is_joint else np.asarray(edges, float)
        )
        if "counts" in result:
            result["counts"] = np.asarray(result["counts"])
    elif operation in ("benchmark", "autotune"):
        for key in result.keys() & {"cases", "skipped"}:
            result[key] = [_record(case) for case in result[key]]
    return result


def _record(case: Document) -> Document:
    """A row of a table. Lists become tuples, by which pandas can group, and steps columns."""
    record = {key: _hashable(value) for key, value in case.items() if key != "steps"}
    for step in case.get("steps", ()):
        name = step["name"].lower()
        for statistic, ms in step["ms"].items():
            record[f"{name}_ms" if statistic == "median" else f"{name}_{statistic}_ms"] = ms
        record |= {f"{name}_{key}": step[key] for key in step if key not in ("name", "ms")}
    return record


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
