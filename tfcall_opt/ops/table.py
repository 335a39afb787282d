"""The op tables: files with one line of JSON for each op, decoded when the op is first seen."""

from __future__ import annotations

import json
import os
from bisect import bisect_left
from functools import cache
from typing import Any

from tfcall_opt.ir.opinfo import OpFacts, OpInfo

FACTS = "ops.jsonl"


def table_path(table: str) -> str:
    return os.path.join(os.path.dirname(__file__), table)


@cache
def _rows(table: str) -> bytes:
    with open(table_path(table), "rb") as file:
        return file.read()


def row(table: str, name: str) -> Any:
    """The lines are sorted. Bisecting for the few ops of a run is quicker than splitting the table."""
    rows, opening = _rows(table), f"[{json.dumps(name)},".encode()

    def opening_at(offset: int) -> bytes:
        start = rows.rfind(b"\n", 0, offset) + 1
        return rows[start : start + len(opening)]

    start = bisect_left(range(len(rows)), opening, key=opening_at)
    if not rows.startswith(opening, start):
        return None
    return json.loads(rows[start : rows.index(b"\n", start)].decode())[1]


def op_facts(name: str) -> OpFacts | None:
    facts: OpFacts | None = row(FACTS, name)
    return facts


def describe(name: str) -> OpInfo:
    return OpInfo(name, op_facts(name))
