"""What is drawn with rich: the explanation, the table of op counts, the call tree and the progress bar."""

from __future__ import annotations

import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from tfcall_opt.ir.diagnostics import printable
from tfcall_opt.ir.locations import Location
from tfcall_opt.pipeline.findings import Census, Findings, VariableOutcome, WeightOutcome
from tfcall_opt.reports.calls import CallReport, blamed
from tfcall_opt.reports.diagnostics import how_stored, plural, weights_summary
from tfcall_opt.reports.graph import Node
from tfcall_opt.reports.python_lines import python_line

if TYPE_CHECKING:
    from tfcall_opt.inline.decisions import Decision
    from tfcall_opt.inline.rules import Reason

_MOST_ROWS = 6
_MOST_OPS = 14
# A deeper function is drawn as a tree of its own, so that lines keep their room.
_MOST_LEVELS = 6
_UNWRAPPED = 10_000


def _console(columns: int | None) -> Console:
    return Console(
        file=sys.stderr, force_terminal=bool(columns), width=columns or _UNWRAPPED, highlight=False
    )


def _text(*parts: str | tuple[str, str]) -> Text:
    """Names from the input are never read as markup."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*[(printable(text), style) for text, style in styled], overflow="fold")


class _Page:
    def __init__(self, columns: int) -> None:
        self.console = _console(columns)

    def show(self, indent: int, *parts: str | tuple[str, str]) -> None:
        self.console.print(Padding(_text(*parts), (0, 0, 0, indent), expand=False))

    def heading(self, title: str, colour: str, detail: str = "") -> None:
        self.console.line()
        self.show(0, (title, f"bold {colour}"), (f"  {detail}" * bool(detail), "dim"))

    def rest(self, count: int, noun: str) -> None:
        if count > _MOST_ROWS:
            self.show(2, (f"and {plural(count - _MOST_ROWS, f'more {noun}')}; --report lists all", "dim"))

    def python_line(self, location: Location) -> None:
        if frame := python_line(location):
            self.show(4, ("from  ", "dim"), f"{frame.file}:{frame.line}")

    def blame(self, culprit: str, location: Location) -> None:
        self.show(4, ("blame ", "dim"), culprit, (_place(location), "dim"))
        self.python_line(location)

    def command(self, words: Sequence[str]) -> None:
        """Lines end in backslashes, so that it can be pasted."""
        lines = [" "]
        for word in map(shlex.quote, words):
            if lines[-1].strip() and len(f"{lines[-1]} {word} \\") > self.console.width:
                lines[-1:] = f"{lines[-1]} \\", "   "
            lines[-1] += f" {word}"
        for line in lines:
            self.console.print(_text((line, "green")), soft_wrap=True)


def _place(location: Location) -> str:
    return f" {location.place}" if location.place else ""


def print_explanation(
    report: CallReport, findings: Findings, command: Sequence[str] | None, columns: int
) -> None:
    page, before, after = _Page(columns), report.before, report.after
    sizes = f"  {before.ops:,} → {plural(after.ops, 'op')},"
    sizes += f" {before.functions:,} → {plural(after.functions, 'function')}"
    summary = f"{plural(len(report.log.inlined), 'call')} inlined, {len(report.kept):,} kept"
    page.show(0, (summary, "bold"), (sizes, "dim"))
    _show_calls(page, "Kept", "red", [(call.reason, call) for call in report.kept if call.reason])
    dropped = [(note, call) for call in report.log.inlined for note in call.notes]
    _show_calls(page, "Inlined, but", "yellow", dropped)
    if callees := Counter(call.callee for call in report.log.inlined):
        page.heading("Inlined", "green")
        for callee, count in callees.most_common(_MOST_ROWS):
            page.show(2, (f"@{callee}", "cyan"), (f"  {plural(count, 'call')}", "dim"))
        page.rest(len(callees), "callee")
    if findings.variables:
        _show_variables(page, findings.variables)
    if findings.weights:
        _show_weights(page, findings.weights)
    if findings.remarks:
        page.heading("Remarks", "yellow")
        for remark in findings.remarks[:_MOST_ROWS]:
            page.show(2, remark.message, (_place(remark.location), "dim"))
        page.rest(len(findings.remarks), "remark")
    if command:
        page.heading("Try", "green")
        page.command(command)


def _show_calls(page: _Page, title: str, colour: str, findings: Sequence[Finding]) -> None:
    for code, groups in _grouped(findings).items():
        page.heading(f"{title}: {code}", colour, plural(sum(map(len, groups.values())), "call"))
        for group in sorted(groups.values(), key=len, reverse=True)[:_MOST_ROWS]:
            reason, call = group[0]
            where = _place(call.location) + f" and {len(group) - 1:,} more" * (len(group) > 1)
            callee = f"@{call.callee}" if call.callee else "a call"
            page.show(2, (callee, "cyan"), f" in @{call.caller}", (where, "dim"))
            page.python_line(call.location)
            page.show(4, reason.message)
            if reason.culprit:
                page.blame(blamed(reason), reason.culprit.location)
            if reason.flag:
                page.show(4, ("needs " if call.reason else "keep  ", "dim"), (reason.flag, "green"))
        page.rest(len(groups), "callee")


def _show_variables(page: _Page, variables: Sequence[VariableOutcome]) -> None:
    kept = [variable for variable in variables if variable.reason]
    page.heading(
        "Variables",
        "yellow" if kept else "green",
        f"{len(variables) - len(kept):,} frozen, {len(kept):,} kept",
    )
    for variable in kept[:_MOST_ROWS]:
        page.show(2, (variable.name, "cyan"), (f"  {variable.reason}", "dim"))
        page.show(4, variable.message)
        if variable.culprit:
            page.blame(variable.culprit, variable.culprit_location)
    page.rest(len(kept), "variable")


def _show_weights(page: _Page, weights: Sequence[WeightOutcome]) -> None:
    page.heading("Weights", "green", weights_summary(weights))
    for weight in sorted(weights, key=lambda weight: (-weight.error, -weight.bytes))[:_MOST_ROWS]:
        page.show(2, (weight.name, "cyan"))
        page.show(4, how_stored(weight))
    page.rest(len(weights), "weight")


def print_census(name: str, before: Census, after: Census, columns: int) -> None:
    """The ops whose counts changed most, then the totals."""
    old, new = Counter(before.ops), Counter(after.ops)
    names = sorted(old | new, key=lambda name: (-abs(old[name] - new[name]), -new[name], name))
    shown, others = names[:_MOST_OPS], names[_MOST_OPS:]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    table.add_column(_text(f"Ops of {name}"), overflow="fold")
    for title in ("Before", "After"):
        table.add_column(title, justify="right", no_wrap=True)

    def add(name: str, first: int, second: int, style: str = "") -> None:
        colour = "green" if second < first else "yellow" if second > first else ""
        table.add_row(_text(name), f"{first:,}", Text(f"{second:,}", colour), style=style)

    for name in shown:
        add(name, old[name], new[name])
    if others:
        add(
            plural(len(others), "other kind"), sum(old[n] for n in others), sum(new[n] for n in others), "dim"
        )
    add("All ops", old.total(), new.total(), "bold")
    add("Bytes of constants", before.constant_bytes, after.constant_bytes, "bold")
    _console(columns).print(table)


Finding = tuple["Reason", "Decision"]


def _grouped(findings: Sequence[Finding]) -> dict[str, dict[tuple[str, str], list[Finding]]]:
    """By reason code, then by callee and message."""
    groups: dict[str, dict[tuple[str, str], list[Finding]]] = {}
    for reason, call in findings:
        groups.setdefault(reason.code, {}).setdefault((call.callee, reason.message), []).append(
            (reason, call)
        )
    return groups


def print_call_tree(nodes: Sequence[Node], columns: int | None) -> None:
    """Each function is opened once, under the first edge that leads to it."""
    console, opened = _console(columns), set()

    def title(node: Node) -> tuple[tuple[str, str], ...]:
        return (node.name, "bold cyan" if node.is_public else "cyan"), (f"  {', '.join(node.details)}", "dim")

    def grow(tree: Tree, number: int, level: int) -> Tree:
        opened.add(number)
        for edge, count in nodes[number].edges.items():
            target = nodes[edge.target]
            is_open = edge.target not in opened and (level < _MOST_LEVELS or not target.edges)
            elsewhere = f"  (see {'above' if edge.target in opened else 'below'})" * (
                not is_open and bool(target.edges)
            )
            reason = (f"  kept: {edge.reason}" * bool(edge.reason), "red")
            branch = tree.add(
                _text(*title(target), f"  via {' '.join(edge.label(count))}", reason, (elsewhere, "dim"))
            )
            if is_open:
                grow(branch, edge.target, level + 1)
            elif edge.target not in opened:
                roots.append(edge.target)
        return tree

    named = {edge.target for node in nodes for edge in node.edges}
    roots = sorted(
        range(len(nodes)), key=lambda number: (number not in named, nodes[number].is_public, -number)
    )
    while roots:
        if (root := roots.pop()) not in opened:
            console.print(grow(Tree(_text(*title(nodes[root]))), root, 1))


@contextmanager
def progress_bar(
    total: int, columns: int
) -> Iterator[tuple[Callable[[], None], Callable[[], AbstractContextManager[None]], Callable[[], None]]]:
    """Gives a function to count one file, a context for other output, and a function that clears the bar."""
    parts = "Optimizing", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    progress = Progress(
        *parts,
        console=_console(columns),
        transient=True,
        auto_refresh=False,
        redirect_stderr=False,
        redirect_stdout=False,
    )
    task = progress.add_task("", total=total)

    @contextmanager
    def paused() -> Iterator[None]:
        progress.stop()
        yield
        progress.start()

    with progress:
        yield lambda: progress.update(task, advance=1, refresh=True), paused, progress.stop
