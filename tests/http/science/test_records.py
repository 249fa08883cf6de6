"""Fortran's unformatted records, against gfortran."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.arrays import assert_same_bits, index_pattern

GDIMS = [7, 5, 6]


@pytest.fixture(scope="module")
def fortran(tmp_path_factory):
    """Runs records.f90, compiled with these options."""
    if not shutil.which("gfortran"):
        pytest.skip("gfortran is missing")
    folder = tmp_path_factory.mktemp("records")

    def run(verb, path, gdims, *options):
        program = folder / "".join(("records", *options))
        if not program.exists():
            strict = ["-O1", "-std=f2018", "-Wall", "-Wextra", "-Werror"]
            source = Path(__file__).with_name("records.f90")
            subprocess.run(["gfortran", *strict, *options, source, "-o", program], check=True)
        subprocess.run([program, verb, path, *map(str, gdims)], check=True)

    return run


@pytest.mark.parametrize("options", [(), ("-fconvert=big-endian", "-fmax-subrecord-length=101")])
def test_records_both_ways(files, data, fortran, options):
    fortran("write", data / "in", GDIMS, *options)
    form = {"format": "fortran", "byte_order": "big" if options else "little"}
    load = {"path": "in", "format": "fortran", "record": 1, "file_gdims": GDIMS}
    files.run("load", field="u", **load)
    assert_same_bits(files.download("u"), index_pattern(GDIMS))
    files.run("load", field="box", start=1, stride=[1, 2, 3], **load)
    assert_same_bits(files.download("box"), index_pattern(GDIMS)[1:, 1::2, 1::3])
    files.run("load", field="n", path="in", file_gdims=[3], dtype="i32", **form)
    assert files.download("n").ravel().tolist() == GDIMS
    listed = files.get("/v1/files/in")
    assert (listed["format"], [a["bytes"] for a in listed["arrays"]]) == ("fortran", [12, 1680])
    files.run("save", field="u", path="out", **form)
    fortran("check", data / "out", GDIMS, *options)


def test_mistakes_name_their_cause(files, data, fortran):
    fortran("write", data / "two", GDIMS)
    whole = (data / "two").read_bytes()
    (data / "one").write_bytes(whole[20:])
    (data / "cut").write_bytes(whole[:-1])
    files.upload("u", np.zeros(GDIMS))
    for trailer in (0, 8, "any"):
        reply = files.post("load", field="u", path="one", trailer=trailer)
        reply.refused(422, "format", ["record markers", '"fortran"'])
    record = {"field": "u", "format": "fortran"}
    files.post("load", path="two", **record).refused(422, "path", ["record 0", 12, 1680])
    files.post("load", path="two", record=2, **record).refused(422, "record", ["only 2"])
    files.post("load", path="cut", record=1, **record).refused(422, "path", ["cut short"])
    files.post("save", path="two", **record).refused(422, "overwrite")
    assert not files.download("u").any()
    files.run("load", field="u", path="one", offset=4, trailer=4)
    assert_same_bits(files.download("u"), index_pattern(GDIMS))


@pytest.mark.heavy
@pytest.mark.extra
@pytest.mark.ranks(2)
def test_a_record_of_more_than_2_gib(files, data, fortran):
    gdims = [1024, 512, 513]
    fortran("write", data / "in", gdims)
    files.run("load", field="u", path="in", format="fortran", record=1, file_gdims=gdims)
    os.remove(data / "in")
    assert files.run("verify", field="u", pattern="index") == {"mismatches": 0}
    files.run("save", field="u", path="out", format="fortran")
    fortran("check", data / "out", gdims)
    os.remove(data / "out")
