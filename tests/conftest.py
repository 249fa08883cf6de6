"""Options and fixtures of every test that talks to a real pencild.

A test that takes `api` gets a client of a service that it shares with the other tests of the same
rank count; whatever it creates is deleted afterwards. One that needs other options takes `launch`.
"""

import collections
import shlex
import signal
import zlib
from pathlib import Path

import numpy as np
import pytest

pytest.register_assert_rewrite("harness")

from harness import HALO_BACKENDS, REPOSITORY, TRANSPOSE_BACKENDS  # noqa: E402
from harness.service import Machine, Service, SharedServices  # noqa: E402

# mpirun forwards no signal that it inherits as blocked.
signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGUSR1})

SKIPPED = 77  # the exit status that CTest takes for a skip


def comma_separated(convert):
    return lambda text: [convert(word) for word in text.split(",")]


def pytest_addoption(parser):
    add = parser.getgroup("pencild").addoption
    add("--build-dir", type=Path, default=REPOSITORY / "build", help="the folder holding pencild")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add(
        "--several-gpus",
        action="store_true",
        help="simulate nodes of two GPUs, joined by NCCL; on stand-ins unless --device=cuda",
    )
    add("--ranks", type=comma_separated(int), help="rank counts (cuda: 1,4; cpu: each test's own)")
    add("--backends", type=comma_separated(str), help="only these backends")
    add("--sample", type=int, help="at most so many of each test's cases, always the same ones")
    add("--wrapper", type=shlex.split, default=[], help="a command to put in front of each rank")
    add("--patience", type=float, default=60, help="seconds after which a wait counts as a hang")


def rank_counts(config, test):
    allowed = config.option.ranks or ([1, 4] if config.option.device == "cuda" else None)
    if needed := test.get_closest_marker("ranks"):
        skip = pytest.param(0, marks=pytest.mark.skip(reason="needs a rank count outside --ranks"))
        return [count for count in needed.args if not allowed or count in allowed] or [skip]
    preferred = test.get_closest_marker("prefers_ranks")
    return allowed or (preferred.args if preferred else [4])


def pytest_generate_tests(metafunc):
    if "ranks" in metafunc.fixturenames:
        counts = rank_counts(metafunc.config, metafunc.definition)
        metafunc.parametrize("ranks", counts, ids=lambda count: f"np{count}")
    chosen = metafunc.config.option.backends
    for fixture, names in (("backend", TRANSPOSE_BACKENDS), ("halo_backend", HALO_BACKENDS)):
        if fixture in metafunc.fixturenames:
            wanted = [name for name in names if not chosen or name in chosen]
            metafunc.parametrize(fixture, wanted, indirect=True)


def sampled(items, most):
    cases = collections.defaultdict(list)
    for item in sorted(items, key=lambda item: zlib.crc32(item.name.encode())):
        cases[item.path, item.originalname].append(item)
    return [item for item in items if item in cases[item.path, item.originalname][:most]]


def pytest_collection_modifyitems(config, items):
    items[:] = sampled(items, config.option.sample)
    for item in items:
        if "launch" in item.fixturenames:
            item.add_marker(pytest.mark.own_service)


def why_no_gpu(build_dir):
    if not any(Path("/dev").glob("nvidia[0-9]*")) and not Path("/dev/dxg").exists():
        return "the HTTP tests on CUDA need a GPU, and this machine has none"
    if b"libcuda.so" not in (build_dir / "pencild").read_bytes():
        return "the HTTP tests on CUDA need a pencild that was built with nvcc"
    return None


@pytest.fixture(scope="session")
def machine(pytestconfig):
    option = pytestconfig.option
    build_dir = option.build_dir.resolve()
    if not (build_dir / "pencild").exists():
        pytest.exit(f"{build_dir} holds no pencild; build it, or give --build-dir", 1)
    if option.device == "cuda" and (reason := why_no_gpu(build_dir)):
        pytest.exit(f"\nSkipped: {reason}\n", SKIPPED)
    machine = Machine(
        build_dir, option.device, option.wrapper, option.patience, option.several_gpus
    )
    if machine.has_stand_ins and not (build_dir / "stand-ins/nccl").exists():
        pytest.exit("\nSkipped: the stand-in for NCCL needs nccl.h and CUDA's headers\n", SKIPPED)
    return machine


@pytest.fixture
def placement(request, machine):
    """How a test's services start: on one node even with --several-gpus, if it needs that."""
    parameters = getattr(getattr(request.node, "callspec", None), "params", {})
    is_direct = "direct" in (parameters.get("backend"), parameters.get("halo_backend"))
    needs_one_node = is_direct or request.node.get_closest_marker("one_node")
    return {"one_node": True} if machine.several_gpus and needs_one_node else {}


@pytest.fixture(scope="session")
def shared_services(machine, tmp_path_factory):
    services = SharedServices(machine, tmp_path_factory)
    yield services
    services.stop()


@pytest.fixture
def connect(shared_services, placement):
    """Gives a client of the shared service with that rank count and those options."""
    clients = []

    def connect_to(ranks, *options, **how):
        clients.append(shared_services.get(ranks, *options, **how, **placement).client())
        return clients[-1]

    yield connect_to
    for client in clients:
        shared_services.tidy(client)


@pytest.fixture
def api(connect, ranks):
    return connect(ranks)


@pytest.fixture
def launch(machine, tmp_path_factory, placement):
    """Starts services for this test alone. Those still running at its end must stop cleanly."""
    services = []

    def start(ranks, *options, **how):
        folder = tmp_path_factory.mktemp("own")
        services.append(Service(machine, folder, ranks, *options, **how, **placement))
        return services[-1]

    yield start
    try:
        for service in services:
            if service.is_running():
                service.stop()
    finally:
        for service in services:
            service.kill()
            print(service.new_log())


def available(request, kind):
    """The test's backend, if the service offers it."""
    name, machine = request.param, request.getfixturevalue("machine")
    if name.startswith(("nccl", "nvshmem")) and not machine.has_gpus:
        pytest.skip("NCCL and NVSHMEM need a GPU")
    if name.startswith("nvshmem") and machine.has_stand_ins:
        pytest.skip("NVSHMEM needs a real GPU")
    ranks, placed = request.getfixturevalue("ranks"), request.getfixturevalue("placement")
    service = request.getfixturevalue("shared_services").get(ranks, **placed)
    promised = ("direct", "mpi", "nccl") if machine.several_gpus else ("direct", "mpi")
    entry = next(entry for entry in service.cluster[kind] if entry["name"] == name)
    assert entry["available"] or not name.startswith(promised), entry["reason"]
    if not entry["available"]:
        pytest.skip(f"{name}: {entry['reason']}")
    return name


@pytest.fixture
def backend(request, ranks):
    return available(request, "transpose_backends")


@pytest.fixture
def halo_backend(request, ranks):
    return available(request, "halo_backends")


@pytest.fixture
def rng(request):
    """Random numbers seeded by the test's name: the same on every run."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
