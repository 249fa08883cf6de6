"""Transforms that work on some planes while others travel, against SciPy's."""

import pytest

from harness import model
from harness.signals import assert_close, noise
from harness.walls import transformed

# Several parts to a pencil, and rounds that end within a plane. Ranks get unequal shares, some of
# them a prime number of planes.
SIZES = {"cpu": [98, 90, 75], "cuda": [198, 180, 150]}
CASES = [
    ("c128", ["fourier"] * 3),
    ("f64", ["fourier"] * 3),
    ("c64", ["fourier"] * 3),
    ("f32", ["dct2"] * 3),
    ("f64", ["dct2", "dst2", "fourier"]),  # crosses the network real, and becomes complex later
]


def two_nodes(rank):
    return {"PENCIL_NODE_ID": rank // 2, "PENCIL_MEASURE_LINKS": "off"}


@pytest.mark.ranks(4)
@pytest.mark.parametrize(("dtype", "kinds"), CASES, ids=str)
def test_there_and_back_in_parts(connect, machine, ranks, rng, dtype, kinds):
    api = connect(ranks, rank_environment=two_nodes)
    u = noise(rng, rng.permutation(SIZES["cuda" if machine.has_gpus else "cpu"]).tolist(), dtype)
    expected = transformed(u, kinds)
    backends = ["auto", "auto", model.pick(rng, ["mpi_p2p", "mpi_p2p_pl", "mpi_a2a"])]
    for pdims, backend in zip(model.process_grids(ranks), rng.permutation(backends).tolist()):
        grid = {"gdims": u.shape, "pdims": pdims, "axis_contiguous": model.pick(rng, [True, False])}
        api.create_grid("g", transpose_backend=backend, **grid)
        api.upload("u", u, grid="g")
        out, context = model.pick(rng, "uv"), (grid, backend)
        api.run("fft", field="u", out=out, kinds=kinds)
        assert_close(api.download(out), expected, context)
        api.run("fft", field=out, direction="inverse")
        assert_close(api.download(out), u, context)
        api.clear()
