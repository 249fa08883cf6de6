"""Sizes on both sides of each threshold at which the engine takes another way. Most of those ways
exist only between GPUs, so these tests matter most with --several-gpus."""

import numpy as np
import pytest

KIB, MIB = 1 << 10, 1 << 20


@pytest.mark.prefers_ranks(2, 4)
@pytest.mark.parametrize("ny", [63, 64, 128])
@pytest.mark.parametrize("source", [{"field": "u"}, {"expr": "u + 0"}], ids=["field", "expr"])
def test_totals_go_through_nccl_from_64_kib(api, rng, ny, source):
    """Only rank 0 wants the values of a reply, and no rank those that go into a field."""
    u = rng.integers(-99, 99, (128, ny, 4)).astype("f8")
    api.upload("u", u)
    expected = {"sum": u.sum(2), "prod": u.prod(2), "mean": u.mean(2), "max": u.max(2)}
    expected["norm2"] = np.sqrt(np.square(u).sum(2))
    for op, values in expected.items():
        result = api.run("reduce", **source, op=op, axes=["z"])
        assert np.array_equal(result["value"], values), op
        api.run("reduce", **source, op=op, axes=["z"], out="v")
        assert np.array_equal(api.download("v")[..., 0], values), op
