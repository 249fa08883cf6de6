"""A service that this program starts, and that ends with it."""

import atexit
import contextlib
import os
import shlex
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .address import Address, FilePath, Secret, find_address
from .errors import Problem, StartFailed, Unreachable, warn
from .progress import Progress
from .service import RETRY_SECONDS, Service

# Open MPI's settings, as variables, since another MPI's launcher would refuse them as flags.
MPI_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}

# Reads a pipe that only this program holds. So it wakes even if the program is killed, as a
# notebook's kernel is on a restart, and then ends the ranks, which would otherwise keep their GPUs.
WATCHER = 'read -r dismissed || { kill "$1"; rm -rf "$2"; }'

TERMINATE_SECONDS = 10.0
LOG_TAIL_CHARACTERS = 2000


def start(
    ranks: int = 1,
    *,
    program: FilePath | None = None,
    launcher: str | Sequence[str] | None = None,
    timeout: float = 120,
    progress: Progress = None,
    **options: Any,
) -> "LocalService":
    """Runs `LAUNCHER -n RANKS PROGRAM OPTIONS`, and waits up to `timeout` seconds for the service.

    The launcher is mpirun, and the program $PENCIL_PROGRAM or else pencild on the PATH. The options
    are the program's: `data_dir="."` is `--data-dir .`. It listens on a free loopback port.
    """
    if ranks < 1:
        raise ValueError(f"ranks is {ranks}; give 1 or more")
    words = shlex.split(launcher) if isinstance(launcher, str) else list(launcher or ["mpirun"])
    program = program or os.environ.get("PENCIL_PROGRAM") or "pencild"
    command = [_find(words[0], "launcher"), *words[1:], "-n", str(ranks), _find(program, "program")]
    process = _Process(command, options, is_one_node=launcher is None)
    try:
        address = process.await_address(timeout)
        return LocalService(process, address, options.get("tls_cert"), progress)
    except BaseException:
        process.end()
        raise


class LocalService(Service):
    """A service from start(). Closing it stops it, and so does the end of this program."""

    def __init__(
        self, process: "_Process", address: Address, cert: FilePath | None, progress: Progress
    ) -> None:
        self._process, self.connection_file = process, process.connection_file
        trusted = ssl.create_default_context(cafile=cert) if cert else None
        if trusted:
            trusted.check_hostname = False  # the certificate need not name the loopback address
        super().__init__(address, trusted or True, progress, RETRY_SECONDS)
        self._channel.how_it_ended = process.how_it_ended
        atexit.register(self.close)

    def log(self) -> str:
        """What the ranks and their launcher have printed."""
        return self._process.log()

    def close(self) -> None:
        """Waits for the running job and the ranks to end. Ctrl-C ends them at once."""
        atexit.unregister(self.close)
        try:
            if self._process.is_ours():
                self._stop()
        finally:
            super().close()

    def _stop(self) -> None:
        try:
            with contextlib.suppress(Problem, Unreachable):
                self.shutdown()
                self._process.launcher.wait()
            with contextlib.suppress(subprocess.TimeoutExpired):  # it may be stopping by itself
                self._process.launcher.wait(TERMINATE_SECONDS)
        finally:
            self._process.end()
        if self._process.launcher.returncode:
            warn(str(self._process.how_it_ended()))


class _Process:
    """The launcher, its watcher, and a private folder for the log and the connection file."""

    def __init__(self, command: list[str], options: dict[str, Any], is_one_node: bool) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        if os.path.exists(chosen := options.get("connection_file", "")):
            raise FileExistsError(f"{chosen} exists; stop its service, or remove it if it is stale")
        self._folder = Path(tempfile.mkdtemp(prefix="pencild-"))
        self.connection_file = Path(chosen or self._folder / "connection.json").absolute()
        options = {"listen": "127.0.0.1:0", **options, "connection_file": self.connection_file}
        self._owner = os.getpid()
        self._last_log: str | None = None
        # Sessions of their own keep Ctrl-C from them: it should cancel a job and keep the fields.
        with (self._folder / "log").open("wb") as log:
            self.launcher = subprocess.Popen(
                [*command, *_flags(options)],
                env=_environment(is_one_node),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", WATCHER, "sh", str(self.launcher.pid), self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def is_ours(self) -> bool:
        """Not so once it has been ended, or in a forked child."""
        return self._last_log is None and self._owner == os.getpid()

    def log(self) -> str:
        if self._last_log is not None:
            return self._last_log
        return (self._folder / "log").read_text(errors="replace")

    def how_it_ended(self) -> str | None:
        if self._owner != os.getpid() or (status := self.launcher.poll()) is None:
            return None
        return f"pencild ended with status {status}:\n{self.log()[-LOG_TAIL_CHARACTERS:]}"

    def await_address(self, seconds: float) -> Address:
        deadline = time.monotonic() + seconds
        while not self.connection_file.exists():
            if ending := self.how_it_ended():
                raise StartFailed(ending)
            if time.monotonic() > deadline:
                raise StartFailed(
                    f"pencild was not ready after {seconds:g} s; if it is only slow, raise timeout:"
                    f"\n{self.log()[-LOG_TAIL_CHARACTERS:]}"
                )
            time.sleep(0.01)
        return find_address(self.connection_file, Secret(None))

    def end(self) -> None:
        self.launcher.terminate()
        try:
            self.launcher.wait(TERMINATE_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self.launcher.pid, signal.SIGKILL)
            self.launcher.wait()
        self._watcher.communicate(b"\n")
        self._last_log = self.log()
        shutil.rmtree(self._folder)


def _find(program: FilePath, key: str) -> str:
    found = shutil.which(os.path.expanduser(program))
    if not found:
        raise StartFailed(f"there is no program {program}; put it on the PATH, or give {key}=")
    return os.path.abspath(found)


def _flags(options: dict[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif value is not False:
            flags += [
                f"{flag}={v}" for v in (value if isinstance(value, list | tuple) else [value])
            ]
    return flags


def _environment(is_one_node: bool) -> dict[str, str]:
    defaults = dict(MPI_DEFAULTS)
    if not shutil.which("ssh"):
        defaults["OMPI_MCA_plm_rsh_agent"] = "false"
    if is_one_node and os.environ.get("SLURM_JOB_NUM_NODES", "1") == "1":
        defaults["OMPI_MCA_btl"] = "self,vader"  # the ranks then need no listening sockets
    return {**defaults, **os.environ}
