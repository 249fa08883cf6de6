"""An operation is prepared once. After that it votes before and after, and no more."""

import re

import numpy as np
import pytest

from harness.arrays import assert_same_bits, index_pattern
from harness.signals import assert_close

GDIMS = [12, 10, 8]
FACES = {"z": np.linspace(0, 1, GDIMS[2] + 1) ** 2}
OPERATIONS = [
    ("transpose", {"field": "u", "to": "y", "out": "v"}),
    ("transpose", {"field": "u", "to": "z", "out": "v2", "backend": "mpi_p2p_pl"}),
    ("transpose", {"field": "u", "to": "x", "backend": "mpi_a2a"}),
    ("halo", {"field": "u", "periodic": True}),
    ("fill", {"field": "u", "pattern": "random"}),
    ("verify", {"field": "u", "pattern": "random"}),
    ("copy", {"field": "u", "out": "w", "dtype": "f32", "count": [12, 1, 8]}),
    ("compute", {"expr": "2 * u", "out": "twice"}),
    ("compute", {"expr": "u[0,1,1] + h", "out": "u", "boundary": "periodic",
                 "let": {"h": {"axis": "x", "values": [0.5] * 12}}}),
    ("reduce", {"field": "u", "op": "norm2"}),
    ("reduce", {"expr": "u * u", "op": "mean", "axes": ["z"], "out": "mean"}),
    ("histogram", {"field": "u"}),
    ("fft", {"field": "u", "out": "modes"}),
    ("fft", {"field": "modes", "direction": "inverse", "out": "back"}),
    ("poisson", {"field": "u", "out": "p"}),
    ("poisson", {"field": "u", "out": "p", "faces": FACES,
                 "boundary": ["periodic", "periodic", "neumann"]}),
    ("spectrum", {"fields": "u"}),
    ("resample", {"field": "u", "gdims": [6, 15, 12], "out": "fine", "boundary": "edge"}),
    ("resample", {"field": "u", "gdims": [6, 15, 12], "out": "fine", "method": "spectral"}),
    ("barrier", {}),
]  # fmt: skip


def counter(api, name):
    text = api.request("GET", "/metrics", expect=200).body.decode()
    return int(re.search(rf"^pencild_{name}_total (\d+)", text, re.M)[1])


def in_two_nodes(rank):
    return {"PENCIL_NODE_ID": rank // 2}


@pytest.mark.parametrize("how", [{}, {"rank_environment": in_two_nodes}], ids=["one", "two"])
def test_a_warm_operation_votes_twice(connect, how):
    api = connect(4, **how)
    api.create_grid("g", gdims=GDIMS, pdims=[2, 2])
    api.create_field("u", grid="g", halo=1)
    votes = []
    for operation, keys in OPERATIONS:
        for _ in range(4):  # until a new result finds the buffer that an earlier one has left
            before = counter(api, "votes")
            api.run(operation, **keys)
        votes.append((operation, counter(api, "votes") - before))
    assert votes == [(operation, 2) for operation, _ in OPERATIONS]


def test_a_prepared_operation_takes_each_calls_fields_and_numbers(api, rng):
    fields = {name: rng.random(GDIMS) for name in "ab"}
    api.create_grid("g", gdims=GDIMS)
    for name, values in fields.items():
        api.create_field(name, grid="g")
        api.upload(name, values)
    api.create_field("out", grid="g")
    before = counter(api, "plan_cache_misses")
    for name in "abab":
        k, h = rng.random(), rng.random(GDIMS[2])
        let = {"f": name, "k": k, "h": {"axis": "z", "values": h}}
        api.run("compute", expr="k * f + h", let=let, out="out")
        assert_close(api.download("out"), k * fields[name] + h)
    assert counter(api, "plan_cache_misses") - before == 1


def test_small_fields_on_a_gpu_take_turns_in_a_block_and_count_as_new_ones(connect, machine):
    if not machine.has_gpus:
        pytest.skip("only a GPU keeps blocks")
    api, votes = connect(4, "--memory-limit", "4000"), []
    for nx in (3000, 3900, 2000):
        api.create_grid("g", gdims=[nx, 2, 2], pdims=[2, 2])
        before = counter(api, "votes")
        api.create_field("u", grid="g", dtype="u8")
        votes.append(counter(api, "votes") - before)
        assert api.memory_used() == [nx] * 4
        assert api.run("verify", field="u", pattern="constant", value=0)["mismatches"] == 0
        api.run("fill", field="u", pattern="constant", value=7)
        api.clear()
    assert votes[1] == votes[2] < votes[0]
    api.create_grid("g", gdims=[4050, 2, 2], pdims=[2, 2])
    api.request("PUT", "/v1/fields/u", {"grid": "g", "dtype": "u8"}).refused(507)


def test_more_operations_than_are_kept(api):
    array = index_pattern([60, 4, 4])
    api.upload("u", array)
    api.run("copy", field="u", out="v")
    expected = array.copy()
    for start in [*range(1, 60), 1, 59]:
        api.run("copy", field="u", out="v", start=[start, 0, 0])
        expected[: 60 - start] = array[start:]
        assert_same_bits(api.download("v"), expected)


def test_memory_follows_the_data_and_not_the_way(connect, rng):
    """Each of these once took a scratch field many times the size of what it read and wrote."""
    api = connect(4, "--memory-limit", "3M")
    thin = rng.random([2, 150, 150])
    api.upload("thin", thin)
    for method in ("linear", "spectral"):
        keys = {"gdims": [150, 150, 2], "method": method, "boundary": "periodic"}
        api.run("resample", field="thin", out="flat", **keys)
    mean = api.run("reduce", field="flat", op="mean")["value"]
    assert mean == pytest.approx(thin.mean())
    api.clear()

    cube = rng.integers(0, 256, [200, 200, 200], np.uint8)
    api.upload("cube", cube)
    api.create_grid("plane", gdims=[200, 1, 200])
    api.create_field("plane", grid="plane", dtype="f64")
    api.run("copy", field="cube", out="plane", start=[0, 77, 0], count=[200, 1, 200])
    assert_same_bits(api.download("plane"), cube[:, 77:78].astype(float))
