"""What releases stored opens whole. The samples in tests/data were written by the releases."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from harness import REPOSITORY
from harness.arrays import assert_same_bits, index_pattern
from harness.history import QUICK, open_history, restore


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_history_opens_whole_and_takes_more(launch, tmp_path, version):
    restore(tmp_path, f"history-{version}.sql")
    with open_history(tmp_path) as database:
        stored = database.execute("SELECT id, document, events FROM jobs").fetchall()
        tunings = database.execute("SELECT * FROM tunings").fetchall()
    service = launch(None, "--state-dir", tmp_path)
    added = service.client().post("benchmark", **QUICK).json
    service.stop()

    api = launch(None, "--state-dir", tmp_path).client()
    newest, *others = api.get("/v1/jobs")["jobs"]
    assert (newest, len(others), len(stored)) == (added, 2, 2)
    for job, document, events in stored:
        assert api.get(f"/v1/jobs/{job}") == json.loads(document)
        earlier = [json.loads(line) for line in events.splitlines()]
        assert api.request("GET", f"/v1/jobs/{job}/events").events[: len(earlier)] == earlier
        comparison = api.get(f"/v1/jobs/{job}/comparison", baseline=job)
        cases = json.loads(document)["result"]["cases"]
        assert [pair["speedup"] for pair in comparison["cases"]] == [1] * len(cases)
    with open_history(tmp_path) as database:
        assert database.execute("SELECT * FROM tunings").fetchall() == tunings != []


SAVED = REPOSITORY / "tests/data/saved-2"


def test_the_formats_that_0_2_0_added_open_whole_and_are_saved_over(launch, tmp_path):
    """It saved fields that it had filled with the pattern `index`."""
    data = shutil.copytree(SAVED, tmp_path / "data")
    api = launch(2, "--data-dir", data).client()
    described = [item.text for item in ElementTree.parse(data / "flow.xmf").iter("DataItem")]
    assert described[3:] == ["flow.h5:/fields/u", "flow.h5:/v"]
    record = {"format": "fortran", "byte_order": "big", "file_gdims": [5, 4, 3], "dtype": "f32x3"}
    for name, dtype, keys in [
        ("u", "f64", {"path": "flow.h5", "dataset": "fields/u"}),
        ("v", "f32x3", {"path": "flow.h5", "dataset": "v"}),
        ("h", "c128", {"path": "complex.h5", "index_order": "xyz"}),
        ("r", "f32x3", {"path": "record.bin", **record}),
    ]:
        api.run("load", field=name, **keys)
        assert_same_bits(api.download(name), index_pattern([5, 4, 3], dtype))
    arrays = {array["name"]: array for array in api.get("/v1/files/flow.h5")["arrays"]}
    assert arrays["meta/time"]["values"] == 1.5
    for request in [
        {"fields": {"fields/u": "u", "v": "v"}, "path": "flow.h5", "xdmf": True},
        {"field": "h", "path": "complex.h5", "index_order": "xyz"},
        {"field": "r", "path": "record.bin", "format": "fortran", "byte_order": "big"},
    ]:
        api.run("save", **request, extras={"meta/time": 2.5} if "fields" in request else {})
    assert (data / "record.bin").read_bytes() == (SAVED / "record.bin").read_bytes()
    api.run("load", field="again", path="flow.h5", dataset="v")
    assert_same_bits(api.download("again"), index_pattern([5, 4, 3], "f32x3"))
