"""Starts and stops real services under mpirun. Every wait is bounded, so a hang fails the test."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness.client import Client
from harness.processes import is_alive

DEFAULT_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # All ranks are on this machine, which may have fewer cores, and no ssh. Flags would
    # stop another MPI's launcher, which ignores these.
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_plm_rsh_agent": "false",
    "OMPI_MCA_ess_singleton_isolated": "1",
    # Ranks may share one GPU.
    "NCCL_SOCKET_IFNAME": "lo",
    "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME": "lo",
    "NVSHMEM_REMOTE_TRANSPORT": "none",
    "NVSHMEM_DISABLE_NCCL": "1",
    "NVSHMEM_DISABLE_LOCAL_ONLY_PROXY": "1",  # a thread on each rank that never sleeps
    "TSAN_OPTIONS": "halt_on_error=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}

# With a PENCIL_NODE_ID for every two ranks, these make pencild take the ways that it takes where
# each rank has a GPU of its own. Unmeasured, `auto` takes NCCL between nodes, however slow it is.
SEVERAL_GPUS = {"PENCIL_PEERS": "remote", "PENCIL_FENCES": "events", "PENCIL_MEASURE_LINKS": "off"}


@dataclass
class Machine:
    """How pencild is run here."""

    build_dir: Path
    device: str
    wrapper: list
    patience: float
    several_gpus: bool = False

    def mpirun(self):
        """The launcher of the MPI that the build found; on another machine, that on the PATH."""
        cache = self.build_dir / "CMakeCache.txt"
        found = cache.exists() and re.search(
            r"^MPIEXEC_EXECUTABLE:\w+=(.*)", cache.read_text(), re.M
        )
        return found[1] if found and os.path.exists(found[1]) else "mpirun"

    def environment(self, **extra):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PENCILD_")}
        return {**DEFAULT_ENVIRONMENT, **inherited, **{k: str(v) for k, v in extra.items()}}

    @property
    def has_stand_ins(self):
        return self.several_gpus and self.device == "cpu"

    @property
    def has_gpus(self):
        """Whether the service believes so."""
        return self.several_gpus or self.device == "cuda"

    def path_with_stand_ins(self, *names):
        folders = [str(self.build_dir / "stand-ins" / name) for name in names]
        return ":".join(filter(None, [*folders, os.environ.get("LD_LIBRARY_PATH")]))

    def variables_of(self, rank, ranks, one_node):
        # NCCL takes ranks on one GPU only if they seem to be on different hosts.
        own = {"NCCL_HOSTID": f"rank{rank}"} if self.device == "cuda" else {}
        if self.several_gpus:
            own |= {**SEVERAL_GPUS, "PENCIL_NODE_ID": 0 if one_node else rank // 2}
        if self.has_stand_ins:
            own |= {"STAND_IN_GPUS": ranks, "STAND_IN_GPU_BYTES": 2 << 30}
            own |= {"LD_LIBRARY_PATH": self.path_with_stand_ins("nccl")}
        return own

    def command(
        self, ranks, arguments, rank_environment=None, program=None, prefix=(), one_node=False
    ):
        """The command line for that many ranks, or with `ranks` None for one without mpirun."""
        program = program or ("pencild_stand_in" if self.has_stand_ins and ranks else "pencild")
        rank_command = [*self.wrapper, str(self.build_dir / program), *map(str, arguments)]
        if ranks is None:
            return rank_command
        command = [*prefix, self.mpirun()]
        for rank in range(ranks):
            own = self.variables_of(rank, ranks, one_node)
            own.update(rank_environment(rank) if rank_environment else {})
            command += ["-n", "1", "env", *(f"{k}={v}" for k, v in own.items())]
            command += [*rank_command, ":"]
        return command[:-1]

    def wait_until(self, condition, what):
        deadline = time.monotonic() + self.patience
        while not (outcome := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(0.01)
        return outcome


class Service:
    """One run of pencild, on a free port, with its files in `folder`."""

    def __init__(self, machine, folder, ranks, *options, environment=None, wait=True, **how):
        self.machine, self.folder, self.ranks = machine, folder, ranks or 1
        self.connection_file = folder / "connection.json"
        self.log_file, self.log_seen = folder / "log", 0
        self.tls_cert, self.data_dir = (
            options[options.index(name) + 1] if name in options else None
            for name in ("--tls-cert", "--data-dir")
        )
        self.unix_socket = next((o[5:] for o in map(str, options) if o.startswith("unix:")), None)
        self.pids = []
        environment = environment or {}
        defaults = {
            "--listen": "127.0.0.1:0",
            "--device": "cuda" if machine.has_stand_ins and ranks else machine.device,
            "--connection-file": self.connection_file,
            "--state-dir": folder / "state",
        }
        for option, value in defaults.items():
            variable = "PENCILD_" + option[2:].upper().replace("-", "_")
            if option not in options and variable not in environment:
                options = (option, value, *options)
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(
                machine.command(ranks, options, **how),
                env=machine.environment(**environment),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if wait:
            self.await_ready()

    def await_ready(self):
        try:
            self.machine.wait_until(
                lambda: self.connection_file.exists() or not self.is_running(), "the service"
            )
            assert self.is_running(), f"the service ended with status {self.process.returncode}"
            self.connection = json.loads(self.connection_file.read_text())
            self.url, self.token = self.connection["url"], self.connection["token"]
            with self.client() as client:
                self.cluster = client.get("/v1/cluster")
            self.pids = [worker["pid"] for worker in self.cluster["workers"]]
        except BaseException:
            self.kill()
            print(self.log())
            raise

    def client(self, **how):
        return Client(self, **how)

    def is_running(self):
        return self.process.poll() is None

    def log(self):
        return self.log_file.read_text(errors="replace")

    def new_log(self):
        """The end of what was logged since the last call."""
        with self.log_file.open("rb") as log:
            log.seek(self.log_seen)
            text = log.read()
        self.log_seen += len(text)
        return text[-6000:].decode(errors="replace")

    def exit_status(self):
        status = self.process.wait(self.machine.patience)
        self.machine.wait_until(lambda: not any(map(is_alive, self.pids)), "the ranks to end")
        self.pids = []
        return status

    def stop(self):
        """Shuts down. Sanitizers report through the exit status."""
        try:
            with self.client() as client:
                client.request("POST", "/v1/shutdown", expect=202)
            assert self.exit_status() == 0, self.log()[-6000:]
        finally:
            self.kill()

    def kill(self):
        if not self.is_running():
            return
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class SharedServices:
    """Services that tests take turns on, each started when it is first asked for."""

    def __init__(self, machine, folders):
        self.machine, self.folders, self.services = machine, folders, {}

    def get(self, ranks, *options, **how):
        key = (ranks, options, tuple(how.items()))
        if key not in self.services or not self.services[key].is_running():
            folder = self.folders.mktemp("shared")
            self.services[key] = Service(self.machine, folder, ranks, *options, **how)
        return self.services[key]

    def tidy(self, client):
        """Empties the service after a test, or ends it if it cannot be trusted any more."""
        service = client.service
        print(service.new_log())
        client.close()
        try:
            assert not client.timed_out, "the service hung"
            assert service.is_running(), f"the service ended with {service.process.returncode}"
            with service.client() as cleaner:
                cleaner.clear()
        except BaseException:
            service.kill()
            raise

    def stop(self):
        with contextlib.ExitStack() as stack:
            for service in self.services.values():
                if service.is_running():
                    stack.callback(service.stop)
