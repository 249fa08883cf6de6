"""A log that is unread, closed or full, and a limit on the size of files."""

import contextlib
import fcntl
import os
import re
import resource
import signal
import subprocess

import numpy as np
import pytest
from test_monitoring import metrics

LONG_PATH = "/v1/grids/" + "g" * 200
ALONE_AND_UNDER_MPIRUN = pytest.mark.parametrize("count", [None, 2], ids=["alone", "mpirun"])


@pytest.fixture
def launch_redirected(launch, machine, monkeypatch):
    """Starts a service as a shell would with those redirections at the end of its command."""

    def start(count, redirections, *options, **how):
        shell = ["sh", "-c", f'exec "$@" {redirections}', "sh"]
        if count is None:
            monkeypatch.setattr(machine, "wrapper", [*shell, *machine.wrapper])
        return launch(count, *options, prefix=shell, **how)

    return start


class Pipe:
    """A named pipe that holds one page, and its reading end."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path, self.text = path, ""
        self.open()
        fcntl.fcntl(self.reader, fcntl.F_SETPIPE_SZ, 4096)

    def open(self):
        self.reader = os.fdopen(os.open(self.path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)

    def fill(self):
        writer = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            while os.write(writer, b"\n" * 4096):
                continue
        os.close(writer)

    def read_until(self, machine, wanted):
        def has_come():
            self.text += (self.reader.read() or b"").decode()
            return wanted in self.text

        machine.wait_until(has_come, wanted)


@pytest.fixture
def pipe(tmp_path):
    made = Pipe(tmp_path / "pipe")
    yield made
    made.reader.close()


@pytest.fixture
def launch_into_pipe(launch_redirected, pipe):
    """All output goes there. mpirun cannot cope with a bad pipe, so the log passes it by."""

    def start(count):
        options = ("--log-file", pipe.path) if count else ()
        return launch_redirected(count, f">{pipe.path} 2>&1", *options)

    return start


def dropped_lines(api):
    return metrics(api)["pencild_dropped_log_lines_total"]


def ask(api, times):
    for _ in range(times):
        api.request("GET", LONG_PATH, expect=404)


def told_of(log):
    return sum(map(int, re.findall(r"^\S+Z dropped (\d+) lines? ", log, re.M)))


@ALONE_AND_UNDER_MPIRUN
def test_a_log_that_nobody_reads_drops_lines_and_counts_each(launch_into_pipe, pipe, count):
    service = launch_into_pipe(count)
    api = service.client(check_replies=False)
    ask(api, 4500)
    assert dropped_lines(api) > 0

    pipe.read_until(service.machine, "that the log did not take\n")
    last = api.post("barrier").headers["X-Request-Id"]
    pipe.read_until(service.machine, f"request={last} ")
    lines = re.findall(r"^\S+Z request=.* out=\d+", pipe.text, re.M)
    assert len(lines) + told_of(pipe.text) == int(last.partition("-")[2])
    assert told_of(pipe.text) == dropped_lines(api)


@ALONE_AND_UNDER_MPIRUN
def test_the_service_starts_and_stops_while_its_log_is_full(launch_into_pipe, pipe, count):
    pipe.fill()
    service = launch_into_pipe(count)
    service.client().run("barrier")
    os.kill(service.pids[0], signal.SIGTERM)
    assert service.exit_status() == 0


def test_a_mistake_ends_the_service_while_its_log_is_full(launch_redirected, pipe):
    pipe.fill()
    assert launch_redirected(None, f"2>{pipe.path}", "--mistake", wait=False).exit_status() == 2


def test_printing_the_token_does_not_wait_for_a_reader(machine, pipe, tmp_path):
    pipe.fill()
    log = tmp_path / "log"
    options = ["--listen", "127.0.0.1:0", "--device", "cpu", "--state-dir", tmp_path]
    with pipe.path.open("w") as out, log.open("w") as err:
        command = machine.command(None, options)
        process = subprocess.Popen(command, env=machine.environment(), stdout=out, stderr=err)
    try:
        machine.wait_until(lambda: "listening on" in log.read_text(), "the service")
        process.send_signal(signal.SIGUSR1)
        assert process.wait(machine.patience) == 0
    finally:
        process.kill()
        process.wait()


@ALONE_AND_UNDER_MPIRUN
def test_a_log_whose_reader_has_gone(launch_into_pipe, pipe, count):
    service = launch_into_pipe(count)
    api = service.client(check_replies=False)
    pipe.reader.close()
    ask(api, 1000)
    service.machine.wait_until(lambda: dropped_lines(api) >= 1000, "the count")
    pipe.open()
    last = api.post("barrier").headers["X-Request-Id"]
    pipe.read_until(service.machine, f"request={last} ")
    assert told_of(pipe.text) == dropped_lines(api)


def test_closed_streams_do_not_send_the_log_into_another_file(launch_redirected):
    service = launch_redirected(None, "<&- >&- 2>&-")
    assert {os.readlink(f"/proc/{service.pids[0]}/fd/{n}") for n in range(3)} == {"/dev/null"}
    api = service.client()
    ask(api, 10)
    service.machine.wait_until(lambda: dropped_lines(api) >= 10, "the count")


def test_the_service_answers_while_nobody_reads_mpirun(launch_redirected, pipe):
    service = launch_redirected(2, f"2>{pipe.path}")
    api = service.client(check_replies=False)
    ask(api, 4500)
    api.run("barrier")
    api.request("POST", "/v1/shutdown", expect=202)

    def has_ended():
        pipe.reader.read()
        return not service.is_running()

    service.machine.wait_until(has_ended, "the end")
    assert service.exit_status() == 0


def test_a_log_file_is_appended_to_and_a_failure_to_start_stays_in_sight(launch, tmp_path):
    log = tmp_path / "pencild.log"
    log.write_text("earlier\n")
    service = launch(2, "--log-file", log)
    request = service.client().post("barrier").headers["X-Request-Id"]
    service.stop()
    assert re.fullmatch(
        f"(?s)earlier\n.*listening on.*request={request} .* stopped\n", log.read_text()
    )
    assert service.log() == ""
    for options, cause in [
        (("--log-file", tmp_path / "absent/log"), "absent/log: No such file"),
        (("--log-file", log, "--listen", "nonsense"), "nonsense"),
    ]:
        service = launch(None, *options, wait=False)
        assert service.exit_status() != 0
        assert cause in service.log()


@contextlib.contextmanager
def file_size_limit(service, size):
    """As `ulimit -f` would, but only now: MPI cannot start under a low one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in service.pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, hard))
    yield
    for pid in service.pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))


def test_a_log_that_reaches_the_file_size_limit(launch):
    service = launch(None)
    api = service.client()
    with file_size_limit(service, len(service.log()) + 1000):
        ask(api, 20)
        service.machine.wait_until(lambda: dropped_lines(api) >= 15, "the count")
    last = api.post("barrier").headers["X-Request-Id"]
    service.machine.wait_until(lambda: f"request={last} " in service.log(), "the next line")
    assert told_of(service.log()) == dropped_lines(api)


def test_no_rank_dies_of_the_file_size_limit(launch, tmp_path):
    service = launch(2, "--data-dir", tmp_path)
    api, array = service.client(), np.arange(64.0**3).reshape(64, 64, 64)
    api.upload("u", array)
    with file_size_limit(service, 4096):
        assert "ulimit -f" in api.post("save", field="u", path="u.npy").json["detail"]
        # On the CPU a field is a file in memory, which every rank makes.
        reply = api.request("PUT", "/v1/fields/v", {"grid": "u", "dtype": "c128"})
        assert service.machine.device == "cuda" or "ulimit -f" in reply.json["detail"]
        api.run("barrier")
    api.run("save", field="u", path="u.npy")
    assert np.array_equal(np.load(tmp_path / "u.npy"), array)
