"""What one input's job has to show for itself. A worker process sends it back."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from tfcall_opt.driver.settings import SUCCESS, worst
from tfcall_opt.ir.diagnostics import Diagnostic


class Outcome:
    def __init__(self) -> None:
        self.status = SUCCESS
        # With `--diff`, the lines to show.
        self.diff: list[str] = []
        # One of each for every module that got through its pipeline.
        self.reports: list[dict[str, Any]] = []
        self.graphs: list[str] = []

    def tell(self, diagnostics: Sequence[Diagnostic], status: int = SUCCESS) -> None:
        sys.stderr.write("".join([f"{diagnostic}\n" for diagnostic in diagnostics]))
        self.status = worst(self.status, status)
