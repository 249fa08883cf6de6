"""Starting an operation exactly once, waiting for it, and cancelling it."""

import contextlib
import math
import string
import time
import urllib.parse
import uuid

from .attachments import ATTACHED_TYPE
from .channel import ANSWER_SECONDS, Channel, route
from .errors import Document, NotFound, Problem, Unreachable, problem_from, warn
from .progress import Progress, reporting
from .results import result_of

ENDED = ("done", "failed", "cancelled")
REPORT_SECONDS = 0.5  # a job that is quicker than this shows no progress
QUICK_SECONDS = 0.1  # a job that is quicker than this takes a single request
SILENT_SECONDS = 20.0  # shorter than the time-outs of proxies
CANCEL_SECONDS = 5.0
ATTACHED = {"Accept": ATTACHED_TYPE}
READING_OPERATIONS = ("reduce", "histogram", "spectrum", "sample")  # which write only to `out`
MOST_RUNS = 8  # of one of those, whose results are lost


class Job:
    """An operation that the service has accepted. `document` is its latest description."""

    def __init__(
        self,
        channel: Channel,
        document: Document,
        progress: Progress,
        headers: dict[str, str] | None = None,
    ) -> None:
        self._channel, self._progress, self.document = channel, progress, document
        self._headers = headers  # of the requests for its document
        self.id: str = document["id"]
        self.op: str = document["op"]

    def __repr__(self) -> str:
        return f"<pencild.Job {self.id}: {self.op}, {self.document['state']}>"

    @property
    def state(self) -> str:
        """queued, running, done, failed or cancelled, as of now."""
        self._has_ended(within=0)
        return str(self.document["state"])

    def cancel(self) -> None:
        """A running job stops at its next step, if it has steps, and keeps what it has finished."""
        self.document = self._channel.request("DELETE", route("jobs", self.id)) or self.document

    def result(self, timeout: float | None = None) -> Document:
        """Waits for the end. The job runs on after a TimeoutError, or Ctrl-C here."""
        self._wait(math.inf if timeout is None else timeout)
        job = self.document
        if job.get("abridged"):  # it is too large for JSON
            job = self._channel.request("GET", route("jobs", self.id), headers=ATTACHED)
        if "warning" in job:
            warn(job["warning"])
        if job["state"] == "done":
            return result_of(self.op, job["request"], job["result"])
        so_far = result_of(self.op, job["request"], job["result"]) if job.get("result") else None
        raise problem_from(job["error"], so_far)

    def compare(self, baseline: "Job | str", tolerance: float | None = None) -> Document:
        """This benchmark or autotune against an earlier one, once both have ended."""
        query = {"baseline": getattr(baseline, "id", baseline), "tolerance": tolerance}
        return self._channel.request("GET", route("jobs", self.id) + "/comparison", query=query)

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        if self._has_ended(within=min(seconds, REPORT_SECONDS)):
            return
        with reporting(self._progress, self.op) as report:
            while (left := deadline - time.monotonic()) > 0:
                if report:
                    progress = self.document.get("progress", {"done": 0, "total": 0})
                    report(progress["done"], progress["total"])
                if self._has_ended(within=min(left, REPORT_SECONDS if report else SILENT_SECONDS)):
                    return
        raise TimeoutError(f"the {self.op} job {self.id} is still {self.document['state']}")

    def _has_ended(self, within: float) -> bool:
        if self.document["state"] not in ENDED or self.document.get("abridged"):
            self.document = self._channel.request(
                "GET",
                route("jobs", self.id),
                query={"wait": f"{max(within, 0):.3f}"},
                headers=self._headers,
                timeout=within + ANSWER_SECONDS,
            )
        return self.document["state"] in ENDED


class Submission:
    """A request with its Idempotency-Key. Sent again, it finds the job that it made."""

    def __init__(self, channel: Channel, operation: str, body: Document, key: str | None) -> None:
        if not operation.isidentifier() or operation in ("shutdown", "decompose"):
            raise ValueError(f"{operation!r} is not the name of an operation")
        self._channel, self._path, self._body = channel, f"/v1/{operation}", body
        # The service soon forgets large arrays in binary, and a caller's own key has to last.
        self._accept = {} if key else ATTACHED
        only_reads = operation in READING_OPERATIONS and body.get("out") is None
        self._most_runs = MOST_RUNS if only_reads else 1
        key = urllib.parse.quote(key, safe=string.punctuation) if key else uuid.uuid4().hex
        self._headers = {"Prefer": "respond-async", "Idempotency-Key": key}

    def send(self, progress: Progress) -> Job:
        reply = self._channel.request("POST", self._path, self._body, headers=self._headers)
        return Job(self._channel, reply, progress)

    def run(self, progress: Progress) -> Document:
        """Others' large results can push this one out before it has arrived. It is made anew."""
        for _ in range(self._most_runs - 1):
            try:
                return self._run_once(progress)
            except NotFound as problem:
                if problem.code != "job_not_found":
                    raise
        return self._run_once(progress)

    def _run_once(self, progress: Progress) -> Document:
        """Nobody sees this job's document, which may therefore hold arrays in place of lists."""
        headers = self._headers | self._accept | {"Prefer": f"respond-async, wait={QUICK_SECONDS}"}
        job = None
        try:
            reply = self._channel.request("POST", self._path, self._body, headers=headers)
            job = Job(self._channel, reply, progress, ATTACHED)
            return job.result()
        except (KeyboardInterrupt, SystemExit):
            with contextlib.suppress(Problem, Unreachable):
                self._cancel(job)
            raise

    def _cancel(self, job: Job | None) -> None:
        def request(method: str, path: str, body: Document | None = None) -> Document:
            headers = self._headers | self._accept  # or a large result would be spelled out
            return self._channel.request(
                method, path, body, headers=headers, timeout=CANCEL_SECONDS, retry_seconds=0
            )

        # If the interrupt came before the reply, only the key tells which job the request made.
        job_id = job.id if job else request("POST", self._path, self._body)["id"]
        request("DELETE", route("jobs", job_id))
