"""The op table: one line of JSON for each op, decoded when the op is first seen."""

from __future__ import annotations

import json
import os
from bisect import bisect_left
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfcall_opt.ir.facts import OpFacts

TABLE_PATH = os.path.join(os.path.dirname(__file__), "ops.jsonl")


@cache
def _sorted_rows() -> list[str]:
    with open(TABLE_PATH, encoding="utf-8") as table:
        return table.read().splitlines()


def op_facts(name: str) -> OpFacts | None:
    rows, prefix = _sorted_rows(), f'["{name}",'
    index = bisect_left(rows, prefix)
    if index == len(rows) or not rows[index].startswith(prefix):
        return None
    facts: OpFacts = json.loads(rows[index])[1]
    return facts
