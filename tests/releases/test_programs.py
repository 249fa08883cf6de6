"""A release's own programs and tests, against today's libraries and service."""

import dataclasses
import re
import shutil
import subprocess
import sys

import pytest

from harness import specification

# What these expected of 0.1.0 was a refusal of what now works, a reply or snippet without a key
# that it has gained, or a guess at an array's lanes that could be wrong.
OUTDATED = [
    "bad_tuning_options_are_refused",
    "bad_arguments_are_refused",
    "test_other_formats_are_not_taken_for_raw",
    "test_an_existing_out_keeps_its_grid_and_layout",
    "test_cans",
    "test_an_upload_creates_the_field_and_its_grid_in_every_type",
]


def run_with_todays_library(machine, release, library, sources, *arguments):
    """Compiled with the release's headers, as a program that was built then."""
    include, build = release / "api/include", machine.build_dir
    flags = ["-D_GNU_SOURCE", f"-I{include}", f"-I{include}/cudecomp", f"-L{build}"]
    name = {"pencil": "pencil", "cudecomp": "cudecomp-pencil"}[library]
    libraries = [f"-l:lib{name}.so.0", "-ljansson", "-lz", "-lm", f"-Wl,-rpath,{build}"]
    subprocess.run(["mpicc", *flags, *sources, "-o", release / "program", *libraries], check=True)
    command = dataclasses.replace(machine, build_dir=release).command(
        4, arguments, program="program"
    )
    environment = machine.environment(CUDA_VISIBLE_DEVICES="")
    return subprocess.check_output(command, cwd=release, env=environment, text=True, timeout=600)


@pytest.mark.parametrize(
    ("library", "expected"),
    [("pencil", f"sum {sum(range(64**3))} on 4 ranks"), ("cudecomp", "transposed on ")],
)
def test_its_examples_run(machine, release, library, expected):
    source = release / f"docs/examples/with_{library}.c"
    assert run_with_todays_library(machine, release, library, [source]).startswith(expected)


@pytest.mark.parametrize("library", ["pencil", "cudecomp"])
def test_its_tests_of_a_library_pass(machine, release, library):
    folder = release / "tests/library"
    main = folder / f"test_{library}.c"
    sources = [main, folder / "support.c", *folder.glob(f"{library}_*.c")]
    names = re.findall(r"(?m)^ +TEST\((\w+)\),", main.read_text())
    names = [name for name in names if name not in OUTDATED]
    output = run_with_todays_library(machine, release, library, sources, *names)
    assert len(names) > 8
    assert re.findall(r"(?m)^ok (\w+)", output) == names


@pytest.mark.extra
def test_its_tests_of_the_service_pass(machine, release, tmp_path):
    """They hold replies to a specification, which must know the keys that were added since."""
    tree = shutil.copytree(release, tmp_path / "tree")
    shutil.copy(specification.PATH, tree / "api")
    chosen = ["-m", "not heavy", "-k", f"not ({' or '.join(OUTDATED)})"]
    fewer = ["--ranks=4", "--backends=direct,mpi_p2p,mpi"]
    command = [sys.executable, "-m", "pytest", "-q", f"--build-dir={machine.build_dir}"]
    subprocess.run([*command, *chosen, *fewer, "tests/http"], cwd=tree, check=True)
