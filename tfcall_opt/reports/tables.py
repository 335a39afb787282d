"""Tables as a result of the command: drawn with rich on a terminal, and plain in a pipe or a file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfcall_opt.formats.output.files import STANDARD_STREAM, write_text
from tfcall_opt.ir.diagnostics import printable
from tfcall_opt.ir.types import Shape, spell_size


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]
    # The rows are indented under it.
    title: str = ""
    header: Sequence[str] = ()


def spelled_shape(shape: Shape | None) -> str:
    return "[...]" if shape is None else f"[{', '.join(map(spell_size, shape))}]"


def write_tables(path: str, tables: Sequence[Table]) -> None:
    if path == STANDARD_STREAM and os.isatty(1):
        _draw(tables)
    else:
        write_text(path, [f"{line}\n" for table in tables for line in _lines(table)])


def _lines(table: Table) -> Iterator[str]:
    rows = [[*map(printable, row)] for row in (table.header, *table.rows) if row]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from [printable(table.title)] if table.title else []
    for row in rows:
        yield "  " * bool(table.title) + "  ".join(map(str.ljust, row, widths)).rstrip()


def _draw(tables: Sequence[Table]) -> None:
    """Each cell is a `Text`, so that names from a model are never read as markup."""
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Column
    from rich.table import Table as Drawn
    from rich.text import Text

    console = Console(highlight=False)
    for table in tables:
        if table.title:
            console.print(Text(printable(table.title), "bold"))
        titles = table.header or [""] * len(table.rows[0] if table.rows else ())
        columns = [
            Column(title, overflow="fold", style="" if at else "cyan") for at, title in enumerate(titles)
        ]
        drawn = Drawn(*columns, box=None, show_header=bool(table.header), pad_edge=False)
        for row in table.rows:
            drawn.add_row(*[Text(printable(cell)) for cell in row])
        if table.rows:
            console.print(Padding(drawn, (0, 0, 0, 2 * bool(table.title)), expand=False))
