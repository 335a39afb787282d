"""Watching a pipeline run: IR dumps, verification after each pass, timing and statistics."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from tfcall_opt.driver.settings import Settings
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Nest, Pass
from tfcall_opt.pipeline.manager import Observer
from tfcall_opt.program import Program
from tfcall_opt.syntax.printer import print_file

if TYPE_CHECKING:
    from tfcall_opt.driver.progress import StatusLine


def observers_for(
    program: Program, settings: Settings, phases: Phases, verifies_each: bool
) -> list[Observer]:
    """The timer goes last, so that it does not count the others."""
    dumps = _Dumps(program, settings)
    wanted = (
        (phases.status_line, True),
        (dumps, dumps.is_wanted),
        (_VerifyEach(program), verifies_each),
        (phases.timer, settings.mlir_timing),
    )
    return [observer for observer, is_wanted in wanted if observer and is_wanted]


class Phases:
    """Times the parts of a job, and with `columns` shows on a terminal of that width which one it is in."""

    def __init__(self, columns: int | None) -> None:
        self.timer = Timer()
        self.status_line: StatusLine | None = None
        if columns:
            from tfcall_opt.driver.progress import StatusLine

            self.status_line = StatusLine(columns)

    @contextmanager
    def of(self, name: str, activity: str, *, is_shown: bool = True) -> Iterator[None]:
        """One without a name is not timed."""
        line = self.status_line
        with (
            line.showing(activity) if line and is_shown else nullcontext(),
            self.timer.phase(name) if name else nullcontext(),
        ):
            yield


class _VerifyEach(Observer):
    def __init__(self, program: Program) -> None:
        self._program = program

    def after(self, step: Pass, op: Operation) -> None:
        self._program.verify(op, f"--{step.name}")


class _Dumps(Observer):
    def __init__(self, program: Program, settings: Settings) -> None:
        self._program = program
        self._settings = settings
        everything = set(settings.registry().names())
        self._before = settings.pass_names(settings.mlir_print_ir_before)
        self._after = settings.pass_names(settings.mlir_print_ir_after)
        if settings.mlir_print_ir_before_all:
            self._before = everything
        if settings.mlir_print_ir_after_all or (settings.mlir_print_ir_after_change and not self._after):
            self._after = everything
        self.is_wanted = bool(self._before or self._after)
        self._earlier: list[str] = []

    def before(self, step: Pass, op: Operation) -> None:
        if step.name in self._before:
            self._dump("Before", step, self._text(op))
        if step.name in self._after and self._settings.mlir_print_ir_after_change:
            self._earlier.append(self._text(op))

    def after(self, step: Pass, op: Operation) -> None:
        if step.name in self._after:
            text = self._text(op)
            if not self._earlier or self._earlier.pop() != text:
                self._dump("After", step, text)

    def _text(self, op: Operation) -> str:
        root, options = self._program.op, self._settings.print_options
        if op is root or self._settings.mlir_print_ir_module_scope:
            return "".join(print_file(root, self._program.context, options)) + "\n"
        return "".join(print_file(op, self._program.context, options._replace(local_scope=True)))

    def _dump(self, when: str, step: Pass, text: str) -> None:
        print(
            f"// -----// IR Dump {when} {type(step).__name__} ({step.name}) //----- //\n{text}",
            file=sys.stderr,
        )


class Timer(Observer):
    """Adds up wall time by phase. A pass that runs inside another is listed under it."""

    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._open: list[tuple[object, float]] = []
        self._seconds: dict[tuple[object, ...], float] = {}

    def before(self, step: Pass, op: Operation) -> None:
        self._begin(step)

    def after(self, step: Pass, op: Operation) -> None:
        self._end()

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self._open.clear()
        self._begin(name)
        yield
        self._end()

    def _begin(self, key: object) -> None:
        self._open.append((key, time.perf_counter()))
        self._seconds.setdefault(tuple([key for key, _ in self._open]), 0.0)

    def _end(self) -> None:
        path = tuple([key for key, _ in self._open])
        self._seconds[path] += time.perf_counter() - self._open.pop()[1]

    def report(self) -> str:
        total = time.perf_counter() - self._start
        rows = [
            (
                "  " * (len(path) - 1) + (path[-1] if isinstance(path[-1], str) else type(path[-1]).__name__),
                seconds,
            )
            for path, seconds in self._seconds.items()
        ]
        counted = sum(seconds for path, seconds in self._seconds.items() if len(path) == 1)
        rows += [("Rest", total - counted), ("Total", total)]
        lines = [f"  {seconds:8.4f} ({seconds / total:6.1%})  {name}" for name, seconds in rows]
        head = [f"  Total Execution Time: {total:.4f} seconds", "", "  ----Wall Time----  ----Name----"]
        return "\n".join([_banner("Execution time report"), *head, *lines])


def pipeline_report(root: Nest) -> str:
    return f"Pass Manager with {len(root.steps)} passes:\n{root.describe()}\n"


def statistics_report(root: Nest) -> str:
    lines = [_banner("Pass statistics report")]
    for step in root.passes():
        lines += [type(step).__name__, *[f"  (S) {n} {name}" for name, n in sorted(step.statistics.items())]]
    return "\n".join(lines) + "\n"


def _banner(title: str) -> str:
    rule = f"==={'-' * 73}==="
    return f"{rule}\n{' ' * 25}... {title} ...\n{rule}"
