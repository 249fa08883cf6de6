"""Connections without the token cannot keep the owner out."""

import contextlib
import os
import resource
import select
import socket
import time
import urllib.parse
from pathlib import Path

import pytest
from test_access import certificate
from test_monitoring import metrics

from harness.scenarios import ENDLESS, cancel

NO_TOKEN = {"Authorization": None}
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"

# All that a stranger sends before it stalls. None reads a reply.
STALLS = {
    "silent": b"",
    "half a header": HEALTH + b"X-Slow: ",
    "half a body": HEALTH + b"Content-Length: 100000\r\n\r\n",
    "after healthz": HEALTH + b"\r\n",
    "after a 401": b"GET /v1/cluster HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "refused mid-body": b"PUT /v1/x HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n",
}
HALF_A_HANDSHAKE = b"\x16\x03\x01\x10\x00"  # the head of a TLS record of 4096 bytes


@pytest.fixture
def stranger():
    """Opens a connection that sends those bytes, and keeps it until the test ends."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as sockets:

        def connect(service, sent=b""):
            url = urllib.parse.urlsplit(service.url)
            address, patience = (url.hostname, url.port), service.machine.patience
            opened = sockets.enter_context(socket.create_connection(address, patience))
            opened.sendall(sent)
            return opened

        yield connect
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.fixture
def launch_with_descriptors(launch, machine, monkeypatch):
    def start(count, *options):
        monkeypatch.setattr(machine, "wrapper", ["prlimit", f"--nofile={count}", *machine.wrapper])
        return launch(None, *options)

    return start


def is_closed(connection):
    watcher = select.poll()
    watcher.register(connection, select.POLLRDHUP)
    return bool(watcher.poll(0))


def dropped(api, reason):
    return metrics(api)[f'pencild_dropped_connections_total{{reason="{reason}"}}']


def assert_newcomers_are_served(service):
    with service.client() as probe, service.client() as owner:
        probe.request("GET", "/healthz", headers=NO_TOKEN, expect=200)
        owner.run("barrier")


def test_a_crowd_of_strangers_gives_way(launch, stranger):
    service = launch(None)
    assert service.cluster["limits"]["connections"] <= 512
    resting, uploader = service.client(), service.client()
    resting.create_grid("g", gdims=4)
    resting.create_field("u", grid="g")
    uploader.begin("PUT", "/v1/fields/u/data?format=raw", 512, bytes(100))
    started, stalls = time.monotonic(), list(STALLS.values())
    crowd = [stranger(service, stalls[i % len(stalls)]) for i in range(700)]
    assert_newcomers_are_served(service)

    uploader.connection.send(bytes(412))
    uploader.receive(expect=200)
    assert dropped(resting, "gave_way") > 0 == dropped(resting, "turned_away")
    assert sum(map(is_closed, crowd)) >= 700 - 512
    assert not is_closed(crowd[-4])
    reports = service.machine.wait_until(lambda: service.log().count("gave way"), "the report")
    assert reports <= 1 + (time.monotonic() - started) / 10


@pytest.mark.parametrize("options", [[], ["--no-auth"]], ids=["token", "no_auth"])
def test_each_kind_of_stranger_gives_way(launch_with_descriptors, stranger, options):
    service = launch_with_descriptors(256, *options)
    for kind, sent in STALLS.items():
        crowd = [stranger(service, sent) for _ in range(20)]
        assert_newcomers_are_served(service)
        assert sum(map(is_closed, crowd)) >= 4, kind
        for connection in crowd:
            connection.close()
        with service.client() as api:
            service.machine.wait_until(
                lambda api=api: metrics(api)["pencild_open_connections"] == 1, "closing"
            )


def test_a_stranger_that_reads_no_replies_gives_way(launch_with_descriptors, stranger):
    service = launch_with_descriptors(64)
    ask = b"GET /dashboard/service/api.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
    for _ in range(service.cluster["limits"]["connections"]):
        stranger(service, ask * 2000)  # the replies are more than a socket's buffers hold
    assert_newcomers_are_served(service)


def trickle_until_closed(service, connections):
    """Sends a byte to each now and then, so that none is ever idle."""

    def all_are_closed():
        time.sleep(0.05)
        for connection in connections:
            with contextlib.suppress(ConnectionError):
                connection.send(b"x")
        return all(map(is_closed, connections))

    service.machine.wait_until(all_are_closed, "the deadline")


@pytest.mark.parametrize("options", [[], ["--no-auth"]], ids=["token", "no_auth"])
def test_trickling_bytes_does_not_put_off_the_deadline(launch, stranger, options):
    service = launch(None, "--idle-timeout", 1, *options)
    slow = [stranger(service, STALLS[kind]) for kind in ("half a header", "half a body")]
    silent = stranger(service)
    trickle_until_closed(service, slow)
    assert silent.recv(1) == b""
    assert dropped(service.client(), "no_token_in_time") == 3
    service.machine.wait_until(lambda: "no token in time" in service.log(), "the report")


def test_a_handshake_that_never_ends(launch_with_descriptors, stranger, tmp_path):
    cert, key = certificate(tmp_path)
    options = ["--tls-cert", cert, "--tls-key", key, "--idle-timeout", 2]
    service = launch_with_descriptors(256, *options)
    crowd = [stranger(service, HALF_A_HANDSHAKE) for _ in range(20)]
    assert_newcomers_are_served(service)
    trickle_until_closed(service, crowd)
    api = service.client()
    assert dropped(api, "gave_way") >= 4
    assert dropped(api, "no_token_in_time") >= 1


def test_a_probe_that_keeps_its_connection_is_told_to_close_it(launch):
    service = launch(None, "--idle-timeout", 2)
    probe, owner = service.client(), service.client()

    def is_told_to_close():
        assert "close" not in owner.post("barrier").headers.get("Connection", "")
        reply = probe.request("GET", "/healthz", headers=NO_TOKEN, expect=200)
        return reply.headers["Connection"] == "close"

    assert not is_told_to_close()
    service.machine.wait_until(is_told_to_close, "half of the deadline")


def test_the_owners_slow_upload_has_no_deadline(launch):
    api = launch(None, "--idle-timeout", 1).client()
    api.create_grid("g", gdims=2)
    api.create_field("u", grid="g")
    api.begin("PUT", "/v1/fields/u/data?format=raw", 64)
    for number in range(8):
        time.sleep(0.2)
        api.connection.send(bytes([number] * 8))
    api.receive(expect=200)
    assert api.download_bytes("u", format="raw") == bytes(sorted([*range(8)] * 8))


@pytest.mark.parametrize(("descriptors", "limit"), [(128, 8), (1024, 208), (2240, 512)])
def test_the_limit_fits_the_descriptors(launch_with_descriptors, descriptors, limit):
    service = launch_with_descriptors(descriptors)
    assert service.cluster["limits"]["connections"] == limit
    assert (f"room for {limit} connections" in service.log()) == (limit < 512)


def test_fields_and_strangers_together_leave_room_for_the_owner(
    launch_with_descriptors, stranger, tmp_path
):
    service = launch_with_descriptors(400, "--data-dir", tmp_path)
    with service.client(check_replies=False) as api:
        api.create_grid("g", gdims=2)
        for number in range(min(400, service.cluster["limits"]["fields"])):
            api.create_field(f"u{number}", grid="g")
    crowd = [stranger(service) for _ in range(100)]
    with service.client() as api:
        api.run("save", field="u0", path="u.npy")
        assert not api.download("u0").any()
    assert any(map(is_closed, crowd))
    assert "Too many open files" not in service.log()


def test_the_owners_connections_give_way_only_while_they_rest(launch_with_descriptors, stranger):
    service = launch_with_descriptors(128)
    clients = [service.client() for _ in range(service.cluster["limits"]["connections"])]
    job = clients[0].submit("benchmark", **ENDLESS)
    streams = []
    for client in clients:
        client.send("GET", f"{job}/events")
        streams.append(client.connection.getresponse())
    assert stranger(service).recv(1) == b""
    assert not any(is_closed(stream.fileno()) for stream in streams)

    streams.pop().close()
    clients.pop().close()

    def try_newcomer():
        with contextlib.suppress(ConnectionError):
            api = service.client()
            return api.get("/healthz") and api

    api = service.machine.wait_until(try_newcomer, "a free place")
    assert dropped(api, "turned_away") >= 1
    cancel(api, job)
    assert all(b'"cancelled"' in stream.read() for stream in streams)
    newcomer = service.machine.wait_until(try_newcomer, "a resting connection to give way")
    assert dropped(newcomer, "gave_way") == 1


def cpu_seconds(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def test_a_newcomer_waits_while_there_is_no_descriptor(launch, stranger):
    service = launch(None)
    pid, limits = service.pids[0], resource.prlimit(service.pids[0], resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    newcomer = stranger(service, HEALTH + b"\r\n")
    service.machine.wait_until(lambda: "Too many open files" in service.log(), "the report")
    before = cpu_seconds(pid)
    time.sleep(0.5)
    assert cpu_seconds(pid) - before < 0.1, "accept() spins"
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert newcomer.recv(12) == b"HTTP/1.1 200"
