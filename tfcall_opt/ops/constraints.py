"""The dtypes, ranks and attribute values that a tf op takes: what either tf-opt or the runtime accepts."""

from typing import TypedDict

from tfcall_opt.ops.table import row

CONSTRAINTS = "constraints.jsonl"
ANY_DTYPE = "*"


class AttributeLimits(TypedDict, total=False):
    kind: str  # "f32", "i32", "i64", "shape", "string" or "type"
    item: str  # the same, for each item of an array
    least: int  # of a number, or of an array's length
    choices: list[str]


class ValueLimits(TypedDict, total=False):
    dtypes: str  # their names, or `ANY_DTYPE`; if absent, it need not be a tensor
    tie: str  # values with the same one have the same dtype
    ranks: list[int | None]  # the lowest, and the highest if there is one


class Constraints(TypedDict):
    attributes: dict[str, AttributeLimits]
    values: list[ValueLimits]  # for each group of operands, and then of results


def op_constraints(name: str) -> Constraints | None:
    found: Constraints | None = row(CONSTRAINTS, name)
    return found
