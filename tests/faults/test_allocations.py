"""Fails each allocation of a request in turn, on one rank at a time.

The request must give a problem and change nothing, or recover and give the right result. Leaks show
in the accounts, in descriptors and mappings, and in LeakSanitizer's verdict when the service stops.
"""

import itertools
import mmap
import struct

import h5py
import numpy as np
import pytest
import scipy.signal

from harness import model
from harness.arrays import assert_same_bits, index_pattern
from harness.processes import descriptor_count, mapped_files
from harness.scenarios import await_memory, snapshot
from harness.signals import assert_close
from harness.walls import cosine, second_difference

RANKS = 2
CONTROL = struct.Struct("qq24s")  # as in failing_allocations.c


class Case:
    """Fields of a size that no recent case had, so that no plan or buffer is at hand for them."""

    sizes = itertools.cycle(itertools.product(range(4, 16), repeat=3))

    def __init__(self, api):
        self.api, self.gdims = api, list(next(self.sizes))
        self.array, self.folder = index_pattern(self.gdims), api.service.data_dir
        self.grid = api.create_grid("g", gdims=self.gdims, pdims=[RANKS, 1], axis_contiguous=True)
        api.create_field("u", grid="g", halo=1)
        api.run("fill", field="u", pattern="index")

    # Each gives a request to send, and a check of its success.

    def create_grid(self):
        yield self.api.request("PUT", "/v1/grids/new", {"gdims": self.gdims})
        assert self.api.get("/v1/grids/new")["gdims"] == self.gdims

    def create_field(self):
        yield self.api.request("PUT", "/v1/fields/v", {"grid": "g", "axis": "y"})
        assert_same_bits(self.api.download("v"), 0 * self.array)

    def upload(self, name):
        yield self.api.put_array(name, -self.array)
        assert_same_bits(self.api.download(name), -self.array)

    def transpose(self, backend, out):
        yield self.api.post("transpose", field="u", to="y", backend=backend, out=out)
        model.Field(self.grid, self.array, "y", 1).assert_held_by(self.api, out)

    def halo(self, backend):
        yield self.api.post("halo", field="u", periodic=True, backend=backend)
        field = model.Field(self.grid, self.array, "x", 1)
        field.update_halos(periodic=True)
        field.assert_held_by(self.api, "u")

    def reduce(self):
        yield (reply := self.api.post("reduce", field="u", op="sum", axes=["x", "z"]))
        assert reply.json["result"]["value"] == self.array.sum((0, 2)).tolist()

    def compute(self, out):
        let = {"k": 2, "h": {"axis": "z", "values": [1] * self.gdims[2]}}
        yield self.api.post(
            "compute", expr="k * u[0,1,0] + h", let=let, boundary="periodic", out=out
        )
        assert_same_bits(self.api.download(out), 2 * np.roll(self.array, -1, 1) + 1)

    def norm(self):
        """Its squares overflow, so it is taken again."""
        yield (reply := self.api.post("reduce", expr="u * 2**600", op="norm2"))
        assert reply.json["result"]["value"] == pytest.approx(np.linalg.norm(self.array) * 2.0**600)

    def histogram(self):
        yield (reply := self.api.post("histogram", field="u", bins=3))
        assert reply.json["result"]["counts"] == np.histogram(self.array, 3)[0].tolist()

    def fft(self):
        yield self.api.post("fft", field="u")
        assert_close(self.api.download("u"), np.fft.rfftn(self.array, axes=(2, 1, 0)))

    def attachments(self):
        headers = {"Accept": "application/x-json-npy"}
        yield (reply := self.api.post("histogram", headers, field="u", bins=3))
        assert np.histogram(self.array, 3)[0].tobytes() in reply.body

    def spectrum(self):
        yield (reply := self.api.post("pipeline", steps=[{"spectrum": {"fields": "u"}}]))
        total = reply.json["result"]["steps"][0]["total"]
        assert total == pytest.approx((self.array**2).mean() / 2)

    def cosines(self):
        yield self.api.post("fft", field="u", kinds="dct2", axes="x")
        assert_close(self.api.download("u"), cosine(self.array, "dct2", 0))

    def poisson(self):
        faces = [np.linspace(0, 2 * np.pi, points + 1) for points in self.gdims]
        faces[1], boundary = faces[1] ** 2, ["periodic", "neumann", "neumann"]
        yield (
            reply := self.api.post("poisson", field="u", boundary=boundary, faces={"y": faces[1]})
        )
        x, y, z = map(second_difference, faces, boundary)
        u = self.api.download("u")
        laplacian = np.tensordot(x, u, 1) + y @ u + u @ z.T
        mean = reply.json["result"]["mean_removed"]
        np.testing.assert_allclose(laplacian + mean, self.array, atol=1e-7)

    def solve(self):
        request = {"axis": "y", "bands": [-1, np.ones(self.gdims[1]), 0], "out": "u"}
        yield self.api.post("solve", expr="2 * u", **request)
        assert_close(self.api.download("u"), 2 * self.array.cumsum(1))

    def resample(self, method):
        nx, ny, nz = self.gdims
        request = {"gdims": [nx, 2 * ny, nz], "method": method}
        if method == "linear":
            request["positions"] = {"y": np.arange(2 * ny) // 2}
            expected = np.repeat(self.array, 2, axis=1)
        else:
            expected = scipy.signal.resample(self.array, 2 * ny, axis=1)
        yield self.api.post("resample", field="u", **request)
        assert_close(self.api.download("u"), expected)

    def sample(self):
        yield (reply := self.api.post("sample", field="u", points=[[1, 1, 0.5]]))
        assert_close(np.array(reply.json["result"]["value"]), self.array[1:2, 1, :2].mean(1))

    def box(self):
        yield self.api.post(
            "compute", expr="(2 * u)[0,1,0]", boundary="periodic", stride=2, out="box"
        )
        assert_same_bits(self.api.download("box"), 2 * np.roll(self.array, -1, 1)[::2, ::2, ::2])

    def counts(self):
        yield self.api.post("histogram", expr="index(z)", weights=["1", "u"], bins=1, out="counts")
        assert_close(
            self.api.download("counts").ravel(), np.array([self.array.size, self.array.sum()])
        )

    def save(self):
        (self.folder / "u.npy").unlink(missing_ok=True)
        yield self.api.post("save", field="u", path="u.npy")
        assert_same_bits(np.load(self.folder / "u.npy"), self.array)

    def load(self):
        with h5py.File(self.folder / "u.h5", "w") as file:
            file.create_dataset("u", data=-self.array.T, chunks=True)
        yield self.api.post("load", field="u", path="u.h5")
        assert_same_bits(self.api.download("u"), -self.array)

    def links(self):
        yield (reply := self.api.post("benchmark", workload="links", warmup=0, trials=1))
        assert len(reply.json["result"]["links"]) == 2

    def autotune(self):
        options = {"warmup": 0, "trials": 1, "halo": 1, "pdims": [RANKS, 1], "save_as": "best"}
        yield (reply := self.api.post("autotune", gdims=self.gdims, **options))
        assert all(case["verified"] for case in reply.json["result"]["cases"])
        model.assert_has(self.api.get("/v1/grids/best"), reply.json["result"]["best"])


REQUESTS = [
    "create_grid",
    "create_field",
    *("upload u", "upload new"),
    *("transpose direct u", "transpose direct v", "transpose mpi_p2p u"),
    *("transpose mpi_p2p_pl v", "transpose mpi_a2a v"),
    *("halo direct", "halo mpi"),
    "reduce",
    *("compute u", "compute new", "norm", "histogram", "attachments"),
    *("fft", "cosines", "spectrum", "poisson", "solve"),
    *("resample linear", "resample spectral"),
    *("sample", "box", "counts"),
    *("save", "load"),
    *("links", pytest.param("autotune", marks=pytest.mark.extra)),
]


def fail_allocation(api, control, rank, request, number, json=False):
    """Gives the name of the call that failed; empty if the request made fewer allocations."""
    name, *arguments = request.split()
    steps = getattr(Case(api), name)(*arguments)
    memory, before = api.memory_used(), snapshot(api)
    await_memory(api, memory)
    api.run("barrier")

    control[:] = CONTROL.pack(number, json, b"")
    try:
        reply = next(steps)
    finally:
        control[:8] = bytes(8)
    failed_call = CONTROL.unpack(control)[2].rstrip(b"\0").decode()

    context = f"{request}: allocation {number} ({failed_call}) on rank {rank}: {reply}"
    print(context[:300])
    if reply.status < 300:
        next(steps, None)
    else:
        assert failed_call, context
        assert reply.status == 507, context
        assert reply.json.get("rank", 0) == rank, context
        assert snapshot(api) == before, context
        await_memory(api, memory)
    api.clear()
    return failed_call


def footprint(api):
    """The upload maps what a service keeps for transfers; deleting gives back pooled buffers."""
    api.upload("u", index_pattern([4, 4, 4]))
    api.clear()
    pids = api.service.pids
    shared = [sum(path.startswith("/memfd:") for path in mapped_files(pid)) for pid in pids]
    return api.memory_used(), shared, [descriptor_count(pid) for pid in pids]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Each rank's control block, and how to start a service that obeys them."""
    files, controls = [tmp_path_factory.mktemp("control") / "file" for _ in range(RANKS)], []
    for path in files:
        path.write_bytes(bytes(CONTROL.size))
        with path.open("r+b") as file:
            controls.append(mmap.mmap(file.fileno(), CONTROL.size))
    how = {
        "program": "pencild_faulty",
        "rank_environment": lambda r: {"PENCIL_FAULT_FILE": files[r]},
    }
    return controls, ("--data-dir", tmp_path_factory.mktemp("data")), how


@pytest.mark.parametrize("rank", range(RANKS))
@pytest.mark.parametrize("what", REQUESTS)
def test_each_allocation_fails_in_turn(connect, faulty, what, rank):
    controls, options, how = faulty
    api, failed_calls = connect(RANKS, *options, **how), []
    at_rest = footprint(api)
    while call := fail_allocation(api, controls[rank], rank, what, len(failed_calls) + 1):
        failed_calls.append(call)
    assert bool(failed_calls) != (what == "create_grid" and rank > 0)  # grids are rank 0's alone
    if what.startswith(("create_field", "transpose")):
        assert {"memfd_create", "mmap"} <= set(failed_calls)
    assert footprint(api) == at_rest


@pytest.mark.parametrize("what", ["create_grid", "transpose direct v"])
def test_each_allocation_of_json_fails_in_turn(connect, faulty, what):
    controls, options, how = faulty
    api, number = connect(RANKS, *options, **how), 1
    while fail_allocation(api, controls[0], 0, what, number, json=True):
        number += 1
    assert number > 20
