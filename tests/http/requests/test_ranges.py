"""Parts of a download, and resuming one."""

import subprocess

import numpy as np
import pytest

from harness.arrays import npy_bytes, random_bits
from harness.scenarios import busy


@pytest.fixture
def name(request):
    """The service remembers what it has sent under a name, also in other tests."""
    return request.node.originalname[5:60]


def part(api, name, wanted, query="", **headers):
    return api.request("GET", f"/v1/fields/{name}/data{query}", None, {"Range": wanted, **headers})


@pytest.mark.parametrize("query", ["", "?format=raw&lanes=planar&stride=2", "?index_order=zcxy"])
def test_any_range(api, rng, name, query):
    api.upload(name, random_bits(rng, (9, 8, 7), "f32x3"))
    whole = api.request("GET", f"/v1/fields/{name}/data{query}").body
    length = len(whole)
    ends = [
        (0, 0),
        (0, 127),
        (127, 128),
        (5, 2 * length),
        *np.sort(rng.integers(0, length, (20, 2))),
    ]
    for first, last in ends:
        reply = part(api, name, f"bytes={first}-{last}", query)
        assert (reply.status, reply.body) == (206, whole[first : last + 1])
        assert reply.headers["Content-Range"] == f"bytes {first}-{min(last, length - 1)}/{length}"
    assert part(api, name, "bytes=-13", query).body == whole[-13:]
    assert part(api, name, "bytes=131-", query).body == whole[131:]
    for ignored in ("bytes=0-1,5-6", "bytes=9-3", "items=0-1", "bytes=", "bytes=-"):
        reply = part(api, name, ignored, query)
        assert (reply.status, reply.body) == (200, whole)
    beyond = part(api, name, f"bytes={length}-", query)
    assert (beyond.status, beyond.headers["Content-Range"]) == (416, f"bytes */{length}")


def test_the_tag_changes_with_every_write_and_only_then(api, launch, name):
    def tag(client):
        return client.get_array(name).headers["ETag"]

    api.create_grid("g", gdims=4)
    api.create_field(name, grid="g", halo=1)
    tags = [tag(api)]
    api.run("copy", field=name, out="other")
    api.run("reduce", field=name)
    assert part(api, name, "bytes=9-", **{"If-Range": tags[0]}).status == 206
    for write in [
        lambda: api.run("fill", field=name, value=1),
        lambda: api.run("halo", field=name),
        lambda: api.run("transpose", field=name, to="y"),
        lambda: api.run("copy", field="other", out=name),
        lambda: api.upload(name, np.ones((4, 4, 4))),
        lambda: api.upload(name, api.buffer(name, 0), "pencils/0"),
        lambda: api.run("fft", field=name),
    ]:
        write()
        assert part(api, name, "bytes=9-", **{"If-Range": tags[-1]}).status == 200
        tags.append(tag(api))
    for _ in range(2):
        another = launch(None).client()
        another.upload(name, np.ones(4))
        tags.append(tag(another))
    assert len(set(tags)) == len(tags)


def test_curl_resumes_and_never_joins_two_versions(api, rng, name, tmp_path):
    file = tmp_path / "u.npy"

    def curl(*options):
        token = ["-H", f"Authorization: Bearer {api.service.token}"]
        address = f"{api.service.url}/v1/fields/{name}/data"
        command = ["curl", "-sf", "--noproxy", "*", *token, "-o", file, *options, address]
        return subprocess.run(command, check=False, timeout=60).returncode

    old, new = rng.random((2, 16, 16, 16))
    api.upload(name, old)
    file.write_bytes(npy_bytes(new)[:1000])  # as if from an earlier service
    assert curl("-C", "-") != 0
    assert (curl("-r", "0-999"), curl("-C", "-"), file.read_bytes()) == (0, 0, npy_bytes(old))

    file.write_bytes(npy_bytes(old)[:2000])  # the rest was lost on the way
    api.upload(name, new)
    assert curl("-C", "-") != 0
    api.download(name)  # by somebody else
    assert (curl("-C", "-") != 0, file.stat().st_size) == (True, 2000)
    assert part(api, name, "bytes=2000-").refused(412, "Range")["code"] == "cannot_resume"
    assert (curl("-r", "0-2999"), curl("-C", "-"), file.read_bytes()) == (0, 0, npy_bytes(new))
    part(api, name, "bytes=1000-").refused(412)


def test_a_download_that_broke_off_is_resumed(api, name):
    u = np.arange(256**3, dtype="f4").reshape(256, 256, 256)
    api.upload(name, -u)
    api.download(name)
    api.upload(name, u)
    with api.service.client() as other:
        other.send("GET", f"/v1/fields/{name}/data")
        start = other.connection.getresponse().read(1_000_003)

    def rest():
        reply = part(api, name, f"bytes={len(start)}-")
        return reply.status == 206 and reply.body

    assert start + api.service.machine.wait_until(rest, "the cut to be noticed") == npy_bytes(u)


def test_a_listing_has_each_fields_etag_on_request_and_at_once(api):
    def tags():
        return {
            each["name"]: each["etag"] for each in api.get("/v1/fields", etags="true")["fields"]
        }

    for name in "uv":
        api.upload(name, np.ones((4, 5, 6)))
    before = tags()
    assert before == {name: api.get_array(name).headers["ETag"] for name in "uv"}
    api.run("fill", field="u", value=2)
    with busy(api):
        assert [tags()[name] == before[name] for name in "uv"] == [False, True]
    assert "etag" not in api.get("/v1/fields")["fields"][0]
