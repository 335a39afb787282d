"""Taking results away from an op with regions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.rewrite.rewriter import Rewriter


def forward_results(
    op: Operation, forwarded: Mapping[int, Value], terminators: Sequence[Operation], rewriter: Rewriter
) -> None:
    """Use outside values in place of some results of `op`, and drop those from it and its terminators."""
    for index, value in forwarded.items():
        rewriter.replace_uses(op.results[index], value)
    for end in terminators:
        rewriter.set_operands(
            end, [value for index, value in enumerate(end.operands) if index not in forwarded]
        )
    op.remove_results(forwarded)
    rewriter.revisit(op)
