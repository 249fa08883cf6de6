"""deploy/run and deploy/setup, as the README has a new user run them."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import REPOSITORY
from harness.manual import shell_blocks
from harness.processes import is_alive

pytestmark = pytest.mark.own_service


@pytest.fixture
def deploy(machine, tmp_path):
    """Starts the script in a process group of its own, as a terminal would."""
    started = []

    def start(*arguments, stderr=None, **variables):
        command = [REPOSITORY / "deploy/run", "--no-build", "--device", machine.device]
        command += ["--listen", "127.0.0.1:0", "--state-dir", tmp_path / "state"]
        command += [f"--connection-file={tmp_path}/connection.json", *arguments]
        environment = machine.environment(**{"PENCIL_BUILD_DIR": machine.build_dir, **variables})
        for own_business in (
            *("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_MCA_plm_rsh_agent", "OMPI_MCA_btl"),
            *("OMPI_MCA_rmaps_base_oversubscribe", "PRTE_MCA_rmaps_default_mapping_policy"),
        ):
            del environment[own_business]
        with (tmp_path / "output").open("w") as output:
            how = {"stdout": output, "stderr": stderr or output, "start_new_session": True}
            started.append(subprocess.Popen(command, env=environment, cwd=tmp_path, **how))
        return started[-1]

    yield start
    for process in started:
        for _ in range(2):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
    print((tmp_path / "output").read_text())


def test_once_transposes_and_stops(deploy, machine, tmp_path):
    assert deploy("--once", "-n", "3").wait(machine.patience) == 0
    output = (tmp_path / "output").read_text()
    assert re.search(r"on (1x3|3x1) ranks .* verified", output)
    assert len(re.findall(r"[\d.]+ ms +\d+ GB/s", output)) == 4
    assert not list(tmp_path.glob("connection*"))


def test_it_serves_the_printed_line_until_ctrl_c(deploy, machine, tmp_path):
    process, output = deploy(), tmp_path / "output"
    machine.wait_until(lambda: "Ctrl-C" in output.read_text() or process.poll(), "the prompt")
    connection = json.loads((tmp_path / "connection.json").read_text())
    assert connection["url"] in output.read_text()
    assert connection["token"] not in output.read_text()
    assert machine.device == "cuda" or connection["ranks"] == 2
    line = re.search(r"^ +(curl .*)", output.read_text(), re.MULTILINE)[1]
    reply = subprocess.check_output(["sh", "-c", line], timeout=machine.patience)
    assert json.loads(reply)["state"] == "done"

    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(machine.patience) == 0
    assert not is_alive(connection["pid"])
    assert not list(tmp_path.glob("connection*"))


def test_it_outlives_the_reader_of_its_standard_error(deploy, machine, tmp_path):
    process = deploy("--once", stderr=subprocess.PIPE)
    process.stderr.close()
    assert process.wait(machine.patience) == 0
    log = tmp_path / "connection.log"
    assert str(log) in (tmp_path / "output").read_text()
    assert "POST /v1/benchmark status=200" in log.read_text()


def test_the_readmes_example(deploy, machine, tmp_path):
    process, output = deploy(), tmp_path / "output"
    machine.wait_until(lambda: "Ctrl-C" in output.read_text() or process.poll(), "the prompt")
    url = json.loads((tmp_path / "connection.json").read_text())["url"]
    script = shell_blocks("README.md")[1].replace("localhost:8080", url).replace("build/", "")
    printed = subprocess.check_output(["bash", "-ec", f"({script}) | jq --slurp"], cwd=tmp_path)
    grid, job, mean_square, best = json.loads(printed)
    assert (grid["gdims"], job["state"]) == ([128] * 3, "done")
    assert mean_square == pytest.approx(0.5)
    assert best["pdims"][0] * best["pdims"][1] == grid["pdims"][0] * grid["pdims"][1]


def test_sigusr1_stops_it_cleanly_under_a_launcher_that_keeps_signals(deploy, machine, tmp_path):
    """A build folder without CMake's notes, as in the container, gets the mpirun on the PATH."""
    (tmp_path / "pencild").symlink_to(machine.build_dir / "pencild")
    mpirun = tmp_path / "mpirun"
    mpirun.write_text(f'#!/bin/sh\ntrap : USR1\necho deaf\n{shutil.which(machine.mpirun())} "$@"\n')
    mpirun.chmod(0o755)
    process = deploy(PENCIL_BUILD_DIR=tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")
    output = tmp_path / "output"
    machine.wait_until(lambda: "Ctrl-C" in output.read_text() or process.poll(), "the prompt")
    process.send_signal(signal.SIGUSR1)
    assert process.wait(machine.patience) == 0
    assert re.search(r"(?s)deaf.* stopped", output.read_text())
    assert not list(tmp_path.glob("connection*"))


def test_once_over_a_unix_socket_without_a_token(deploy, machine):
    assert deploy("--once", "--listen", "unix:socket", "--no-auth").wait(machine.patience) == 0


def test_a_bad_option_fails_with_the_services_message(deploy, machine, tmp_path):
    assert deploy("--once", "--memory-limit", "lots").wait(machine.patience) != 0
    assert "--memory-limit" in (tmp_path / "output").read_text()


def test_setup_names_what_it_may_not_install(tmp_path):
    for tool in ("bash", "dirname", "sort", "grep", "curl"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    (tmp_path / "ldconfig").symlink_to(shutil.which("true"))  # lists no library
    command = [REPOSITORY / "deploy/setup", "--check", "build"]
    finished = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True)
    assert finished.returncode == 1
    named = re.search(r"apt-get install (.*)", finished.stderr)[1].split()
    assert {"cmake", "libopenmpi-dev", "libmicrohttpd-dev", "ninja-build", "jq"} <= set(named)
    assert {"libfftw3-double3", "libfftw3-single3"} <= set(named)
    assert "curl" not in named
