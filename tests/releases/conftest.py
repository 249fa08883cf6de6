"""Each release's own sources, from the repository's history."""

import subprocess

import pytest

from harness import REPOSITORY

RELEASES = {"0.1.0": "1016f8a", "0.2.0": "d7c0187"}


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    commit, folder = RELEASES[request.param], tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        ["git", "archive", commit], cwd=REPOSITORY, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"the tests of release {request.param} need a clone with the whole history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return folder
