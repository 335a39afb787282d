"""One run of the command: the job of each input, and the reports about all of them."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Sequence
from contextlib import closing

from tfcall_opt.driver.destinations import destinations_of
from tfcall_opt.driver.instrumentation import pipeline_report
from tfcall_opt.driver.job import Job
from tfcall_opt.driver.outcome import Outcome
from tfcall_opt.driver.settings import FAILURE, SUCCESS, Settings, worst
from tfcall_opt.formats.output.files import STANDARD_STREAM, reporting, write_text
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.pipeline.manager import PassManager


def run_session(settings: Settings) -> int:
    if settings.asks_a_question:
        from tfcall_opt.driver.questions import answer

        write_text(STANDARD_STREAM, [answer(settings), "\n"])
        return SUCCESS
    manager, inputs = settings.manager(), settings.files or [STANDARD_STREAM]
    settings.pass_names(settings.mlir_print_ir_before + settings.mlir_print_ir_after)
    destinations = destinations_of(settings, inputs)
    if STANDARD_STREAM in inputs and os.isatty(0):
        print("Reading MLIR from the terminal; end it with Ctrl-D, or see --help.", file=sys.stderr)
    if settings.dump_pass_pipeline and not settings.run_reproducer:
        print(pipeline_report(manager.root), file=sys.stderr)
    if settings.out_dir and not settings.diff:
        with reporting("create", settings.out_dir):
            os.makedirs(settings.out_dir, exist_ok=True)
    status, reports, graphs = SUCCESS, [], []
    with closing(_outcomes(settings, manager, inputs, destinations)) as outcomes:
        for outcome in outcomes:
            status = worst(status, outcome.status)
            if outcome.diff:
                status = worst(status, _write(STANDARD_STREAM, outcome.diff))
            reports += outcome.reports
            graphs += outcome.graphs
    if settings.report and reports:
        from tfcall_opt.reports.document import merged_json

        status = worst(status, _write(settings.report, [merged_json(reports)]))
    if settings.call_graph and graphs:
        status = worst(status, _write(settings.call_graph, graphs))
    return status


def _outcomes(
    settings: Settings, manager: PassManager, inputs: Sequence[str], destinations: Sequence[str]
) -> Generator[Outcome, None, None]:
    columns = (os.get_terminal_size(2).columns or 80) if sys.stderr.isatty() else None
    if len(inputs) == 1:
        job = Job(settings, manager, columns, shows_progress=True)
        yield job.run(inputs[0], destinations[0])
    else:
        from tfcall_opt.driver.workers import outcomes

        yield from outcomes(settings, inputs, destinations, columns)


def _write(path: str, pieces: Sequence[str]) -> int:
    try:
        write_text(path, pieces)
    except OptError as error:
        print(error, file=sys.stderr)
        return FAILURE
    return SUCCESS
