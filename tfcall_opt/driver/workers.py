"""Running the jobs of many files, in worker processes if asked, with a progress bar on a terminal."""

from __future__ import annotations

import gc
import io
import signal
import sys
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import partial

from tfcall_opt.driver.job import Job, Outcome
from tfcall_opt.driver.settings import Settings
from tfcall_opt.ir.diagnostics import OptError


def outcomes(settings: Settings, paths: Sequence[str], columns: int | None) -> Generator[Outcome, None, None]:
    """One for each path, in order. Each file's messages are shown together, just before it is yielded."""
    work = partial(_run_job, settings, columns)
    if settings.jobs == 1:
        yield from _shown(map(work, paths), len(paths), columns)
        return
    # Workers write no files, so an interrupt may simply end them.
    pool = ProcessPoolExecutor(
        min(settings.jobs, len(paths)), initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        yield from _shown(pool.map(work, paths), len(paths), columns)
    except BrokenExecutor:
        raise OptError("a worker process was killed, perhaps for lack of memory; try a smaller -j") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _run_job(settings: Settings, columns: int | None, path: str) -> tuple[Outcome, str]:
    gc.collect()
    with redirect_stderr(io.StringIO()) as messages:
        outcome = Job(settings, settings.manager(), columns).run(path)
    outcome.joined()
    return outcome, messages.getvalue()


def _shown(results: Iterator[tuple[Outcome, str]], count: int, columns: int | None) -> Iterator[Outcome]:
    if not columns:
        for outcome, messages in results:
            sys.stderr.write(messages)
            yield outcome
        return
    from tfcall_opt.reports.terminal import progress_bar

    with progress_bar(count, columns) as (advance, paused):
        for outcome, messages in results:
            with paused():
                sys.stderr.write(messages)
                yield outcome
            advance()
