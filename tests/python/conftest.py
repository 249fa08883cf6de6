"""`service` is the Python client of the shared service, and `api` the tests' own client of it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from relay import Relay

import pencild
from harness import REPOSITORY


@pytest.fixture
def service(api):
    with pencild.connect(api.service.connection_file) as connected:
        yield connected


@pytest.fixture
def relay(api):
    with Relay(api.service.url) as started:
        yield started


@pytest.fixture
def relayed(api, relay):
    """A client whose bytes pass through `relay`."""
    with pencild.connect(relay.url, token=api.service.token) as connected:
        yield connected


@pytest.fixture
def environment(machine, tmp_path, monkeypatch):
    """What this process and its children need to import the client and start a service."""
    variables = machine.environment(
        PATH=f"{Path(shutil.which(machine.mpirun())).parent}:{os.environ['PATH']}",
        PYTHONPATH=REPOSITORY / "api/python",
        PENCIL_PROGRAM=machine.build_dir / "pencild",
        PENCILD_DEVICE=machine.device,
        PENCILD_STATE_DIR=tmp_path / "state",
    )
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def python(environment):
    """Starts a script in a process group of its own, as a terminal does."""
    processes = []

    def start(script):
        command = [sys.executable, "-uc", script]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen(command, text=True, start_new_session=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
