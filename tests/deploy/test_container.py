"""The Apptainer definition, built whole on a local base tree and run in each way that it offers;
and the README's commands in a fresh minimal Debian.

The CPU variant's base is that Debian. The CUDA variant needs a GPU, and in PENCIL_CUDA_BASE a tree
with CUDA's toolkit, such as `apptainer build --sandbox` makes of NVIDIA's devel image.
"""

import contextlib
import json
import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from debian import HOUR, Debian, copy_sources
from programs import PATH, attempt, required, run, skip_unless_permitted

from harness import REPOSITORY
from harness.service import Machine, Service

pytestmark = pytest.mark.extra

DEFINITION = REPOSITORY / "deploy/apptainer/pencild.def"
VERIFIED = r"Transposed .* verified at every point"
RANKS = 4

# For root, Apptainer asks for every capability, and a machine that is itself a container often
# lacks this one. Nothing here needs it.
FEWER_CAPABILITIES = {"APPTAINER_DROP_CAPS": "CAP_SYS_RESOURCE"} if os.geteuid() == 0 else {}


def environment():
    return {**os.environ, "PATH": PATH, **FEWER_CAPABILITIES}


def apptainer(*words, **how):
    return run("nice", required("apptainer"), *words, env=environment(), **how)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debian")
    yield folder
    shutil.rmtree(folder)  # gigabytes, which pytest would keep


@pytest.fixture(scope="module")
def minimal(scratch):
    return Debian.bootstrap(scratch / "minimal")


class Image:
    """The CUDA variant stays a folder, since squeezing gigabytes of CUDA takes minutes."""

    def __init__(self, device, base, folder):
        self.device, self.gpu_options = device, ["--nv"] if device == "cuda" else []
        probe = (required("apptainer"), "exec", base, "true")
        skip_unless_permitted("Apptainer to run a container", *probe, env=environment())
        arguments = {"BOOTSTRAP": "localimage", "BUILD_IMAGE": base, "RUN_IMAGE": base}
        if device == "cuda":
            query = ("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
            own = run(*query).split()[0].replace(".", "")
            arguments["CMAKE_OPTIONS"] = f"-DCMAKE_CUDA_ARCHITECTURES={own}-real"
            self.path, options = folder / "cuda", ["--sandbox"]
        else:
            self.path = folder / "cpu.sif"
            options = ["--build-arg-file", DEFINITION.with_name("cpu.args")]
        options += [f"--build-arg={name}={value}" for name, value in arguments.items()]
        self.log = apptainer("build", *options, self.path, DEFINITION, cwd=REPOSITORY, timeout=HOUR)

    def command(self, verb, *words, options=()):
        return [
            required("apptainer"),
            *verb.split(),
            *self.gpu_options,
            *options,
            self.path,
            *words,
        ]


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def image(request, scratch):
    if request.param == "cpu":
        return Image("cpu", request.getfixturevalue("minimal").root, scratch)
    if not any(Path("/dev").glob("nvidia[0-9]*")) or "PENCIL_CUDA_BASE" not in os.environ:
        pytest.skip("the CUDA image needs a GPU, and a tree with the toolkit in PENCIL_CUDA_BASE")
    return Image("cuda", os.environ["PENCIL_CUDA_BASE"], scratch)


def test_the_build_runs_the_test_section(image):
    assert re.search(VERIFIED, image.log)
    attributes = json.loads(apptainer("--silent", "inspect", "--all", image.path))["data"][
        "attributes"
    ]
    assert attributes["labels"]["org.opencontainers.image.title"] == "pencild"
    assert attributes["labels"]["pencild.cuda"] == ("ON" if image.device == "cuda" else "OFF")
    assert "--sharens" in attributes["helpfile"]
    assert (
        attempt(*image.command("exec", "test", "-e", "/source"), env=environment()).returncode == 1
    )


def test_run(image, tmp_path):
    options = ("--once", f"--device={image.device}", "--listen=127.0.0.1:0", "--state-dir=state")
    output = run(*image.command("run", "-n", RANKS, *options), env=environment(), cwd=tmp_path)
    assert re.search(VERIFIED, output)


class Container(Machine):
    """Starts the service by `start`, which gives the command line for its arguments."""

    def __init__(self, image, start, patience):
        super().__init__(REPOSITORY, image.device, [], patience)
        self.start = start

    def environment(self, **extra):
        return super().environment(PATH=PATH, **FEWER_CAPABILITIES, **extra)

    def command(self, ranks, arguments):
        return list(map(str, self.start(arguments)))


def exercise(api, rng):
    """What needs each of the libraries that are loaded at run time. Gives the backend."""
    assert len(api.service.cluster["workers"]) == RANKS
    assert api.service.cluster["device"] == api.service.machine.device
    array = rng.normal(size=(24, 20, 16))
    api.create_grid("box", gdims=array.shape)
    api.upload("u", array, grid="box")
    backend = api.run("transpose", field="u", to="z")["backend"]
    api.run("compute", expr="2 * u", out="v")
    api.run("fft", field="v", out="modes")
    np.testing.assert_allclose(api.download("modes")[:13], np.fft.fftn(2 * array)[:13], atol=1e-10)
    return backend


@pytest.mark.parametrize("options", [[], ["--sharens"]], ids=["own namespaces", "sharens"])
def test_the_hosts_mpirun(image, options, pytestconfig, tmp_path, rng):
    def start(arguments):
        rank = image.command("exec", "pencild", *arguments, options=options)
        return ["mpirun", "-n", RANKS, *rank]

    service = Service(Container(image, start, pytestconfig.option.patience), tmp_path, RANKS)
    try:
        with service.client() as api:
            backend = exercise(api, rng)
        # Only root's containers see each other without it.
        assert backend == "direct" or (not options and os.geteuid() != 0)
        if image.device == "cuda":
            (nccl,) = (b for b in service.cluster["transpose_backends"] if b["name"] == "nccl")
            assert nccl["available"] or "needs a GPU for each rank" in nccl["reason"]
        else:
            assert service.cluster["hdf5"]["available"]
        service.stop()
    finally:
        service.kill()
        print(service.log())


def test_an_instance_serves_until_it_is_stopped(image, pytestconfig, tmp_path):
    name, connection = f"pencil-{secrets.token_hex(4)}", tmp_path / "connection.json"
    machine = Machine(REPOSITORY, image.device, [], pytestconfig.option.patience)
    options = ("-n", RANKS, f"--device={image.device}", "--listen=127.0.0.1:0")
    start = image.command("instance start", name, *options, options=["--home", tmp_path])
    with contextlib.ExitStack() as stack:
        # Its output goes to a file, which the instance could hold open as it would a pipe.
        log = stack.enter_context((tmp_path / "log").open("w"))
        subprocess.run(list(map(str, start)), env=environment(), stdout=log, stderr=log, check=True)
        stack.callback(apptainer, "instance", "stop", name)
        machine.wait_until(connection.exists, "the instance's connection file")
        call = (REPOSITORY / "deploy/workflows/pencil-call", connection, "/v1/benchmark")
        (case,) = json.loads(run(*call, "-d", '{"gdims": 32, "trials": 1}'))["result"]["cases"]
        assert (case["backend"], case["verified"]) == ("direct", True)
    assert not connection.exists()


def test_the_readme_commands_work_on_a_fresh_system(minimal, scratch):
    tree = minimal.copy(scratch / "readme")
    copy_sources(tree.path("/root/pencild"))
    assert re.search(VERIFIED, tree.shell("cd ~/pencild; deploy/run --once --listen 127.0.0.1:0"))
    # More rank counts and cases would need no further package.
    fewer = "PYTEST_ADDOPTS='--ranks=4 --sample=1' CTEST_PARALLEL_LEVEL=2"
    assert "100% tests passed" in tree.shell(f"cd ~/pencild; {fewer} tests/run")


def test_the_manuals_packages_are_made_on_a_fresh_system(minimal, scratch):
    tree = minimal.copy(scratch / "packages")
    sources = copy_sources(tree.path("/root/pencild"))
    tree.shell("cd ~/pencild; deploy/setup build; deploy/build build; cd build; cpack")
    assert {path.suffix for path in sources.glob("build/pencild[-_][0-9]*")} == {".deb", ".gz"}
