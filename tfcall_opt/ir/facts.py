"""The shape of the op table. Only type checkers and the table's generator import this."""

from typing import Literal, TypedDict

# "read" and "allocate" may be erased when unused; "nested" has the effects of what its regions hold.
Effects = Literal["none", "read", "allocate", "nested", "unknown"]


class OpFacts(TypedDict, total=False):
    """One row of the op table. In `operands` and `results`, `*name` is a group of any size."""

    registered: bool  # false for an op that TensorFlow's runtime knows but its MLIR dialect does not
    operands: list[str]
    results: list[str]
    regions: int  # -1 for any number
    successors: int  # likewise
    attributes: dict[str, str]  # the kind of each inherent attribute, by MLIR's class name
    required: list[str]
    defaults: dict[str, str]  # spelled as MLIR; only those that are stored, and so print, when left out
    parents: list[str]
    traits: list[str]
    effects: Effects
