"""What /proc says about the ranks."""

import os
import re
from pathlib import Path


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def status_bytes(pid, key):
    """A size from the status file, such as VmRSS."""
    return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def mapped_files(pid):
    return re.findall(r" (/\S+)", Path(f"/proc/{pid}/maps").read_text())


def bytes_read(pid):
    """Through system calls, with those of the children that have ended."""
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])
