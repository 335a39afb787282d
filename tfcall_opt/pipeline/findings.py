"""What the passes of one run have to tell the user, besides what became of each call."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.elements import ElementsAttr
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


class CarriedVariable(NamedTuple):
    """A variable whose value the clients of one signature now hand from call to call."""

    name: str
    signature: str
    # The keys of the input and the output. Empty if the signature does not read it, or does not write it.
    input: str
    output: str
    # What it holds when the model is loaded, if that is known.
    first: ElementsAttr | None


class WeightOutcome(NamedTuple):
    name: str
    location: Location
    shape: tuple[int, ...]
    bytes_before: int
    bytes: int  # with its scales
    type: str  # numpy's name for what is stored
    scales: int = 0
    error: float = 0.0  # as a share of its norm
    # Empty if it was quantized. Otherwise stable, such as "small": reports carry it.
    reason: str = ""


class Census(NamedTuple):
    ops: Mapping[str, int]  # by name
    constant_bytes: int


class Findings:
    def __init__(self) -> None:
        # Shown by `--explain`.
        self.remarks: list[Diagnostic] = []
        self.variables: list[VariableOutcome] = []
        self.carried: list[CarriedVariable] = []
        # The module before the first `--simplify`, and after the last.
        self.simplified: tuple[Census, Census] | None = None
        self.weights: list[WeightOutcome] = []
        # Whether a pass has changed results on purpose, by more than rounding.
        self.is_lossy = False
        # Whether a pass has removed assertions, so that the result may answer where the input fails.
        self.drops_checks = False

    def add_variables(self, outcomes: Sequence[VariableOutcome]) -> None:
        """From one more round of freezing, which has decided anew on those that stayed."""
        self.variables = [*[earlier for earlier in self.variables if not earlier.reason], *outcomes]
