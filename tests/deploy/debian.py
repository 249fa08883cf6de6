"""A fresh minimal Debian in a folder, and commands run in it."""

import os
import shutil
from pathlib import Path

from programs import required, run, skip_unless_permitted

from harness import REPOSITORY

HOUR = 3600
# The mounts end with the command, so that removing the folder cannot reach the machine's /dev.
# Without /sys, which every real system has, Open MPI would warn on each start.
ENTER = """
mount --bind "$0" "$0" && mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
mount -t sysfs -o ro sysfs "$0/sys" &&
exec chroot "$0" "$@"
"""


class Debian:
    def __init__(self, root):
        self.root = root

    @classmethod
    def bootstrap(cls, root):
        mmdebstrap = required("mmdebstrap")
        probe = ("unshare", "--mount", "mount", "-t", "proc", "proc", root.parent)
        skip_unless_permitted("a mount namespace for a Debian tree", *probe)
        run("nice", mmdebstrap, "--variant=minbase", "bookworm", root, timeout=HOUR)
        # As in container images: installing a package starts no service.
        cls(root).write_program("/usr/sbin/policy-rc.d", "exit 101")
        return cls(root)

    def copy(self, root):
        run("cp", "-a", self.root, root)
        return Debian(root)

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def write_program(self, inside, script):
        self.path(inside).parent.mkdir(exist_ok=True)
        self.path(inside).write_text(f"#!/bin/sh\n{script}\n")
        self.path(inside).chmod(0o755)

    def shell(self, script):
        proxies = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
        environment = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", **proxies}
        enter = ("nice", "unshare", "--mount", "sh", "-c", ENTER, self.root)
        return run(*enter, "sh", "-ec", script, env=environment, timeout=HOUR)


def copy_sources(folder):
    """What a clone would hold, with the changes that are not yet committed."""
    listing = ("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in run(*listing, cwd=REPOSITORY).split("\0"):
        if Path(REPOSITORY, name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    return folder
