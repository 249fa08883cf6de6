"""Reaching a service, starting and stopping one, and keeping its token out of sight."""

import json
import multiprocessing
import os
import pickle
import re
import signal
import socket
import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pencild
from harness.arrays import assert_same_bits
from harness.processes import is_alive


def round_trip(service, rng):
    """Long enough for the download to read its socket directly."""
    array = rng.random((100, 81, 79))
    u = service.upload("u", array)
    assert u.transpose("z")["to"] == "z"
    assert_same_bits(np.asarray(u), array)
    assert_same_bits(u.max(axis=1), array.max(axis=1))


def pids_of(service):
    return [worker["pid"] for worker in service.cluster()["workers"]]


def with_variables(caught):
    """The traceback below the test, as debuggers and test runners print it."""
    below = caught.tb.tb_next
    report = traceback.TracebackException(caught.type, caught.value, below, capture_locals=True)
    return "".join(report.format())


def test_the_version_is_the_services(service):
    assert pencild.__version__ == service.cluster()["versions"]["pencild"]


def test_by_file_variable_url_and_dashboard_address(api, service, ranks, monkeypatch):
    monkeypatch.setenv("PENCILD_CONNECTION_FILE", str(api.service.connection_file))
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    for where, token in (
        (str(api.service.connection_file), None),
        (None, None),
        (api.service.url + "/", api.service.token + "\n"),
        (service.dashboard_url(), None),
    ):
        with pencild.connect(where, token=token) as connected:
            assert connected.cluster()["ranks"] == ranks


@pytest.mark.parametrize("transport", ["unix", "tls", "tls on unix"])
def test_other_transports(transport, environment, rng, tmp_path):
    options, trust = {}, {}
    if "unix" in transport:
        options["listen"] = f"unix:{tmp_path}/a b"
    if "tls" in transport:
        cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
        command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
        command += ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
        subprocess.run([*command, "-keyout", key, "-out", cert], check=True, capture_output=True)
        options, trust = {**options, "tls_cert": cert, "tls_key": key}, {"verify": cert}
    with pencild.start(2, **options) as started:
        assert started.url.startswith("unix:" if "unix" in transport else "https://")
        with pencild.connect(started.connection_file, **trust) as service:
            round_trip(service, rng)
            for name, code in (("u", "array_mismatch"), ("no name", "invalid_value")):
                with pytest.raises(pencild.Problem, match=code):
                    service.upload(name, np.zeros((128, 128, 128)))
        if transport == "tls":
            with pytest.raises(pencild.Unreachable, match="give verify="):
                pencild.connect(started.connection_file)


def test_start_and_stop(environment, machine, rng, tmp_path):
    with pencild.start(3, launcher=[machine.mpirun()], data_dir=tmp_path) as service:
        pids = pids_of(service)
        assert len(pids) == 3
        round_trip(service, rng)
        u = service["u"]
        (tmp_path / "run #1").mkdir()
        u.save("run #1/100% u.npy")
        assert service.files("run #1/100% u.npy")["arrays"][0]["shape"] == [100, 81, 79]
        assert service.files(tmp_path / "run #1")["entries"][0]["name"] == "100% u.npy"
        assert "run #1" in [entry["name"] for entry in service.files()["entries"]]
        with pytest.raises(pencild.Problem, match="path_forbidden"):
            service.files("../")
    assert not any(map(is_alive, pids))
    assert not service.connection_file.parent.exists()
    assert "3 ranks" in service.log()
    assert repr(u) == "<pencild.Field u: gone>"
    with pytest.raises(ValueError, match="has been closed"):
        u.sum()
    service.close()


def test_a_started_service_that_dies_is_reported_with_its_log(environment):
    service = pencild.start(2)
    os.kill(pids_of(service)[0], signal.SIGKILL)
    with pytest.raises(pencild.Unreachable, match=r"(?s)ended with status [1-9].*2 ranks"):
        service.run("barrier")
    with pytest.warns(pencild.ServiceWarning, match="ended with status"):
        service.close()


def test_a_start_that_fails_says_why(environment):
    with pytest.raises(pencild.StartFailed, match="--memory-limit"):
        pencild.start(2, memory_limit="much")
    with pytest.raises(pencild.StartFailed, match="no program nowhere/pencild"):
        pencild.start(program="nowhere/pencild")


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_ranks_end_with_the_program_that_started_them(is_killed, python, machine):
    script = """if True:
        import sys, pencild
        service = pencild.start(2)
        print(service.connection_file.parent, *(w["pid"] for w in service.cluster()["workers"]))
        sys.stdin.read()"""
    program = python(script)
    folder, *pids = program.stdout.readline().split()
    assert [is_alive(pid) for pid in pids] == [True, True]
    if is_killed:
        program.kill()
    assert program.communicate(timeout=machine.patience) == ("", "")
    machine.wait_until(lambda: not any(map(is_alive, pids)), "the ranks to end")
    machine.wait_until(lambda: not os.path.exists(folder), "the folder to go")


def test_mistaken_addresses(api, tmp_path, monkeypatch):
    monkeypatch.delenv("PENCILD_CONNECTION_FILE", raising=False)
    with pytest.raises(ValueError, match="set PENCILD_CONNECTION_FILE"):
        pencild.connect()
    with pytest.raises(FileNotFoundError, match="a URL begins with"):
        pencild.connect(api.service.url.removeprefix("http://"))
    with pytest.raises(pencild.Problem, match="401 unauthorized"):
        pencild.connect(api.service.url)
    for content in ("", "[]", '{"token": "t"}', '{"url": 1}'):
        (tmp_path / "wrong").write_text(content)
        with pytest.raises(ValueError, match="is not a connection file"):
            pencild.connect(tmp_path / "wrong")


def test_no_repr_has_the_token(api, service):
    u = service.upload("u", np.ones((2, 3, 4)))
    things = [service, u, u * 2, service.submit("barrier")]
    assert repr(u) == "<pencild.Field u: 2x3x4 f64 in x pencils>"
    assert api.service.token not in repr([things, [vars(thing) for thing in things]])


def test_no_traceback_has_the_token(api, relay, tmp_path):
    token = api.service.token
    (tmp_path / "cut.json").write_text(json.dumps(api.service.connection)[:-1])
    with socket.socket() as deaf, pencild.connect(relay.url, token=token, retry_seconds=0) as ours:
        deaf.bind(("127.0.0.1", 0))
        nobody = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for kind, function, arguments, keys in (
            (pencild.Unreachable, pencild.connect, [nobody], {"token": token}),
            (pencild.Unreachable, pencild.connect, [f"{nobody}/#token={token}"], {}),
            (pencild.Problem, pencild.connect, [relay.url], {"token": token + "x"}),
            (ValueError, pencild.connect, [relay.url], {"token": token + "\n\u00e9"}),
            (ValueError, pencild.connect, [tmp_path / "cut.json"], {}),
            (pencild.Problem, ours.benchmark, [], {"gdim": 8}),
            (pencild.Problem, ours.upload, ["no name", [1.0]], {}),
        ):
            with pytest.raises(kind) as caught:
                function(*arguments, **keys)
            assert re.search(r"^    \w+ = ", with_variables(caught), re.M)
            assert token not in with_variables(caught)

        relay.cuts["down"].append(0)
        relay.on_cut = lambda: os.kill(os.getpid(), signal.SIGINT)
        with pytest.raises(KeyboardInterrupt) as caught:
            ours.barrier()
        assert token not in with_variables(caught)


def test_a_refusal_is_a_problem(service):
    with pytest.raises(pencild.Problem) as caught:
        service.benchmark(gdim=8)
    for problem in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (problem.status, problem.code, problem.param) == (422, "unknown_key", "gdim")
        assert 'did you mean "gdims"' in problem.detail
        assert problem.detail in str(problem)
    with pytest.raises(KeyError, match="field_not_found"):
        service["u"]


@pytest.mark.parametrize("name", ["../grids/g", "..", "u?format=raw", "u#", "%75", "é", ""])
def test_a_name_stays_a_name(service, name):
    service.upload("u", [1.0])
    with pytest.raises((pencild.Problem, ValueError)):
        del service[name]
    assert list(service) == ["u"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_processes_share_a_client(service):
    def work(number):
        u = service.upload(f"u{number}", np.full((3, 4, 5), number))
        for _ in range(5):
            assert u.sum() == 60 * number

    children = [multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in (1, 2)]
    for child in children:
        child.start()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, (3, 4, 5)))
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]


INTERRUPTED_EVERYWHERE = """
import faulthandler, sys, pencild

def interrupt_at(place):
    def trace(frame, event, argument):
        here = frame.f_code.co_filename, frame.f_lineno, event
        if not here[0].endswith(("http/client.py", "pencild/channel.py", "pencild/connection.py")):
            return None
        places.add(here)
        if here == place:
            raise KeyboardInterrupt  # which also ends the tracing
        return trace
    sys.settrace(trace)
    try:
        service.cluster()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False

faulthandler.dump_traceback_later(60, exit=True)
service, places, interrupted = pencild.connect(%r), set(), 0
interrupt_at(None)
for place in sorted(places):
    interrupted += interrupt_at(place)
    assert list(service) == []
service.close()
print(interrupted)
"""


def test_the_client_works_after_ctrl_c_at_any_line(api, python):
    output, errors = python(INTERRUPTED_EVERYWHERE % str(api.service.connection_file)).communicate()
    assert int(output or 0) > 200, errors
