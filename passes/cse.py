from __future__ import annotations

from tfcall_opt.analysis.dominance import dominating_scopes
from tfcall_opt.analysis.effects import HARMLESS, has_only, is_pure, is_removable
from tfcall_opt.ir.core import Block, Operation, Region
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.rewrite.folding import is_elided

Key = tuple[object, ...]


class CSE(Pass, anchor="any"):
    """Merge ops that compute the same value, and erase unused ones.

    Two reads are merged only within a block, and only if nothing between them may write.
    """

    def run(self, op: Operation) -> None:
        self._doomed: list[Operation] = []
        for region in op.regions:
            self._region(region, {})
        for doomed in self._doomed:
            if doomed.block is not None:
                doomed.discard()

    def _region(self, region: Region, known: dict[Key, Operation]) -> None:
        """`known` holds the ops that dominate the current one, oldest first."""
        for block in dominating_scopes(region, known):
            self._block(block, known)

    def _block(self, block: Block, known: dict[Key, Operation]) -> None:
        reads: dict[Key, Operation] = {}
        for op in block:
            is_opaque = op.info.is_isolated or not op.info.registered
            for region in op.regions:
                self._region(region, {} if is_opaque else known)
            if not op.is_used() and is_removable(op, self.context):
                self._doomed.append(op)
                self.statistics["num-dce'd"] += 1
            elif not has_only(op, HARMLESS, self.context):
                reads.clear()
            elif (
                not op.info.is_terminator
                and not op.regions
                and op.info.effects != "allocate"
                and not is_elided(op.attrs)
            ):
                operands = (
                    sorted(op.operands, key=id)
                    if op.info.is_commutative and len(op.operands) == 2
                    else op.operands
                )
                key = (op.info, op.attrs, op.result_types, *operands)
                first = (known if is_pure(op, self.context) else reads).setdefault(key, op)
                if first is not op:
                    for result, replacement in zip(op.results, first.results, strict=True):
                        result.replace_uses(replacement)
                    self._doomed.append(op)
                    self.statistics["num-cse'd"] += 1
