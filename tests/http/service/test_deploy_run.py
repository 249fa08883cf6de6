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


# Debian 13's names and NVIDIA's versions. Like the real one, it installs all or none.
APT = """#!/bin/sh
case "${0##*/} $*" in
"apt-cache pkgnames"*)
    printf '%s\\n' libhdf5-310 libhdf5-hl-310 libhdf5-dev libnetcdf22 | grep "^$2" ;;
"apt-cache madison"*)
    printf 'libnccl2 | %s | nvidia\\n' 2.28.9-1+cuda13.0 2.27.7-1+cuda12.9 2.26.2-1+cuda12.4 ;;
*" install "*libfftw3-single3*) exit 100 ;;
*" install "*) echo "$*" >>"${0%/*}/installed" ;;
esac
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="setup would ask sudo")
@pytest.mark.parametrize(
    ("cuda", "nccl"), [("12.4", "2.26.2-1+cuda12.4"), ("12.6", "2.27.7-1+cuda12.9")]
)
def test_setup_installs_what_this_release_has(tmp_path, cuda, nccl):
    for tool in ("bash", "env", "dirname", "sort", "grep", "sed", "cut", "tr", "tail", "readlink"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    (tmp_path / "ldconfig").symlink_to(shutil.which("true"))  # lists no library
    for tool in ("apt-get", "apt-cache"):
        (tmp_path / tool).write_text(APT)
        (tmp_path / tool).chmod(0o755)
    (tmp_path / "lib64").mkdir()
    (tmp_path / f"lib64/libcudart.so.{cuda}.127").touch()
    command = [REPOSITORY / "deploy/setup", "runtime", "nccl"]
    environment = {"PATH": tmp_path, "CUDA_HOME": tmp_path}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert finished.stderr == "Going on without the optional libfftw3-single3\n"
    wanted = {"libhdf5-310", "libhdf5-hl-310", "libnetcdf22", "libfftw3-double3", "openmpi-bin"}
    assert {*wanted, f"libnccl2={nccl}"} <= set((tmp_path / "installed").read_text().split())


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
