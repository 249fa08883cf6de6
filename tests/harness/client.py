"""A client of one service, which holds replies and accepted requests against the specification."""

import contextlib
import functools
import http.client
import io
import json
import socket
import ssl
import subprocess
import tempfile
import time
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import specification
from harness.arrays import npy_bytes


def parse_json(text):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def with_query(path, query):
    """Writes lists as 1,2,3 and booleans as true and false."""
    words = {
        key: value if isinstance(value, str) else json.dumps(value, default=int).strip("[]")
        for key, value in query.items()
    }
    text = urllib.parse.urlencode(words, safe=", ", quote_via=urllib.parse.quote)
    return f"{path}?{text.replace(', ', ',').replace(' ', '%20')}" if query else path


@dataclass(repr=False)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def __repr__(self):
        return f"<{self.status} {self.body[:700]!r}>"

    @property
    def media_type(self):
        return self.headers.get("Content-Type", "").partition(";")[0]

    @functools.cached_property
    def json(self):
        return parse_json(self.body.decode())

    @property
    def events(self):
        lines = self.body.decode().splitlines()
        if self.media_type == "text/event-stream":
            lines = [line[5:] for line in lines if line.startswith("data:")]
        return [parse_json(line) for line in lines if line.strip()]

    def refused(self, status, param=None, mentions=()):
        """Asserts that this is such a problem, and gives it."""
        assert self.status == status, self
        assert param is None or self.json.get("param") == param, self
        for word in mentions:
            assert str(word) in self.json["detail"], self
        return self.json


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path, timeout):
        super().__init__("localhost", timeout=timeout)
        self.path = path

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.path)


class Client(contextlib.AbstractContextManager):
    """One keep-alive connection. Methods named after the API assert success; `request` does not."""

    def __init__(self, service, check_replies=True):
        self.service, self.ranks, self.check_replies = service, service.ranks, check_replies
        self.timed_out = False
        address, timeout = urllib.parse.urlsplit(service.url).netloc, service.machine.patience
        if service.unix_socket:
            self.connection = UnixConnection(service.unix_socket, timeout)
        elif service.tls_cert:
            context = ssl.create_default_context(cafile=service.tls_cert)
            self.connection = http.client.HTTPSConnection(address, timeout=timeout, context=context)
        else:
            self.connection = http.client.HTTPConnection(address, timeout=timeout)

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.connection.close()

    def send(self, method, path, body=None, headers=None):
        """Sends bytes as they are and anything else as JSON. A header of None is left out."""
        headers = {"Authorization": f"Bearer {self.service.token}", **(headers or {})}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body, default=lambda value: value.tolist()).encode()
        self.sent, self.sent_body = (method, path), body or b""
        # A refusal may come before the body is through.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            present = {key: value for key, value in headers.items() if value is not None}
            self.connection.request(method, path, body, present)

    def begin(self, method, path, length, first_part=b"", headers=None):
        """Sends the head of a request with a body of that length, and the start of that body."""
        self.send(method, path, first_part, {"Content-Length": str(length), **(headers or {})})
        self.sent_body = None

    def lines(self, response):
        """A stream's lines as they come. Keep-alives would hold off the socket's own time-out."""
        deadline = time.monotonic() + self.service.machine.patience
        for line in response:
            if time.monotonic() > deadline:
                raise TimeoutError("the stream does not end")
            yield line

    def receive(self, expect=None):
        try:
            response = self.connection.getresponse()
            is_stream = response.headers.get_content_type() in specification.STREAMS
            body = b"".join(self.lines(response)) if is_stream else response.read()
            reply = Reply(response.status, response.headers, body)
        except TimeoutError:
            self.timed_out = True
            raise
        if self.check_replies:
            specification.check_reply(*self.sent, reply)
            if reply.status < 300:
                specification.check_request(*self.sent, self.sent_body)
        assert expect in (None, reply.status), f"{self.sent}: {reply}"
        return reply

    def request(self, method, path, body=None, headers=None, expect=None):
        self.send(method, path, body, headers)
        return self.receive(expect)

    def curl(self, method, path, *arguments, stdin=None):
        """The same through curl, which `arguments` must make use that method."""
        with tempfile.TemporaryDirectory() as folder:
            head, body = Path(folder, "head"), Path(folder, "body")
            body.touch()
            command = ["curl", "-sS", "--noproxy", "*", "-D", head, "-o", body, *arguments]
            command += ["-H", f"Authorization: Bearer {self.service.token}"]
            command += [self.service.url + path]
            subprocess.run(command, input=stdin, check=True, timeout=self.service.machine.patience)
            # The last head follows any "100 Continue".
            first, _, rest = head.read_bytes().split(b"\r\n\r\n")[-2].partition(b"\r\n")
            headers = http.client.parse_headers(io.BytesIO(rest))
            reply = Reply(int(first.split()[1]), headers, body.read_bytes())
        specification.check_reply(method, path, reply)
        if reply.status < 300:
            specification.check_request(method, path, None)
        return reply

    def get(self, path, **query):
        return self.request("GET", with_query(path, query), expect=200).json

    def delete(self, path):
        self.request("DELETE", path, expect=204)

    def post(self, operation, headers=None, **body):
        return self.request("POST", f"/v1/{operation}", body, headers)

    def run(self, operation, **body):
        """The result of an operation."""
        job = self.request("POST", f"/v1/{operation}", body, expect=200).json
        assert (job["op"], job["state"]) == (operation, "done")
        return job["result"]

    def submit(self, operation, **body):
        """Queues an operation, and gives its job's path."""
        reply = self.request("POST", f"/v1/{operation}", body, {"Prefer": "respond-async"}, 202)
        return f"/v1/jobs/{reply.json['id']}"

    def stream(self, operation, **body):
        headers = {"Accept": "application/x-ndjson"}
        return self.request("POST", f"/v1/{operation}", body, headers, 200).events

    def decompose(self, **body):
        return self.request("POST", "/v1/decompose", body, expect=200).json

    def create_grid(self, name, **settings):
        return self.request("PUT", f"/v1/grids/{name}", settings, expect=201).json

    def create_field(self, name, **settings):
        return self.request("PUT", f"/v1/fields/{name}", settings, expect=201).json

    def put_array(self, name, data, part="data", **query):
        body = data if isinstance(data, bytes) else npy_bytes(data)
        return self.request("PUT", with_query(f"/v1/fields/{name}/{part}", query), body)

    def upload(self, name, data, part="data", **query):
        reply = self.put_array(name, data, part, **query)
        assert reply.status in (200, 201), reply
        return reply

    def get_array(self, name, part="data", **query):
        return self.request("GET", with_query(f"/v1/fields/{name}/{part}", query))

    def download_bytes(self, name, part="data", **query):
        reply = self.get_array(name, part, **query)
        assert reply.status == 200, reply
        return reply.body

    def download(self, name, part="data", **query):
        return np.load(io.BytesIO(self.download_bytes(name, part, **query)))

    def buffer(self, name, rank):
        """A rank's whole buffer, as it lies in memory."""
        return self.download_bytes(name, f"pencils/{rank}")

    def memory_used(self):
        return [worker["memory_used"] for worker in self.get("/v1/cluster")["workers"]]

    def clear(self):
        for kind in ("fields", "grids"):
            for entry in self.get(f"/v1/{kind}")[kind]:
                self.delete(f"/v1/{kind}/{entry['name']}")
