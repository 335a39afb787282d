from __future__ import annotations

import json
import sys
from collections import Counter

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import printable
from tfcall_opt.pipeline.base import Pass, option


class PrintOpStats(Pass, anchor="any"):
    """Print how often each op occurs, on standard error."""

    json: bool = option(False, "Print the counts as JSON.")

    def run(self, root: Operation) -> None:
        counts = dict(sorted(Counter(op.name for op in root.walk()).items()))
        print(
            json.dumps(counts, indent=2, separators=(",", " : ")) if self.json else _table(counts),
            file=sys.stderr,
        )


def _table(counts: dict[str, int]) -> str:
    """The names are lined up on their first dot."""
    rows = [(*printable(name).partition(".")[::2], count) for name, count in counts.items()]
    left, right = (max(len(str(row[column])) for row in rows) for column in (0, 1))
    lines = [f"  {dialect:>{left}}.{name:<{right}} , {count}" for dialect, name, count in rows]
    return "\n".join(["Operations encountered:", "-" * 23, *lines])
