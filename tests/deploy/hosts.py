"""Two hosts: network namespaces with host names of their own, joined only to each other."""

import contextlib
import dataclasses
import os
import secrets
import shlex
import signal
from pathlib import Path

from programs import required, run, skip_unless_permitted

from harness.service import Machine

ADDRESSES = {"first": "192.0.2.1", "second": "192.0.2.2"}

# Stands in for ssh: mpirun calls it with an address and a shell command.
AGENT = """#!/bin/sh
shift
exec {ip} netns exec {namespace} unshare --uts sh -c "hostname {name} && $*"
"""

# mpirun and its daemons end once their connections time out. That takes minutes by default, and
# seconds with these.
KEEPALIVE = {"time": 9, "intvl": 1, "probes": 3}
FEW_RETRIES = "echo 5 >/proc/sys/net/ipv4/tcp_retries2"
RENO = "echo reno >/proc/sys/net/ipv4/tcp_congestion_control"


@dataclasses.dataclass
class Launcher(Machine):
    """Starts half of the ranks on each host, from the first."""

    agents: dict

    def command(self, ranks, arguments):
        hosts = ",".join(f"{address}:{ranks // 2}" for address in ADDRESSES.values())
        mpirun = ["mpirun", "--bind-to", "none", "--host", hosts, "-np", ranks]
        mpirun += ["--mca", "plm_rsh_agent", self.agents["second"]]
        mpirun += ["--mca", "btl", "self,vader,tcp"]
        for name, value in KEEPALIVE.items():
            mpirun += ["--mca", f"oob_tcp_keepalive_{name}", value]
        words = ["exec", *mpirun, *super().command(None, arguments)]
        return [self.agents["first"], ADDRESSES["first"], shlex.join(map(str, words))]


class Hosts(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.ip = folder, required("ip")
        unique = secrets.token_hex(4)  # process ids repeat in PID namespaces
        self.namespaces = {name: f"pencil-{unique}-{name}" for name in ADDRESSES}

    def create(self):
        skip_unless_permitted("network namespaces", "unshare", "--net", "--uts", "true")
        for name, namespace in self.namespaces.items():
            run(self.ip, "netns", "add", namespace)
            self.callback(self.remove, name)
        peer = ("peer", "name", "link0", "netns", self.namespaces["second"])
        self.configure("first", "link", "add", "link0", "type", "veth", *peer)
        for name, address in ADDRESSES.items():
            self.configure(name, "address", "add", f"{address}/24", "dev", "link0")
            for device in ("lo", "link0"):
                self.configure(name, "link", "set", device, "up")
            run(self.ip, "netns", "exec", self.namespaces[name], "sh", "-c", FEW_RETRIES)

    def configure(self, name, *words):
        run(self.ip, "-n", self.namespaces[name], *words)

    def launcher(self, machine):
        agents = {name: Path(self.folder, f"on-{name}") for name in ADDRESSES}
        for name, path in agents.items():
            path.write_text(AGENT.format(ip=self.ip, namespace=self.namespaces[name], name=name))
            path.chmod(0o755)
        return Launcher(**vars(machine), agents=agents)

    def limit_link(self, bytes_per_second):
        """In each direction. New connections use Reno, which fills it more evenly than BBR."""
        bucket = ("tbf", "rate", f"{bytes_per_second:.0f}bps", "burst", "256kb", "latency", "100ms")
        for namespace in self.namespaces.values():
            run(
                required("tc"), "-n", namespace, "qdisc", "replace", "dev", "link0", "root", *bucket
            )
            run(self.ip, "netns", "exec", namespace, "sh", "-c", RENO)

    def cut_link(self):
        """Packets vanish, and neither side is told, as when a switch between them fails."""
        for name, other in zip(ADDRESSES, reversed(ADDRESSES.values())):
            nobody = ("lladdr", "02:00:00:00:00:01", "nud", "permanent")
            self.configure(name, "neighbour", "replace", other, "dev", "link0", *nobody)

    def processes(self, name):
        return [int(pid) for pid in run(self.ip, "netns", "pids", self.namespaces[name]).split()]

    def remove(self, name):
        for pid in self.processes(name):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        run(self.ip, "netns", "delete", self.namespaces[name])
