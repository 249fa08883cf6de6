"""A one-node Slurm on loopback, whose key, configuration and state are all in one folder."""

import contextlib
import os
import re
import socket
import subprocess

import pytest
from programs import TOOLS, attempt, run, skip_unless_permitted

UNPACKED = TOOLS / "slurm/usr"
DEVICES = ("/dev/null", "/dev/zero", "/dev/full")  # which Slurm counts and hands out as GPUs
GPUS = len(DEVICES)
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL")

# Slurm binds its sockets to the address of the host's name, so it gets a name on loopback.
ON_NODE = 'hostname node && mount --bind "$0" /etc/hosts && exec "$@"'

CONFIGURATION = """
ClusterName=pencil
SlurmctldHost=node
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
PlugStackConfig={folder}/plugstack.conf
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node CPUs=8 Gres=gpu:{gpus}
PartitionName=all Nodes=node Default=YES
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


class Slurm(contextlib.ExitStack):
    def __init__(self, machine, folder):
        super().__init__()
        if not UNPACKED.exists():
            pytest.skip("Slurm is missing; `deploy/setup cluster` unpacks it")
        if not os.environ.get("PENCIL_CONFINED"):
            pytest.skip(
                "Slurm needs a PID namespace: run pytest as root, under tests/deploy/confined"
            )
        (folder / "hosts").write_text("127.0.0.1 node localhost\n")
        self.on_node = ("unshare", "--uts", "--mount", "sh", "-c", ON_NODE, folder / "hosts")
        skip_unless_permitted("a host name of Slurm's own", *self.on_node, "true")
        self.machine, self.folder = machine, folder
        (self.plugins,) = UNPACKED.glob("lib/*/slurm-wlm")
        self.environment = {
            **{k: v for k, v in machine.environment().items() if not k.startswith("SLURM")},
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{UNPACKED}/bin:{UNPACKED}/sbin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{self.plugins}:{self.plugins.parent}",
        }

    def configure(self):
        values = {"ports": free_ports(2), "plugins": self.plugins, "gpus": GPUS}
        (self.folder / "slurm.conf").write_text(CONFIGURATION.format(folder=self.folder, **values))
        (self.folder / "gres.conf").write_text(f"Name=gpu File={self.folder}/gpu[0-{GPUS - 1}]\n")
        for index, device in enumerate(DEVICES):
            (self.folder / f"gpu{index}").symlink_to(device)
        self.run("mungekey", "--create", f"--keyfile={self.folder}/munge.key")

    def start(self):
        self.configure()
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munge_socket = self.folder / "munge.socket"
        self.start_daemon("munged", "--foreground", "--force", f"--socket={munge_socket}", *files)
        self.machine.wait_until(munge_socket.exists, "munged")
        self.start_daemon("slurmctld", "-D")
        self.start_daemon("slurmd", "-D", "-d", UNPACKED / "sbin/slurmstepd")
        self.machine.wait_until(self.is_idle, "the node")

    def is_idle(self):
        return attempt(*self.on_node, "sinfo", "-ho%t", env=self.environment).stdout == "idle\n"

    def start_daemon(self, name, *options):
        with (self.folder / f"{name}.log").open("w") as log:
            how = {"env": self.environment, "cwd": self.folder, "stdout": log, "stderr": log}
            daemon = subprocess.Popen([*self.on_node, name, *options], **how)
        self.callback(daemon.wait, self.machine.patience)
        self.callback(daemon.terminate)

    def run(self, *command, cwd=None, **variables):
        return run(*self.on_node, *command, cwd=cwd, env={**self.environment, **variables})


class Job:
    def __init__(self, slurm, folder, *arguments, **variables):
        self.slurm, self.folder = slurm, folder
        reply = slurm.run("sbatch", "--parsable", *arguments, cwd=folder, **variables)
        self.id = reply.split()[-1]

    def output(self):
        path = self.folder / f"slurm-{self.id}.out"
        return path.read_text() if path.exists() else ""

    def outcome(self):
        """The job's state and exit status, once it has ended."""
        shown = self.slurm.run("scontrol", "show", "job", self.id)
        state, status = re.search(r"(?s)JobState=(\w+).* ExitCode=(\d+)", shown).groups()
        return (state, int(status)) if state in ENDED else None

    def wait(self):
        return self.slurm.machine.wait_until(self.outcome, "the job's end")

    def cancel(self):
        if not self.outcome():
            self.slurm.run("scancel", self.id)
            self.wait()
