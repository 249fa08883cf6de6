"""The manual's own commands, for tests that run them as they are written."""

import re

from harness import REPOSITORY


def shell_blocks(page):
    return re.findall(r"(?ms)^```sh\n(.*?)^```", (REPOSITORY / page).read_text())
