"""An installation from each kind of package, moved away from where it was made."""

import shutil

import pytest
from commands import run

from harness import REPOSITORY


def unpack(generator, machine, folder):
    run("cpack", "-G", generator, "-B", folder / "made", cwd=machine.build_dir)
    if generator == "DEB":
        (package,) = (folder / "made").glob("*.deb")
        assert "libmicrohttpd12" in run("dpkg-deb", "--field", package, "Depends")
        recommended = run("dpkg-deb", "--field", package, "Recommends")
        assert all(name in recommended for name in ("libfftw3-double3", "python3-numpy"))
        run("dpkg-deb", "--extract", package, folder)
        return folder / "usr"
    (package,) = (folder / "made").glob("*.tar.gz")
    shutil.unpack_archive(package, folder)
    return folder / package.name.removesuffix(".tar.gz")


def install_fresh_clone(folder):
    source, build = folder / "source", folder / "build"
    run("git", "clone", REPOSITORY.as_uri(), source)
    run("cmake", "-S", source, "-B", build, "-DCMAKE_CUDA_ARCHITECTURES=90")
    run("cmake", "--build", build, "--parallel", 2)
    run("cmake", "--install", build, "--prefix", folder / "installed")
    shutil.rmtree(source)
    shutil.rmtree(build)
    return folder / "installed"


@pytest.fixture(
    scope="session", params=["TGZ", "DEB", pytest.param("clone", marks=pytest.mark.extra)]
)
def prefix(request, machine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    if request.param == "clone":
        return install_fresh_clone(folder).rename(folder / "moved")
    return unpack(request.param, machine, folder).rename(folder / "moved")


@pytest.fixture
def examples(prefix):
    return prefix / "share/doc/pencild/docs/examples"
