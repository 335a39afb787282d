"""What the op table says that an operation must look like."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.python_values import KINDS
from tfcall_opt.ir.symbols import SymbolTables


def check_signature(op: Operation) -> None:
    """Attributes and numbers of operands and results: the same for all ops that agree in them."""
    info = op.info
    for name in info.required:
        if name not in op.attrs:
            raise op.error(f"needs attribute '{name}'")
    for name, value in op.attrs.entries:
        kind = KINDS.get(info.inherent.get(name, ""))
        if kind and not kind[1](value):
            raise op.error(f"needs attribute '{name}' to be {kind[0]}")
    if (len(op.operands), len(op.results)) != info.fixed_counts:
        _check_groups(op, "operand", info.operand_groups, len(op.operands))
        _check_groups(op, "result", info.result_groups, len(op.results))


def _check_groups(op: Operation, noun: str, groups: Sequence[str], count: int) -> None:
    single = [not group.startswith("*") for group in groups]
    if f"{noun}SegmentSizes" in op.info.inherent:
        stated = op.get(f"{noun}SegmentSizes", DenseArrayAttr)
        sizes = stated.values if stated else (0,) * len(groups)
        fits = len(sizes) == len(groups) and all(
            n == 1 if one else n >= 0 for n, one in zip(sizes, single, strict=True)
        )
        if not fits or sum(sizes) != count:
            raise op.error(f"has {count} {noun}s, which '{noun}SegmentSizes' does not describe")
    elif count < sum(single) or (count > len(groups) and all(single)):
        raise op.error(f"has {count} {noun}s, but needs {'' if all(single) else 'at least '}{sum(single)}")


def check_placement(op: Operation, symbols: SymbolTables) -> None:
    """Parent, position, successors and regions."""
    info = op.info
    if info.parents and ((parent := op.parent) is None or parent.info.name not in info.parents):
        raise op.error(f"must be directly inside {' or '.join(info.parents)}")
    if info.is_terminator and op.next is not None:
        raise op.error("is a terminator, so it must be the last operation of its block")
    if len(op.successors) != info.successor_count >= 0:
        raise op.error(f"has {len(op.successors)} successors, but needs {info.successor_count}")
    if len(op.regions) != info.region_count >= 0:
        raise op.error(f"has {len(op.regions)} regions, but needs {info.region_count}")
    for region in op.regions:
        blocks = region.blocks
        if len(blocks) != 1 and "SingleBlock" in info.traits:
            raise op.error("needs exactly one block in each region")
        if blocks and blocks[0].arguments and "NoRegionArguments" in info.traits:
            raise op.error("may not have region arguments")
