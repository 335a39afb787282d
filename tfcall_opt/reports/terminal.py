"""What is drawn with rich: the grouped explanation, the call tree and the progress bar."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text
from rich.tree import Tree

from tfcall_opt.ir.diagnostics import printable
from tfcall_opt.reports.calls import CallReport, blamed
from tfcall_opt.reports.graph import Node, plural

if TYPE_CHECKING:
    from tfcall_opt.inline.decisions import Decision
    from tfcall_opt.inline.rules import Reason

_MOST_ROWS = 6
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


def print_explanation(report: CallReport, columns: int) -> None:
    console, before, after = _console(columns), report.before, report.after

    def show(indent: int, *parts: str | tuple[str, str]) -> None:
        console.print(Padding(_text(*parts), (0, 0, 0, indent), expand=False))

    def show_rest(count: int, noun: str) -> None:
        if count > _MOST_ROWS:
            show(2, (f"and {plural(count - _MOST_ROWS, f'more {noun}')}; --report lists every call", "dim"))

    sizes = f"  {before.ops:,} → {plural(after.ops, 'op')},"
    sizes += f" {before.functions:,} → {plural(after.functions, 'function')}"
    show(
        0,
        (f"{plural(len(report.log.inlined), 'call')} inlined, {len(report.kept):,} kept", "bold"),
        (sizes, "dim"),
    )
    kept = [(call.reason, call) for call in report.kept if call.reason]
    dropped = [(note, call) for call in report.log.inlined for note in call.notes]
    for title, colour, findings in (("Kept", "red", kept), ("Inlined, but", "yellow", dropped)):
        for code, groups in _grouped(findings).items():
            total = sum(map(len, groups.values()))
            console.line()
            show(0, (f"{title}: {code}", f"bold {colour}"), (f"  {plural(total, 'call')}", "dim"))
            for group in sorted(groups.values(), key=len, reverse=True)[:_MOST_ROWS]:
                reason, call = group[0]
                others = f" and {len(group) - 1:,} more" * (len(group) > 1)
                callee = f"@{call.callee}" if call.callee else "a call"
                show(2, (callee, "cyan"), f" in @{call.caller} ", (f"{call.location.place}{others}", "dim"))
                show(4, reason.message)
                if reason.culprit:
                    show(4, ("blame ", "dim"), blamed(reason), (f" {reason.culprit.location.place}", "dim"))
                if reason.flag:
                    show(4, ("try   ", "dim"), (reason.flag, "green"))
            show_rest(len(groups), "callee")
    if callees := Counter(call.callee for call in report.log.inlined):
        console.line()
        show(0, ("Inlined", "bold green"))
        for callee, count in callees.most_common(_MOST_ROWS):
            show(2, (f"@{callee}", "cyan"), (f"  {plural(count, 'call')}", "dim"))
        show_rest(len(callees), "callee")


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
) -> Iterator[tuple[Callable[[], None], Callable[[], AbstractContextManager[None]]]]:
    """Gives a function to count one file, and a context in which other output may be written."""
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
        yield lambda: progress.update(task, advance=1, refresh=True), paused
