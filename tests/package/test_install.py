"""What is packaged or installed works outside the checkout, after being moved."""

import dataclasses
import re
import shlex

import h5py
import numpy as np
import pytest
from commands import check_fortran_example, run

from harness.service import Service


def check_examples(machine, folder):
    programs = dataclasses.replace(machine, build_dir=folder)
    outputs = [
        run(*programs.command(2, [], program=name), env=programs.environment())
        for name in ("with_pencil", "with_cudecomp")
    ]
    assert outputs[0].startswith(f"sum {sum(range(64**3))} on 2 ranks")
    assert re.match(r"transposed on (1 x 2|2 x 1) with [A-Z]", outputs[1])


def test_the_program_serves_a_transpose_and_saves_hdf5(machine, prefix, tmp_path, rng):
    service = Service(
        dataclasses.replace(machine, build_dir=prefix / "bin"), tmp_path, 2, "--data-dir", tmp_path
    )
    try:
        array = rng.random((9, 10, 11))
        with service.client() as api:
            api.upload("u", array)
            assert api.run("transpose", field="u", to="z")["to"] == "z"
            np.testing.assert_array_equal(api.download("u"), array)
            api.run("save", field="u", path="u.h5")
        with h5py.File(tmp_path / "u.h5") as file:
            np.testing.assert_array_equal(file["u"], array.T)
    finally:
        service.stop()


def test_examples_build_with_find_package(machine, prefix, examples, tmp_path):
    run("cmake", "-S", examples, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    check_examples(machine, tmp_path)
    check_fortran_example(machine, tmp_path / "with_cudecomp_fortran")


def test_examples_build_with_pkg_config_as_c_and_cpp(machine, prefix, examples, tmp_path):
    (folder,) = prefix.glob("lib*/**/pkgconfig")
    environment = machine.environment(PKG_CONFIG_PATH=folder)
    for compiler, name, module in (
        (["mpicc", "-std=c99", "-Wpedantic"], "with_pencil", "pencil"),
        (["mpicxx", "-DOMPI_SKIP_MPICXX", "-x", "c++"], "with_cudecomp", "pencil-cudecomp"),
    ):
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", module, env=environment))
        run(*compiler, "-Wall", "-Werror", examples / f"{name}.c", "-o", tmp_path / name, *flags)
    check_examples(machine, tmp_path)


@pytest.mark.parametrize(
    ("library", "headers", "stem"),
    [
        ("libpencil.so", "pencil*.h", "pencil_"),
        ("libcudecomp.so", "pencil-cudecomp/*.h", "cudecomp"),
    ],
)
def test_a_library_exports_what_its_header_declares(prefix, library, headers, stem):
    (path,) = prefix.glob(f"lib*/**/{library}")
    exported = set(run("nm", "--dynamic", "--defined-only", "--just-symbols", path).split())
    text = "".join(header.read_text() for header in (prefix / "include").glob(headers))
    assert exported == set(re.findall(rf"\b({stem}\w+)\(", text))


def test_nothing_shadows_a_real_cudecomp(prefix):
    never_searched = (".c", ".f90", ".pc")
    named = [path for path in prefix.rglob("*cudecomp*") if path.suffix not in never_searched]
    assert named
    assert all("pencil-cudecomp" in path.relative_to(prefix).parts for path in named)


def test_the_man_page_has_every_option(prefix):
    page = (prefix / "share/man/man1/pencild.1").read_text().replace(r"\-", "-")
    options = re.findall(r"^  (--[a-z-]+)", run(prefix / "bin/pencild", "--help"), re.MULTILINE)
    assert len(options) > 10
    assert [option for option in options if rf"\fB{option}\fR" not in page] == []
