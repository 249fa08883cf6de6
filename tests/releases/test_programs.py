"""The programs of a release's manual, against today's libraries, service and Python client."""

import dataclasses
import shutil
import subprocess
import sys

import pytest

from harness import REPOSITORY

# The release's own tests that run its manual as it is written, and check what that leaves.
TESTS_OF_THE_MANUAL = [
    "tests/http/science/test_recipes.py",
    "tests/http/requests/test_manual.py",
    "tests/python/test_examples.py",
]


@pytest.mark.parametrize(
    ("example", "library", "expected"),
    [
        ("with_pencil.c", "pencil", f"sum {sum(range(64**3))} on 4 ranks"),
        ("with_cudecomp.c", "cudecomp-pencil", "transposed on "),
    ],
)
def test_its_examples_recompile_and_run(machine, release, example, library, expected):
    include, build = REPOSITORY / "api/include", machine.build_dir
    flags = [f"-I{include}", f"-I{include}/cudecomp", f"-L{build}", f"-Wl,-rpath,{build}"]
    source = release / "docs/examples" / example
    subprocess.run(["mpicc", source, *flags, f"-l{library}", "-o", release / "program"], check=True)
    command = dataclasses.replace(machine, build_dir=release).command(4, [], program="program")
    how = {"env": machine.environment(CUDA_VISIBLE_DEVICES=""), "timeout": machine.patience}
    assert subprocess.check_output(command, text=True, **how).startswith(expected)


@pytest.mark.extra
def test_its_recipes_run(machine, release, tmp_path):
    """With today's api/: the Python client, and the specification to which replies are held."""
    tree = shutil.copytree(release, tmp_path / "tree")
    shutil.rmtree(tree / "api")
    shutil.copytree(REPOSITORY / "api", tree / "api")
    tests = [path for path in TESTS_OF_THE_MANUAL if (tree / path).exists()]
    assert tests
    options = ["-q", f"--build-dir={machine.build_dir}", "--ranks=4"]
    subprocess.run([sys.executable, "-m", "pytest", *options, *tests], cwd=tree, check=True)
