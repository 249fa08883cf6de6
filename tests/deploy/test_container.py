"""The Apptainer definition's CPU variant, and the README's commands, in a fresh minimal Debian.

The definition's own sections are run in plain Debian trees, which needs no container runtime.
Apptainer then makes an image of the result. The tests that have it run something skip where the
machine does not permit that.
"""

import json
import re
import shutil

import pytest
from debian import HOUR, Debian, copy_sources
from programs import required, run, skip_unless_permitted

from harness import REPOSITORY

pytestmark = pytest.mark.extra

DEFINITION = REPOSITORY / "deploy/apptainer/pencild.def"
CPU_ARGUMENTS = REPOSITORY / "deploy/apptainer/cpu.args"
VERIFIED = r"Transposed .* verified at every point"


def cpu_stages():
    """Each stage's sections, by their heading."""
    arguments = {"BOOTSTRAP": "docker"}
    arguments.update(line.split("=") for line in CPU_ARGUMENTS.read_text().split())
    text = re.sub(r"{{ (\w+) }}", lambda match: arguments[match[1]], DEFINITION.read_text())
    stages = re.split(r"(?m)^Bootstrap:", text)[1:]
    return [dict(re.findall(r"(?m)^%(.*)\n((?:[^%\n].*\n|\n)*)", stage)) for stage in stages]


def copy_files(section, origin, tree):
    for line in section.strip().splitlines():
        source, folder = line.split()
        tree.path(folder).mkdir(parents=True, exist_ok=True)
        run("cp", "-a", origin / source.lstrip("/"), tree.path(folder))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debian")
    yield folder
    shutil.rmtree(folder)  # gigabytes, which pytest would keep


@pytest.fixture(scope="module")
def minimal(scratch):
    return Debian.bootstrap(scratch / "minimal")


@pytest.fixture(scope="module")
def build_stage(minimal, scratch):
    sections, tree = cpu_stages()[0], minimal.copy(scratch / "build")
    copy_files(sections["files"], REPOSITORY, tree)
    tree.shell(sections["post"])
    return tree


@pytest.fixture(scope="module")
def run_stage(minimal, build_stage, scratch):
    sections, tree = cpu_stages()[1], minimal.copy(scratch / "run")
    copy_files(sections["files from build"], build_stage.root, tree)
    tree.shell(sections["post"])
    return tree


def build_image(image, definition, base, *options):
    bases = {"BOOTSTRAP": "localimage", "BUILD_IMAGE": base.root, "RUN_IMAGE": base.root}
    arguments = [f"--build-arg={name}={value}" for name, value in {**bases, "CUDA": "OFF"}.items()]
    command = ("nice", required("apptainer"), "build", *arguments, *options, image, definition)
    run(*command, cwd=REPOSITORY, timeout=HOUR)
    return image


@pytest.fixture(scope="module")
def image(run_stage, scratch):
    """From the finished tree, so the definition needs no %post."""
    definition = scratch / "finished.def"
    definition.write_text(re.sub(r"%post\n(.+\n)*", "", DEFINITION.read_text()))
    return build_image(scratch / "pencild.sif", definition, run_stage, "--notest")


@pytest.fixture(scope="module")
def runnable_image(image):
    probe = (required("apptainer"), "exec", image, "true")
    skip_unless_permitted("Apptainer to run a container", *probe)
    return image


def test_the_test_section_passes_in_the_last_stage(run_stage, scratch):
    sections, tree = cpu_stages()[1], run_stage.copy(scratch / "test")
    tree.write_program("/.singularity.d/runscript", sections["runscript"])
    assert re.search(VERIFIED, tree.shell(sections["environment"] + sections["test"]))
    assert not tree.path("/usr/bin/cc").exists()
    assert not list(tree.path("/tmp").glob("tmp.*"))


def test_apptainer_builds_and_inspects_an_image(image):
    described = json.loads(run(required("apptainer"), "--silent", "inspect", "--all", image))
    attributes = described["data"]["attributes"]
    assert attributes["labels"]["org.opencontainers.image.title"] == "pencild"
    assert attributes["labels"]["pencild.cuda"] == "OFF"
    assert "/opt/pencild/deploy/run" in attributes["runscript"]
    assert "runscript" in attributes["startscript"]
    assert "--sharens" in attributes["helpfile"]
    assert "/opt/pencild/bin" in "".join(attributes["environment"].values())


def test_the_image_runs(runnable_image, tmp_path):
    options = ("--once", "--device=cpu", "--listen=127.0.0.1:0", "--state-dir=state")
    output = run(required("apptainer"), "run", runnable_image, *options, cwd=tmp_path)
    assert re.search(VERIFIED, output)


@pytest.mark.usefixtures("runnable_image")
def test_apptainer_builds_the_whole_definition(minimal, scratch):
    whole = build_image(scratch / "whole.sif", DEFINITION, minimal)
    assert re.search(VERIFIED, run(required("apptainer"), "test", whole))


def test_the_readme_commands_work_on_a_fresh_system(minimal, scratch):
    tree = minimal.copy(scratch / "readme")
    copy_sources(tree.path("/root/pencild"))
    assert re.search(VERIFIED, tree.shell("cd ~/pencild; deploy/run --once --listen 127.0.0.1:0"))
    # More rank counts and cases would need no further package.
    fewer = "PYTEST_ADDOPTS='--ranks=4 --sample=1' CTEST_PARALLEL_LEVEL=2"
    assert "100% tests passed" in tree.shell(f"cd ~/pencild; {fewer} tests/run")
