"""Running the jobs of many inputs, in worker processes if asked, with a progress bar on a terminal."""

from __future__ import annotations

import gc
import io
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import partial

from tfcall_opt.driver.job import Job
from tfcall_opt.driver.outcome import Outcome
from tfcall_opt.driver.process import end_on_signals, end_process
from tfcall_opt.driver.settings import FAILURE, Settings
from tfcall_opt.formats.output.cleanup import ending_with
from tfcall_opt.ir.diagnostics import OptError


def outcomes(
    settings: Settings, paths: Sequence[str], destinations: Sequence[str], columns: int | None
) -> Generator[Outcome, None, None]:
    """One for each path, in order. Each input's messages are shown together, just before it is yielded."""
    work = partial(_run_job, settings, columns)
    if (settings.jobs or 1) == 1:
        yield from _shown(map(work, paths, destinations), len(paths), columns)
        return
    pool = ProcessPoolExecutor(min(settings.jobs or 1, len(paths)), initializer=_start_worker)
    try:
        with ending_with(_stop_workers):
            yield from _shown(pool.map(work, paths, destinations), len(paths), columns)
            pool.shutdown()
    except BrokenExecutor:
        raise OptError("a worker process was killed, perhaps for lack of memory; try a smaller -j") from None


def _start_worker() -> None:
    end_on_signals()
    signal.signal(signal.SIGTERM, end_process)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed outright cannot stop its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        if hasattr(signal, "pthread_kill"):
            # It also wakes a main thread that waits for work.
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            os._exit(FAILURE)


def _stop_workers() -> None:
    """Each removes its own scratch files as it ends."""
    workers = multiprocessing.active_children()
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join()


def _run_job(settings: Settings, columns: int | None, path: str, destination: str) -> tuple[Outcome, str]:
    gc.collect()
    with redirect_stderr(io.StringIO()) as messages:
        outcome = Job(settings, settings.manager(), columns).run(path, destination)
    return outcome, messages.getvalue()


def _shown(results: Iterator[tuple[Outcome, str]], count: int, columns: int | None) -> Iterator[Outcome]:
    if not columns:
        for outcome, messages in results:
            sys.stderr.write(messages)
            yield outcome
        return
    from tfcall_opt.reports.terminal import progress_bar

    with progress_bar(count, columns) as (advance, paused, stop), ending_with(stop):
        for outcome, messages in results:
            with paused():
                sys.stderr.write(messages)
                yield outcome
            advance()
