"""Many clients at once, each checking every byte of its own field and of one that all share."""

import concurrent.futures

import numpy as np
import pytest

from harness import model
from harness.arrays import assert_same_bits, random_bits
from harness.client import Client
from harness.processes import descriptor_count, status_bytes
from harness.scenarios import await_memory, finished

pytestmark = pytest.mark.ranks(4)


class User(Client):
    """Each action is a few requests, of which none may fail but the bad ones."""

    def __init__(self, service, number):
        super().__init__(service, check_replies=number == 0)
        self.name, self.rng, self.requests = f"user{number}", np.random.default_rng(number), 0
        self.array = None

    def receive(self, expect=None):
        self.requests += 1
        return super().receive(expect)

    def start_anew(self):
        if self.array is not None:
            self.leave()
        grid, self.dtype = model.random_grid(self.rng, 4, (3, 12)), model.random_dtype(self.rng)
        self.array = random_bits(self.rng, grid["gdims"], self.dtype)
        self.create_grid(self.name, **grid)
        self.create_field(self.name, grid=self.name, dtype=self.dtype, halo=1)
        self.upload(self.name, self.array)

    def leave(self):
        self.delete(f"/v1/fields/{self.name}")
        self.delete(f"/v1/grids/{self.name}")
        self.array = None

    def write(self):
        self.array = random_bits(self.rng, self.array.shape[:3], self.dtype)
        self.upload(self.name, self.array)

    def read(self):
        assert_same_bits(self.download(self.name), self.array)

    def move(self):
        backend = model.pick(self.rng, ["direct", "mpi_p2p", "mpi_p2p_pl", "mpi_a2a"])
        body = {"field": self.name, "to": model.pick(self.rng, "xyz"), "backend": backend}
        assert finished(self, self.submit("transpose", **body))["state"] == "done"
        assert self.stream("halo", field=self.name, periodic=True)[-1]["job"]["state"] == "done"
        self.read()

    def contend(self):
        self.run("fill", field="common", pattern="constant", value=int(self.rng.integers(1000)))
        assert len(np.unique(self.download("common"))) == 1
        self.run("transpose", field="common", to=model.pick(self.rng, "xyz"))

    def look(self):
        path = model.pick(self.rng, ["/v1/grids", "/v1/jobs?limit=5", "/metrics", "/v1/cluster"])
        self.request("GET", path, expect=200)

    def err(self):
        self.request("POST", "/v1/transpose", b'{"field": ').refused(400)
        self.post("transpose", field=self.name, to="w").refused(422, "to")
        self.put_array(self.name, self.array.tobytes() + b"!", format="raw").refused(422)
        self.request("GET", "/v1/fields", headers={"Authorization": "Bearer no"}).refused(401)

    def overreach(self):
        self.request("PUT", f"/v1/fields/{self.name}.big", {"grid": "huge"}).refused(507)
        self.begin("PUT", f"/v1/fields/{self.name}/data?format=raw", self.array.nbytes)
        self.close()

    def work(self, requests):
        actions = [self.start_anew, self.write, self.read, self.move, self.move]
        actions += [self.contend, self.look, self.err, self.overreach]
        goal = self.requests + requests
        self.start_anew()
        while self.requests < goal:
            model.pick(self.rng, actions)()
        self.read()
        self.leave()
        self.close()


class Crowd:
    def __init__(self, api, size):
        api.create_grid("huge", gdims=2**15)
        api.upload("common", np.zeros((8, 8, 8)))  # as large on each rank along any axis
        self.api, self.memory = api, api.memory_used()
        self.users = [User(api.service, number) for number in range(size)]

    def send(self, requests):
        share = -(-requests // len(self.users))
        with concurrent.futures.ThreadPoolExecutor(len(self.users)) as threads:
            list(threads.map(lambda user: user.work(share), self.users))
        await_memory(self.api, self.memory)


def test_a_few_clients(api):
    Crowd(api, 8).send(1200)


@pytest.mark.heavy
@pytest.mark.extra
def test_32_clients_leave_memory_and_descriptors_flat(launch, ranks):
    service = launch(ranks)
    crowd = Crowd(service.client(), 32)

    def footprint():
        """Pooled buffers go once nothing is left that could use them."""
        crowd.api.clear()
        crowd.api.run("barrier")
        heaps = [status_bytes(pid, "RssAnon") for pid in service.pids]
        return np.array(heaps), np.array([descriptor_count(pid) for pid in service.pids])

    crowd.send(8000)  # fills the bounded caches and the ring of jobs
    heaps, descriptors = footprint()
    crowd = Crowd(crowd.api, 32)
    crowd.send(12_000)
    service.machine.wait_until(lambda: all(footprint()[1] <= descriptors), "descriptors to close")
    assert max(footprint()[0] - heaps) < 4 << 20
