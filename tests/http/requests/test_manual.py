"""The commands of docs/http-api.md, as they are written."""

import os
import shutil
import subprocess

import numpy as np

from harness.manual import shell_blocks


def test_the_page_as_written(api, rng, tmp_path):
    array = rng.random((8, 6, 4))
    np.save(tmp_path / "u.npy", array)
    shutil.copy(api.service.connection_file, tmp_path / "connection.json")
    script = "".join(block for block in shell_blocks("docs/http-api.md") if "npx" not in block)
    how = {"cwd": tmp_path, "env": {**os.environ, "no_proxy": "*"}, "text": True}
    printed = subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], **how)
    (pencil, *_) = api.get("/v1/fields/u")["pencils"]
    held = np.fromfile(tmp_path / "rank0.raw").reshape(pencil["count"], order="F")
    assert np.array_equal(held, array[: held.shape[0], : held.shape[1], :])
    assert sum("128x128x128" in line for line in printed.splitlines()) == 2
    assert api.get("/v1/fields/p")["halo"] == [2, 2, 2]
