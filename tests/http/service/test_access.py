"""Who may drive the service, and over what."""

import os
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import specification
from harness.arrays import assert_same_bits, random_bits

PUBLIC = ("/healthz", "/readyz")


def test_every_route_but_the_public_ones_needs_the_token(api):
    for template, item in specification.document()["paths"].items():
        path = template.replace("{rank}", "0").replace("{", "").replace("}", "")
        for method in set(item) & {"get", "put", "post", "delete"}:
            reply = api.request(method.upper(), path, headers={"Authorization": None})
            if path in PUBLIC:
                assert reply.status == 200
            elif path.startswith(("/v1", "/metrics")):
                reply.refused(401)
                assert reply.headers["WWW-Authenticate"].startswith("Bearer")


def test_only_the_whole_token_is_accepted(api):
    token = api.service.token
    wrong = ["", "Bearer", f"Basic {token}", f"Bearer {token[:-1]}", f"Bearer {token}x"]
    for value in (*wrong, f"Bearer {'x' * len(token)}"):
        api.request("PUT", "/v1/grids/g", {"gdims": 4}, {"Authorization": value}).refused(401)
    api.request("GET", "/v1/grids/g", headers={"Authorization": f"bearer {token}"}).refused(404)


def test_the_token_stays_out_of_the_log(api):
    token = api.service.token
    api.request("GET", f"/v1/cluster?access_token={token}", headers={"Authorization": None})
    api.request("GET", "/v1/cluster", headers={"Authorization": f"Bearer {token}x"})
    api.run("barrier")
    assert token not in api.service.log()


def test_host_names(api):
    for host in ("localhost:9999", "LOCALHOST", "127.0.0.1:1", "[::1]:80", socket.gethostname()):
        api.request("GET", "/v1/cluster", headers={"Host": host}, expect=200)
    for host in ("site.example", "localhost.site.example", "127.0.0.1.example:80"):
        api.request("GET", "/v1/cluster", headers={"Host": host}).refused(
            403, mentions=["--allow-host"]
        )


def test_a_page_from_elsewhere_cannot_drive_the_service(api):
    for origin in (
        "https://site.example",
        "null",
        "http://localhost.example",
        "http://127.0.0.1:1",
    ):
        reply = api.request("PUT", "/v1/grids/g", {"gdims": 4}, {"Origin": origin})
        reply.refused(403)
        assert "Access-Control-Allow-Origin" not in reply.headers
    api.request("PUT", "/v1/grids/g", {"gdims": 4}, {"Origin": api.service.url}, 201)
    tunnel = {"Host": "localhost:9999", "Origin": "http://localhost:9999"}
    api.request("DELETE", "/v1/grids/g", headers=tunnel, expect=204)


def test_allow_host_admits_proxies_and_the_checks_hold_without_a_token(launch):
    allowed = ["--allow-host", "proxy.example", "--allow-host", "hub.example"]
    api = launch(None, "--no-auth", *allowed).client()
    for name in ("proxy.example", "hub.example"):
        assert api.post("barrier", {"Host": name, "Origin": f"https://{name}"}).status == 200
    assert api.post("barrier", {"Origin": "https://proxy.example"}).status == 200
    api.post("barrier", {"Host": "other.example"}).refused(403)
    api.post("barrier", {"Origin": "https://other.example"}).refused(403)


def round_trip(service, rng):
    array = random_bits(rng, [70, 60, 50])
    with service.client() as api:
        api.upload("u", array)
        api.run("transpose", field="u", to="z")
        assert_same_bits(api.download("u"), array)


def certificate(folder):
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


def test_tls(launch, rng, tmp_path):
    cert, key = certificate(tmp_path)
    service = launch(None, "--tls-cert", cert, "--tls-key", key)
    assert service.url.startswith("https://")
    round_trip(service, rng)
    assert service.client().curl("GET", "/v1/cluster", "--cacert", cert).status == 200

    without_key = launch(None, "--tls-cert", cert, wait=False)
    assert without_key.exit_status() != 0
    assert "--tls-key" in without_key.log()


@pytest.fixture
def socket_path():
    """Short, since a socket's path has at most 107 bytes."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder, "socket")


def test_a_unix_socket_is_private_and_survives_a_crash(socket_path, launch, rng):
    launch(None, "--listen", f"unix:{socket_path}").kill()
    service = launch(None, "--listen", f"unix:{socket_path}")
    assert stat.S_IMODE(os.stat(socket_path).st_mode) == 0o600
    assert launch(None, "--listen", f"unix:{socket_path}", wait=False).exit_status() != 0
    round_trip(service, rng)
    service.stop()
    assert not socket_path.exists()


def test_a_file_at_the_sockets_path_is_not_lost(socket_path, launch):
    socket_path.write_text("results")
    assert launch(None, "--listen", f"unix:{socket_path}", wait=False).exit_status() != 0
    assert socket_path.read_text() == "results"
