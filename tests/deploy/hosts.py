"""Two or three hosts: network namespaces with names of their own, joined only to each other."""

import contextlib
import dataclasses
import os
import secrets
import shlex
import signal
from pathlib import Path

from programs import required, run, skip_unless_permitted

from harness.service import Machine

ADDRESSES = {"first": "192.0.2.1", "second": "192.0.2.2", "third": "192.0.2.3"}

# Stands in for ssh: mpirun calls it with an address and a shell command.
AGENT = """#!/bin/sh
case $1 in {names} esac
shift
exec {ip} netns exec {prefix}$name unshare --uts sh -c "hostname $name && $*"
"""

# mpirun and its daemons end once their connections time out. That takes minutes by default, and
# seconds with these.
KEEPALIVE = {"time": 9, "intvl": 1, "probes": 3}
FEW_RETRIES = "echo 5 >/proc/sys/net/ipv4/tcp_retries2"
RENO = "echo reno >/proc/sys/net/ipv4/tcp_congestion_control"


@dataclasses.dataclass(kw_only=True)
class Launcher(Machine):
    """Starts as many ranks on each host, from the first."""

    agent: Path
    addresses: list

    def command(self, ranks, arguments):
        hosts = ",".join(f"{address}:{ranks // len(self.addresses)}" for address in self.addresses)
        mpirun = ["mpirun", "--bind-to", "none", "--host", hosts, "-np", ranks]
        mpirun += ["--mca", "plm_rsh_agent", self.agent, "--mca", "plm_rsh_no_tree_spawn", "1"]
        mpirun += ["--mca", "btl", "self,vader,tcp"]
        for name, value in KEEPALIVE.items():
            mpirun += ["--mca", f"oob_tcp_keepalive_{name}", value]
        words = ["exec", *mpirun, *super().command(None, arguments)]
        return [self.agent, self.addresses[0], shlex.join(map(str, words))]


class Hosts(contextlib.ExitStack):
    def __init__(self, folder, count=2):
        super().__init__()
        self.folder, self.ip = folder, required("ip")
        self.addresses = dict(list(ADDRESSES.items())[:count])
        self.prefix = f"pencil-{secrets.token_hex(4)}-"  # process ids repeat in PID namespaces

    def create(self):
        """Each host's link0 leads to a port of the switch, which has the host's name."""
        skip_unless_permitted("network namespaces", "unshare", "--net", "--uts", "true")
        for name in ("switch", *self.addresses):
            run(self.ip, "netns", "add", self.prefix + name)
            self.callback(self.remove, name)
        bridge = ("link", "add", "ports", "up", "type", "bridge")
        skip_unless_permitted("a network bridge", self.ip, "-n", self.prefix + "switch", *bridge)
        for name, address in self.addresses.items():
            port = ("peer", "name", name, "netns", self.prefix + "switch")
            self.configure(name, "link", "add", "link0", "type", "veth", *port)
            self.configure("switch", "link", "set", "dev", name, "master", "ports", "up")
            self.configure(name, "address", "add", f"{address}/24", "dev", "link0")
            for device in ("lo", "link0"):
                self.configure(name, "link", "set", device, "up")
            self.shell(name, FEW_RETRIES)

    def configure(self, name, *words):
        run(self.ip, "-n", self.prefix + name, *words)

    def shell(self, name, script):
        run(self.ip, "netns", "exec", self.prefix + name, "sh", "-c", script)

    def launcher(self, machine):
        names = " ".join(f"{address}) name={name};;" for name, address in self.addresses.items())
        agent = Path(self.folder, "on-host")
        agent.write_text(AGENT.format(ip=self.ip, prefix=self.prefix, names=names))
        agent.chmod(0o755)
        return Launcher(**vars(machine), agent=agent, addresses=list(self.addresses.values()))

    def limit(self, name, device, bytes_per_second):
        """What leaves through that device of a host, or of the switch."""
        bucket = ("tbf", "rate", f"{bytes_per_second:.0f}bps", "burst", "256kb", "latency", "100ms")
        tc = (required("tc"), "-n", self.prefix + name)
        run(*tc, "qdisc", "replace", "dev", device, "root", *bucket)

    def limit_link(self, bytes_per_second):
        """Each host's. New connections use Reno, which fills it more evenly than BBR."""
        for name in self.addresses:
            self.limit(name, "link0", bytes_per_second)
            self.shell(name, RENO)

    def cut_link(self):
        """Packets vanish, and no host is told, as when the switch fails."""
        for name in self.addresses:
            self.configure("switch", "link", "set", "dev", name, "nomaster")

    def processes(self, name):
        return [int(pid) for pid in run(self.ip, "netns", "pids", self.prefix + name).split()]

    def remove(self, name):
        for pid in self.processes(name):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        run(self.ip, "netns", "delete", self.prefix + name)
