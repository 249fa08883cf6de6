"""The Python client, installed in each of its ways, works outside the checkout."""

import shutil
import sys
from pathlib import Path

import pytest
from commands import run

from harness import REPOSITORY

SCRIPT = """
import pencild
with pencild.start(ranks=2) as service:
    assert (service.upload("u", [1.0, 2.0, 3.0]) ** 2).sum() == 14
    cube = [[[100 * x + 10 * y + z for z in range(4)] for y in range(3)] for x in range(2)]
    service.upload("cube", cube)
    service.transpose(field="cube", to="z")
    assert service.request("GET", "/v1/fields/cube")["axis"] == "z"
    assert service["cube"][...].tolist() == cube
    assert service.cluster()["versions"]["pencild"] == pencild.__version__
print(pencild.__file__)
"""


def check_client(machine, python, programs, folder, **variables):
    """Gives the folder that the package was imported from."""
    environment = machine.environment(
        PENCILD_DEVICE="cpu", PENCILD_STATE_DIR=folder, PYTHONDONTWRITEBYTECODE=1, **variables
    )
    launchers = Path(shutil.which(machine.mpirun())).parent
    environment["PATH"] = f"{programs}:{launchers}:{environment['PATH']}"
    package = Path(run(python, "-c", SCRIPT, env=environment, cwd=folder).strip()).parent
    assert (package / "py.typed").exists()
    return package


def test_from_cmake_and_the_packages(machine, prefix, tmp_path):
    modules = prefix / "lib/python3/dist-packages"
    package = check_client(machine, sys.executable, prefix / "bin", tmp_path, PYTHONPATH=modules)
    assert package == modules / "pencild"
    assert not list(package.rglob("*.pyc"))


@pytest.mark.parametrize("source", ["checkout", "git URL"])
def test_with_pip(machine, source, tmp_path):
    checkout, python = tmp_path / "checkout", tmp_path / "venv/bin/python"
    shutil.copytree(REPOSITORY / "api/python", checkout / "api/python")
    requirement = checkout / "api/python"
    if source == "git URL":
        git = ("git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@localhost")
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
            run(*git, *command)
        requirement = f"git+{checkout.as_uri()}#subdirectory=api/python"
    # pip, setuptools and NumPy are the system's, so that no network is needed.
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", requirement)
    shutil.rmtree(checkout)
    package = check_client(machine, python, machine.build_dir, tmp_path, PYTHONPATH="")
    assert package.is_relative_to(tmp_path / "venv")
    version = run(machine.build_dir / "pencild", "--version").split()[-1]
    assert (package.parent / f"pencild-{version}.dist-info").exists()
