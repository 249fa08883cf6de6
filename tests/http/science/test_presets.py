"""Autotuning for a solver."""

import re

import pytest

from harness import TRANSPOSE_BACKENDS, model

QUICK = {"warmup": 0, "trials": 1, "disable_nccl_backends": True, "disable_nvshmem_backends": True}


def assignments(snippet):
    return dict(re.findall(r"^([\w(:)]+) = (.*)$", snippet, re.MULTILINE))


@pytest.mark.parametrize(
    ("axis", "dtdma", "weights"),
    [(1, 0, [1] * 4), (2, 0, [2, 1, 1, 2]), (3, 0, [2] * 4), (1, 1, [1, 1]), (3, 1, [2, 1, 1, 2])],
)
def test_cans(api, axis, dtdma, weights):
    request = {"preset": "cans", "gdims": [12, 9, 8], "ipencil_axis": axis, **QUICK}
    request["is_poisson_dtdma"] = dtdma
    result = api.run("autotune", refresh=True, **request)
    transposes, halos = (
        [case for case in result["cases"] if case["workload"] == kind]
        for kind in ("transpose", "halo")
    )
    assert len(transposes) == 3 * len(model.process_grids(api.ranks))
    for case in transposes:
        layout = {"gdims": [14, 10, 8], "gdims_dist": [12, 9, 8], "dtype": "f64"}
        model.assert_has(case, {**layout, "mem_order": ["xyz", "yzx", "xyz"], "halo": [0] * 3})
        assert [step["weight"] for step in case["steps"]] == weights
    best, best_halos = (min(c, key=lambda case: case["cost_ms"]) for c in (transposes, halos))
    assert {case["backend"] for case in halos} == {"mpi", "mpi_blocking"}
    for case in halos:
        layout = {"gdims": [12, 9, 8], "halo": [1] * 3, "halo_axis": "xyz"[axis - 1]}
        model.assert_has(case, {**layout, "pdims": best["pdims"]})
    assert assignments(result["snippet"]) == {
        "dims(1:2)": "{}, {}".format(*best["pdims"]),
        "ipencil_axis": str(axis),
        "cudecomp_t_comm_backend": str(TRANSPOSE_BACKENDS.index(best["backend"])),
        "cudecomp_h_comm_backend": {"mpi": "1", "mpi_blocking": "2"}[best_halos["backend"]],
        **{f"cudecomp_is_{k}_enable_{name}": "F" for k in "th" for name in ("nccl", "nvshmem")},
    }
    assert api.run("autotune", **request) == {**result, "cached": True}


@pytest.mark.ranks(4)
def test_xcompact3d(api):
    result = api.run("autotune", preset="Xcompact3D", gdims=[3, 9, 17], **QUICK)
    assert sorted(case["pdims"] for case in result["cases"]) == [[1, 4], [2, 2]]
    for case in result["cases"]:
        model.assert_has(
            case, {"remainder": "last", "mem_order": ["xyz"] * 3, "backend": "mpi_a2a"}
        )
    rows, cols = result["best"]["pdims"]
    assert assignments(result["snippet"]) == {"p_row": str(rows), "p_col": str(cols)}
    assert [4, 1] in [skip["pdims"] for skip in result["skipped"]]
    engine, untried, sharing = result["notes"]
    assert ("pencild's engine" in engine, untried.startswith("Not tried")) == (True, True)
    on_gpu = api.service.machine.device == "cuda"
    assert ("shared a GPU" in sharing) == (on_gpu and result["ranks_per_device"] > 1)


@pytest.mark.ranks(4)
@pytest.mark.one_node
def test_what_the_solver_cannot_do_is_refused(api):
    for request, param in [
        ({"preset": "nek"}, "preset"),
        ({"ipencil_axis": 1}, "ipencil_axis"),
        ({"is_poisson_dtdma": True}, "is_poisson_dtdma"),
        ({"preset": "xcompact3d", "ipencil_axis": 1}, "ipencil_axis"),
        ({"preset": "cans", "ipencil_axis": 0}, "ipencil_axis"),
        ({"preset": "cans", "backend": "direct"}, "transpose_backend"),
        ({"preset": "cans", "halo_backend": "direct"}, "halo_backend"),
        ({"preset": "cans", "mem_order": "zyx"}, "mem_order"),
        ({"preset": "xcompact3d", "pdims": [4, 1]}, "pdims"),
    ]:
        api.post("autotune", gdims=[3, 9, 17], **request).refused(422, param)
