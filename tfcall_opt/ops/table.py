"""The op tables: sorted files with one line of JSON for each op, decoded when the op is first seen."""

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
def _sorted_rows(table: str) -> list[str]:
    with open(table_path(table), encoding="utf-8") as file:
        return file.read().splitlines()


def row(table: str, name: str) -> Any:
    rows, prefix = _sorted_rows(table), f'["{name}",'
    index = bisect_left(rows, prefix)
    return json.loads(rows[index])[1] if index < len(rows) and rows[index].startswith(prefix) else None


def op_facts(name: str) -> OpFacts | None:
    facts: OpFacts | None = row(FACTS, name)
    return facts


def describe(name: str) -> OpInfo:
    return OpInfo(name, op_facts(name))
