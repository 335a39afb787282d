"""One run of the command: where each result goes, the jobs, and the reports about all of them."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from contextlib import closing

from tfcall_opt.driver.files import STANDARD_STREAM, make_folder, write_text
from tfcall_opt.driver.job import Job, Outcome
from tfcall_opt.driver.settings import FAILURE, SUCCESS, Settings, worst
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.pipeline.manager import PassManager


def run_session(settings: Settings) -> int:
    manager, inputs = settings.manager(), settings.inputs or (STANDARD_STREAM,)
    settings.pass_names(settings.mlir_print_ir_before + settings.mlir_print_ir_after)
    destinations = _destinations(settings, inputs)
    _refuse_clashes(settings, inputs, destinations)
    if settings.dump_pass_pipeline:
        print(
            f"Pass Manager with {len(manager.root.steps)} passes:\n{manager.root.describe()}\n",
            file=sys.stderr,
        )
    if STANDARD_STREAM in inputs and os.isatty(0):
        print("Reading MLIR from the terminal; end it with Ctrl-D, or see --help.", file=sys.stderr)
    if settings.out_dir and not settings.diff:
        make_folder(settings.out_dir)
    status, reports, graphs = SUCCESS, [], []
    with closing(_outcomes(settings, manager, inputs)) as outcomes:
        for outcome, source, destination in zip(outcomes, inputs, destinations, strict=True):
            status = worst(status, _deliver(outcome, source, destination))
            reports += outcome.reports
            graphs += outcome.graphs
    if settings.report and reports:
        from tfcall_opt.reports.calls import merged_json

        write_text(settings.report, [merged_json(reports)])
    if settings.call_graph and graphs:
        write_text(settings.call_graph, graphs)
    return status


def _outcomes(
    settings: Settings, manager: PassManager, inputs: tuple[str, ...]
) -> Generator[Outcome, None, None]:
    columns = (os.get_terminal_size(2).columns or 80) if sys.stderr.isatty() else None
    if len(inputs) == 1:
        yield Job(settings, manager, columns).run(inputs[0])
    else:
        from tfcall_opt.driver.workers import outcomes

        yield from outcomes(settings, inputs, columns)


def _deliver(outcome: Outcome, source: str, destination: str) -> int:
    if outcome.status != SUCCESS or outcome.is_unchanged:
        return outcome.status
    try:
        write_text(destination, outcome.pieces(), is_only_copy=_identity(source) == _identity(destination))
    except OptError as error:
        print(error, file=sys.stderr)
        return FAILURE
    return SUCCESS


def _destinations(settings: Settings, inputs: tuple[str, ...]) -> list[str]:
    given = {"-o": settings.output, "--out-dir": settings.out_dir, "--in-place": settings.in_place or None}
    chosen = [flag for flag, value in given.items() if value is not None]
    if len(chosen) > 1:
        raise OptError(f"{' and '.join(chosen)} cannot be used together")
    if "" in (settings.output, settings.out_dir, settings.report, settings.call_graph):
        raise OptError("the name of a file or folder to write to is empty")
    if STANDARD_STREAM in inputs and (len(inputs) > 1 or settings.in_place or settings.out_dir):
        raise OptError("--in-place, --out-dir and several inputs need named files, not standard input")
    if settings.verify_diagnostics and settings.in_place:
        raise OptError(
            "--verify-diagnostics with --in-place would erase each piece that has an expected error"
        )
    if settings.diff:
        return [STANDARD_STREAM] * len(inputs)
    if settings.in_place:
        return [*inputs]
    if settings.out_dir:
        return [os.path.join(settings.out_dir, os.path.basename(path)) for path in inputs]
    if len(inputs) > 1 and settings.output != os.devnull:
        raise OptError(f"{len(inputs)} inputs need --in-place, --out-dir or --diff")
    return [settings.output or STANDARD_STREAM] * len(inputs)


def _identity(path: str) -> str:
    return path if path == STANDARD_STREAM else os.path.realpath(path)


def _refuse_clashes(settings: Settings, inputs: tuple[str, ...], destinations: list[str]) -> None:
    """No file may be written twice, and an input only with its own result."""
    reports = [
        (flag, path)
        for flag, path in (("--report", settings.report), ("--call-graph", settings.call_graph))
        if path
    ]
    read, writers = {_identity(path): path for path in inputs}, dict[str, str]()
    for writer, path in [*zip(inputs, destinations, strict=True), *reports]:
        target = _identity(path)
        if target == STANDARD_STREAM or (os.path.exists(target) and not os.path.isfile(target)):
            continue
        if target in writers:
            raise OptError(f"{writers[target]} and {writer} would both be written to {path}")
        if target in read and target != _identity(writer):
            raise OptError(f"the output of {writer} would overwrite the input {read[target]}")
        writers[target] = writer
