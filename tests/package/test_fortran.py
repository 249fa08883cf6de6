"""The ways in which a Fortran program finds the installed module and its libraries."""

import re
import shlex
import shutil
import subprocess

import pytest
from commands import check_fortran_example, run, run_example

LIBRARIES = ["-lcudecomp", "-lcudecomp_fort"]
STRICT = ["-std=f2018", "-pedantic", "-Wall", "-Wextra", "-Werror"]


@pytest.fixture
def example(examples):
    return examples / "with_cudecomp.f90"


@pytest.fixture
def compiled_module(machine):
    if not (machine.build_dir / "libcudecomp_fort-pencil.so").exists():
        pytest.skip("this build has no Fortran")


def check_projection(machine, program):
    output = run_example(machine, program)
    before, after = re.fullmatch(r"largest divergence (\S+), then (\S+)\n", output).groups()
    assert float(before) > 100
    assert float(after) < 1e-10


def check_hard_coded_prefix(machine, example, folder):
    """Builds as CaNS does. Its link line has no run path, and linkers may drop unused libraries."""
    build = "dependencies/cuDecomp/build"
    for order in (LIBRARIES, LIBRARIES[::-1]):
        flags = [f"-I{build}/include", "-Wl,--as-needed", f"-L{build}/lib", *order]
        run("mpifort", example, "-o", "solver", *flags, cwd=folder)
        check_fortran_example(machine, folder / "solver", LD_LIBRARY_PATH=folder / build / "lib")
    # A run path serves only the program's own libraries; ours must find each other.
    run("mpifort", example, "-o", "solver", *flags, f"-Wl,-rpath,$ORIGIN/{build}/lib", cwd=folder)
    check_fortran_example(machine, folder / "solver")
    needed = re.findall(r"\[(libcudecomp.*)\]", run("readelf", "--dynamic", folder / "solver"))
    assert needed == ["libcudecomp_fort-pencil.so.0"]


@pytest.mark.parametrize(
    "generator", ["Unix Makefiles", pytest.param("Ninja", marks=pytest.mark.extra)]
)
def test_find_package_works_in_a_project_of_fortran_alone(
    machine, prefix, example, tmp_path, generator
):
    if generator == "Ninja" and not shutil.which("ninja"):
        pytest.skip("ninja is missing")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(solver Fortran)
        find_package(pencil REQUIRED)
        find_package(pencil REQUIRED)
        add_executable(solver {example})
        target_link_libraries(solver pencil::cudecomp_fort)
        add_executable(projection {example.with_name("projection.f90")})
        target_link_libraries(projection pencil::pencil_fort)""")
    build = tmp_path / "build"
    run("cmake", "-G", generator, "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    check_fortran_example(machine, build / "solver")
    check_projection(machine, build / "projection")


def test_the_examples_build_with_pkg_config(machine, prefix, compiled_module, example, tmp_path):
    (folder,) = prefix.glob("lib*/**/pkgconfig")
    environment = machine.environment(PKG_CONFIG_PATH=folder)
    flags = run("pkg-config", "--cflags", "--libs", "pencil-cudecomp-fort", env=environment)
    run("mpifort", *STRICT, example, "-o", tmp_path / "solver", *shlex.split(flags))
    check_fortran_example(machine, tmp_path / "solver")
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "pencil-fort", env=environment))
    run("mpifort", *STRICT, example.with_name("projection.f90"), "-o", tmp_path / "other", *flags)
    check_projection(machine, tmp_path / "other")


def test_one_link_serves_a_hard_coded_prefix(machine, prefix, compiled_module, example, tmp_path):
    (tmp_path / "dependencies/cuDecomp").mkdir(parents=True)
    (tmp_path / "dependencies/cuDecomp/build").symlink_to(prefix / "share/pencil-cudecomp")
    check_hard_coded_prefix(machine, example, tmp_path)


def test_make_prefix_uses_the_given_compiler_and_flags(machine, prefix, example, tmp_path):
    folder = tmp_path / "my solver"
    folder.mkdir()
    make_prefix = prefix / "share/pencil-cudecomp/make-prefix"
    run(make_prefix, "dependencies/cuDecomp/build/", "mpifort", "-g", cwd=folder)
    library = folder / "dependencies/cuDecomp/build/lib/libcudecomp_fort.so"
    assert ".debug_info" in run("readelf", "--sections", library)
    check_hard_coded_prefix(machine, example, folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kept", "mpifort"], "kept exists"),
        (["new", "no-such-compiler"], "no compiler named no-such-compiler"),
        (["new", "mpifort", "--no-such-flag"], "no-such-flag"),
        (["new"], "Usage"),
    ],
)
def test_make_prefix_changes_nothing_when_it_fails(prefix, tmp_path, arguments, message):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/file").touch()
    command = [prefix / "share/pencil-cudecomp/make-prefix", *arguments]
    done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, timeout=60)
    assert done.returncode != 0
    assert message in done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "kept"]
