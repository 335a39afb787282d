"""What the passes of one run have to tell the user, besides what became of each call."""

from collections.abc import Mapping
from typing import NamedTuple

from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.locations import UNKNOWN, Location


class VariableOutcome(NamedTuple):
    name: str
    location: Location
    # Empty if it became a constant or went. Otherwise stable, such as "written": reports carry it.
    reason: str = ""
    message: str = ""
    # The op that keeps it a variable.
    culprit: str = ""
    culprit_location: Location = UNKNOWN


class Census(NamedTuple):
    ops: Mapping[str, int]  # by name
    constant_bytes: int


class Findings:
    def __init__(self) -> None:
        # Shown by `--explain`.
        self.remarks: list[Diagnostic] = []
        self.variables: list[VariableOutcome] = []
        # The module before the first `--simplify`, and after the last.
        self.simplified: tuple[Census, Census] | None = None
