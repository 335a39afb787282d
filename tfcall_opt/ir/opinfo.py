"""What all operations of one name have in common."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tfcall_opt.ir.context import Context
    from tfcall_opt.ir.core import Block, Operation, Value
    from tfcall_opt.ir.dialect import Dialect
    from tfcall_opt.ir.facts import Effects, OpFacts
    from tfcall_opt.rewrite.rewriter import Folder, Pattern

# An unregistered op's `<{...}>` is kept among its attributes, under a name that no attribute can have.
OPAQUE_PROPERTIES = ""


class OpInfo:
    """Facts come from the op table, and behaviour from the dialect's module."""

    def __init__(self, name: str, dialect: Dialect, facts: OpFacts | None) -> None:
        self.name = name
        self.dialect = dialect
        self.registered = facts is not None and facts.get("registered", True)
        facts = facts or {}
        self.operand_groups: Sequence[str] = facts.get("operands", ())
        self.result_groups: Sequence[str] = facts.get("results", ())
        is_variadic = any(group.startswith("*") for group in (*self.operand_groups, *self.result_groups))
        self.fixed_counts = None if is_variadic else (len(self.operand_groups), len(self.result_groups))
        self.region_count = facts.get("regions", 0)
        self.successor_count = facts.get("successors", 0)
        self.inherent: Mapping[str, str] = facts.get("attributes", {})
        self.required: Sequence[str] = facts.get("required", ())
        self.defaults: Mapping[str, str] = facts.get("defaults", {})
        self.parents: Sequence[str] = facts.get("parents", ())
        self.effects: Effects = facts.get("effects", "unknown")
        self.traits = frozenset(facts.get("traits", ()))
        self.is_terminator = "IsTerminator" in self.traits
        self.needs_terminator = self.registered and "NoTerminator" not in self.traits
        self.is_constant = "ConstantLike" in self.traits
        self.is_commutative = "IsCommutative" in self.traits
        self.is_isolated = "IsIsolatedFromAbove" in self.traits
        self.is_symbol_table = "SymbolTable" in self.traits
        self.is_function = "FunctionOpInterface" in self.traits
        # For an op whose declared effects do not tell the whole truth.
        self.actual_effects: Callable[[Operation, Context], Effects] | None = None
        # The attribute that names the callee, if this is a direct call.
        self.callee_attribute: str | None = None
        # The operands that go to a successor's arguments, given the successor's index.
        self.successor_operands: Callable[[Operation, int], range] | None = None
        # Sends one successor edge to a block, with these values for its arguments.
        self.retarget: Callable[[Operation, int, Block, Sequence[Value]], None] | None = None
        # Whether the constants in its regions stay there, although it is not isolated.
        self.keeps_constants = False
        # Names for results to print in place of numbers, by the index of each group's first result.
        self.result_names: Callable[[Operation], Mapping[int, str]] | None = (
            _group_names if "OpAsmOpInterface" in self.traits and len(self.result_groups) > 1 else None
        )
        self.group_names: dict[tuple[int, object], Mapping[int, str]] = {}
        # A name for the arguments of its regions to print in place of `arg`.
        self.argument_name: str | None = None
        # The dialect whose prefix may be left out directly inside this op.
        self.default_dialect = ""
        self.folders: list[Folder] = []
        self.patterns: list[Pattern] = []

    def __repr__(self) -> str:
        return f"<OpInfo {self.name}>"


def group_ranges(op: Operation, kind: Literal["operand", "result"]) -> dict[str, range]:
    """Which operands or results belong to each group that the op declares."""
    is_operand = kind == "operand"
    groups = op.info.operand_groups if is_operand else op.info.result_groups
    sizes: Sequence[int] | None = getattr(op.attrs.get(f"{kind}SegmentSizes"), "values", None)
    if sizes is None or f"{kind}SegmentSizes" not in op.info.inherent:
        variadic = sum(group.startswith("*") for group in groups)
        share = (len(op.operands if is_operand else op.results) - len(groups) + variadic) // max(variadic, 1)
        sizes = [share if group.startswith("*") else 1 for group in groups]
    ranges, start = {}, 0
    for group, size in zip(groups, sizes, strict=True):
        ranges[group.removeprefix("*")] = range(start, start + size)
        start += size
    return ranges


def _group_names(op: Operation) -> Mapping[int, str]:
    info = op.info
    key = len(op.results), op.attrs.get("resultSegmentSizes")
    if key not in info.group_names:
        info.group_names[key] = {at[0]: name for name, at in group_ranges(op, "result").items() if at}
    return info.group_names[key]
