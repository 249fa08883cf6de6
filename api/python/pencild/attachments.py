"""A job whose arrays are attached: a line of JSON, and then a .npy file for each."""

import json
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Document

ATTACHED_TYPE = "application/x-json-npy"
NPY_PREFIX_BYTES = 10  # the magic, the version, and in the last two the length of the header

_LINE = re.compile(rb"[^\n]*\n")
# NumPy's own reader takes as long for a header as the service for a small operation.
_HEADER = re.compile(rb"{'descr': '(.*?)', 'fortran_order': (\w+), 'shape': \((.*?)\), } *\n")


def job_with_arrays(body: NDArray[np.uint8]) -> Document:
    line = _LINE.match(body.data)
    if not line:
        raise ValueError("the reply does not begin with a line of JSON")
    job: Document = json.loads(line[0])
    return {**job, "result": _resolved(job["result"], body[line.end() :])}


def _resolved(value: Any, files: NDArray[np.uint8]) -> Any:
    if isinstance(value, list):
        return [_resolved(item, files) for item in value]
    if not isinstance(value, dict):
        return value
    if "$npy" in value:
        return _array_at(files, value["$npy"])
    return {key: _resolved(item, files) for key, item in value.items()}


def _array_at(files: NDArray[np.uint8], offset: int) -> NDArray[Any]:
    header = _HEADER.match(files.data, offset + NPY_PREFIX_BYTES)
    if not header:
        raise ValueError(f"the reply has no .npy file at {offset}")
    shape = [int(length) for length in header[3].split(b",") if length]
    order: Any = "F" if header[2] == b"True" else "C"
    array: NDArray[Any] = np.ndarray(
        shape, header[1].decode(), files.data, header.end(), order=order
    )
    # A small array that is kept must not hold on to the whole reply.
    return array if 2 * array.nbytes > files.nbytes else array.copy(order)
