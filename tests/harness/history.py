"""A service's history, as another program sees it."""

import contextlib
import json
import sqlite3

from harness import REPOSITORY

QUICK = {"gdims": 8, "warmup": 0, "trials": 1}  # a benchmark or an autotune


def history_file(folder):
    return folder / "history.sqlite3"


def open_history(folder):
    """Each statement commits at once, unless a transaction is begun by hand."""
    return contextlib.closing(sqlite3.connect(history_file(folder), 60, isolation_level=None))


def restore(folder, sample="history-0.1.0.sql"):
    folder.mkdir(parents=True, exist_ok=True)
    with open_history(folder) as database:
        database.executescript((REPOSITORY / "tests/data" / sample).read_text())


def stored_states(folder):
    with open_history(folder) as database:
        return dict(database.execute("SELECT id, state FROM jobs"))


def job_id(seconds):
    """Of a job that a service long gone took in at that time."""
    return f"{round(seconds * 1e6):013x}-00000007"


def job_row(seconds, op="benchmark", state="done", events=None, padding=0):
    """A row of schema 1, with the least that the specification asks of a job."""
    document = {
        "id": job_id(seconds),
        "op": op,
        "state": state,
        "created": "2020-01-01T00:00:00.000Z",
        "request": {"padding": "x" * padding},
        "timing": {"queue_ms": 0, "run_ms": 0},
    }
    if state == "done":
        document["result"] = {"cases": [], **({"skipped": []} if op == "autotune" else {})}
    elif state in ("failed", "cancelled"):
        document["error"] = {"title": "t", "status": 500, "code": "interrupted", "detail": "d"}
    return job_id(seconds), 7, op, state, None, None, json.dumps(document), events


def insert_jobs(folder, rows):
    with open_history(folder) as database:
        database.execute("BEGIN")
        database.executemany("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        database.execute("COMMIT")
