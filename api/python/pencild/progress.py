"""Showing how far a long job has come."""

import contextlib
import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterator

Report = Callable[[int, int], object]  # takes what is done and the total, which is 0 if unknown
Progress = bool | Report | None


@contextlib.contextmanager
def reporting(progress: Progress, title: str) -> Iterator[Report | None]:
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not isinstance(progress, bool):
        yield progress
    elif not progress:
        yield None
    else:
        with (_bar if importlib.util.find_spec("tqdm") else _line)(title) as report:
            yield report


@contextlib.contextmanager
def _bar(title: str) -> Iterator[Report]:
    form = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}]"  # no rate, since cases differ in length
    with importlib.import_module("tqdm").tqdm(desc=title, leave=False, bar_format=form) as bar:

        def report(done: int, total: int) -> None:
            bar.n, bar.total = done, total or None
            bar.refresh()

        yield report


@contextlib.contextmanager
def _line(title: str) -> Iterator[Report]:
    def report(done: int, total: int) -> None:
        text = f"{done} of {total}" if total else "waiting"
        print(f"\r{title}: {text:<8}", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        print(file=sys.stderr)
