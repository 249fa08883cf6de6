"""Large results are exact, and clients that read them slowly cost little memory."""

import contextlib
import json
import re

import numpy as np
import pytest

from harness.processes import status_bytes

MIB = 1 << 20
JOINT = {"expr": ["u", "u * u"], "bins": 1024, "weights": "u"}


def test_every_real_reads_back_with_its_bits(api, rng):
    bits = rng.integers(0, 2**64, 20000, "u8").view("f8")
    tens = np.array([float(f"1e{power}") for power in range(-323, 309)])
    round_ones = np.concatenate([tens, 2.0 ** np.arange(-1074, 1024), np.arange(1000) / 8])
    beside = [np.nextafter(round_ones, end) for end in (-np.inf, np.inf)]
    ends = [np.finfo("f8").max, -0.0, np.inf, -np.inf, np.nan]
    values = np.concatenate([bits, round_ones, *beside, ends])
    api.upload("u", values)
    numbers = api.run("reduce", field="u", op="max", axes=["y", "z"])["value"]
    assert all(isinstance(n, float) or n in ("nan", "inf", "-inf") for n in numbers)
    assert [repr(float(n)) for n in numbers] == list(map(repr, values.tolist()))


def test_a_request_comes_back_as_it_was_sent(api):
    api.upload("u", np.ones(2))
    comment = "".join(chr(code) for code in [*range(1, 10), *range(11, 128), 0xE9, 0x1F600])
    let = {"a": -(2**63), "b": 2**64 - 1, "c": 0.1, "d": None}
    request = {"expr": f"u # {comment}\n", "let": let, "axes": ["x", "y"]}
    assert api.post("reduce", **request).json["request"] == request


def stall(stack, service, method, path, body=None, accept="application/json"):
    """The response of a client that has read its headers and nothing else."""
    client = service.client()
    stack.callback(client.close)
    client.send(method, path, body, {"Accept": accept})
    return client.connection.getresponse()


@pytest.fixture
def service(launch):
    service = launch(1)
    with contextlib.closing(service.client()) as api:
        api.upload("u", np.linspace(1, 2, 4096))
    return service


def test_slow_readers_share_a_result(service):
    with contextlib.ExitStack() as stack:
        # Outside the diagonal the counts are 0, so take a result whose numbers are all long.
        keys = {"expr": "u / (3 + index(y))", "grid": "g", "axes": "z"}
        api = service.client()
        stack.callback(api.close)
        api.create_grid("g", gdims=[4096, 256, 1])
        whole = stall(stack, service, "POST", "/v1/reduce", keys)
        document, path = whole.read(), whole.headers["Location"]
        histogram = stall(stack, service, "POST", "/v1/histogram", JOINT)
        result = json.load(histogram)["result"]
        before = status_bytes(service.pids[0], "VmRSS")
        kinds = [
            (histogram.headers["Location"], "text/csv"),
            (path, "application/json"),
            (f"{path}/events", "application/x-ndjson"),
            (f"{path}/events", "text/event-stream"),
        ]
        readers = [
            [stall(stack, service, "GET", where, accept=accept) for _ in range(16)]
            for where, accept in kinds
        ]
        beginnings = [[reader.read(100) for reader in alike] for alike in readers]
        assert status_bytes(service.pids[0], "VmRSS") - before < 64 * MIB < 4 * len(document)
        table, *others = (read[0] + alike[0].read() for read, alike in zip(beginnings, readers))
    end = b'{"event":"end","job":' + document[:-1] + b"}\n"
    assert others == [document, end, b"id: 1\nevent: end\ndata: " + end + b"\n"]
    rows, (x, y) = table.splitlines()[1:], result["edges"]
    assert len(rows) == 1024 * 1024
    for i, j in [(0, 0), (0, 1023), (1, 0), (512, 427), (1023, 1023)]:
        expected = [*x[i : i + 2], *y[j : j + 2], result["counts"][i][j]]
        assert list(map(float, rows[1024 * i + j].split(b","))) == expected


def test_replies_that_nobody_reads_are_bounded(service):
    keys = {"expr": "u / (3 + index(y))", "grid": "g", "axes": "z"}
    with contextlib.closing(service.client()) as api:
        api.create_grid("g", gdims=[4096, 256, 1])
        with contextlib.ExitStack() as stack:
            held = 0
            while (reply := stall(stack, service, "POST", "/v1/reduce", keys)).status == 200:
                held += int(reply.headers["Content-Length"])
                assert held <= 384 * MIB
            assert (reply.status, held > 350 * MIB) == (503, True)
            path = re.search(r"/v1/jobs/\S+", json.load(reply)["detail"])[0]
            page = {"gdims": 4096, "ranks": 16384, "limit": 16384}
            pages = [stall(stack, service, "POST", "/v1/decompose", page) for _ in range(6)]
            assert pages[-1].status == 503
            assert api.run("reduce", field="u", op="max")["value"] == 2

        def is_served():
            with contextlib.ExitStack() as stack:
                return stall(stack, service, "GET", path).status == 200

        service.machine.wait_until(is_served, "the room to return")
