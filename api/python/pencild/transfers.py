"""Arrays up and down as .npy files, which exist only on the wire."""

import contextlib
import io
import itertools
import mmap
import queue
import threading
from collections.abc import Generator, Iterator
from http.client import HTTPResponse
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from .attachments import NPY_PREFIX_BYTES
from .channel import NETWORK_ERRORS, Channel, read_document, receive
from .errors import Document

Array = NDArray[Any]

UPLOAD_PIECE_BYTES = 1 << 18  # stays in the cache between NumPy's copy and the kernel's
STRETCH_BYTES = 1 << 23


def upload(channel: Channel, path: str, array: Array, query: Document) -> Document:
    if array.dtype.kind not in "biufc":
        raise TypeError(f"a field holds numbers, and this array holds {array.dtype}; convert it")
    # A slice of a Fortran array is read fastest in Fortran's order too.
    steps = [abs(step) for step, points in zip(array.strides, array.shape) if points > 1]
    is_fortran = len(steps) > 1 and steps[0] < steps[-1]
    header = io.BytesIO()
    facts = {"descr": array.dtype.str, "fortran_order": is_fortran, "shape": array.shape}
    npy.write_array_header_1_0(header, facts)
    length = {"Content-Length": str(header.tell() + array.nbytes)}

    def attempt() -> Document:
        content = itertools.chain([header.getvalue()], _pieces(array.T if is_fortran else array))
        with channel.exchange(
            "PUT", path, query=query, headers=length, content=content, timeout=None
        ) as response:
            return read_document(response)

    return channel.persist(attempt)


def _pieces(array: Array) -> Iterator[bytes]:
    """The elements in C's order, whatever the strides."""
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    points = UPLOAD_PIECE_BYTES // array.itemsize
    for piece in np.nditer(array, flags, order="C", buffersize=points):
        yield np.asarray(piece).tobytes()


def download(channel: Channel, path: str, query: Document, out: Array | None = None) -> Array:
    if out is not None:
        if not (out.flags.writeable and (out.flags.c_contiguous or out.flags.f_contiguous)):
            raise ValueError("out must be writable, and contiguous in C's or Fortran's order")
        query = {**query, "fortran_order": not out.flags.c_contiguous}
    arrival = _Arrival(channel, path, {**query, "format": "npy"}, out)
    while not channel.persist(arrival.go_on):
        continue
    return arrival.array


class _Arrival:
    """A download, which goes on where it broke off unless the field has changed since."""

    def __init__(self, channel: Channel, path: str, query: Document, out: Array | None) -> None:
        self.channel, self.path, self.query, self.out = channel, path, query, out
        self.array: Array = np.empty(0)
        self.missing = memoryview(b"")  # the part of the array that is still to come
        self.file_bytes, self.etag = 0, ""

    def go_on(self) -> bool:
        """True once the array is whole. False if it broke off again, but has come further."""
        before, headers = len(self.missing), {}
        if before and self.etag:
            headers = {"Range": f"bytes={self.file_bytes - before}-", "If-Range": self.etag}
        with self.channel.exchange(
            "GET", self.path, query=self.query, headers=headers, timeout=None
        ) as response:
            try:
                self._receive(response)
            except NETWORK_ERRORS:
                if response.status == 206 and len(self.missing) < before:
                    return False
                raise
        return True

    def _receive(self, response: HTTPResponse) -> None:
        if response.status != 206:
            self._begin(response)
        # `out` may be a file's mapping, whose pages would be written to the disk twice.
        pages_in = self.out is None and len(self.missing) > STRETCH_BYTES
        ahead = _paged_in(self.missing) if pages_in else (m for m in [self.missing])
        with contextlib.closing(ahead) as stretches:
            for stretch in stretches:
                for count in receive(response, stretch):
                    self.missing = self.missing[count:]

    def _begin(self, response: HTTPResponse) -> None:
        """Reads the header and makes room for the array."""
        self.array, self.missing = np.empty(0), memoryview(b"")
        prefix = _read(response, NPY_PREFIX_BYTES)
        file = io.BytesIO(prefix + _read(response, int.from_bytes(prefix[-2:], "little")))
        npy.read_magic(file)
        shape, is_fortran, dtype = npy.read_array_header_1_0(file)
        if self.out is None:
            self.array = np.empty(shape, dtype, "F" if is_fortran else "C")
        elif (self.out.shape, self.out.dtype) == (shape, dtype):
            self.array = self.out
        else:
            raise ValueError(
                f"out is {self.out.dtype} of shape {self.out.shape}; give {dtype} of shape {shape}"
            )
        in_order = np.asarray(self.array.T if is_fortran else self.array)
        self.missing = in_order.reshape(-1).view(np.uint8).data
        self.file_bytes = file.tell() + self.array.nbytes
        self.etag = response.headers.get("ETag", "")


def _paged_in(memory: memoryview) -> Generator[memoryview, None, None]:
    """Its stretches in turn, each once another thread has written to all of its pages.

    The first write to a page can take as long as its bytes take to come. This overlaps the two.
    """
    stretches = [memory[at : at + STRETCH_BYTES] for at in range(0, len(memory), STRETCH_BYTES)]
    ready: queue.SimpleQueue[None] = queue.SimpleQueue()  # has no lock for Ctrl-C to leave held
    stop = threading.Event()

    def touch() -> None:
        for stretch in itertools.takewhile(lambda _: not stop.is_set(), stretches):
            np.frombuffer(stretch, np.uint8)[:: mmap.PAGESIZE] = 0
            ready.put(None)

    toucher = threading.Thread(target=touch)
    toucher.start()
    try:
        for stretch in stretches:
            ready.get()
            yield stretch
    finally:
        stop.set()
        toucher.join()  # or its zeros could land on bytes that a later attempt has stored


def _read(response: HTTPResponse, count: int) -> bytearray:
    data = bytearray(count)
    sum(receive(response, memoryview(data)))
    return data
