"""Merging ops that compute the same value, and erasing unused ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcall_opt.analysis.dominance import dominating_scopes
from tfcall_opt.analysis.effects import Effects, declared_effects, is_structural
from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region
from tfcall_opt.rewrite.folding import is_elided

_Key = tuple[object, ...]


class Merger:
    """With `effects_of` for `effects`, it also takes ops that only an OpDef or a callee shows harmless.

    Ops may differ in the attributes named by `hints`.
    """

    def __init__(
        self,
        context: Context,
        effects: Callable[[Operation, Context], Effects] = declared_effects,
        hints: Sequence[str] = (),
    ) -> None:
        self._context = context
        self._effects = effects
        self._hints = hints
        self._doomed: list[Operation] = []
        self.erased = self.merged = 0

    def run(self, root: Operation) -> None:
        with Guarded(root, self._context):
            for region in root.regions:
                self._region(region, {})
            for doomed in self._doomed:
                if doomed.block is not None:
                    doomed.discard()
        self._doomed = []

    def _region(self, region: Region, known: dict[_Key, Operation]) -> None:
        """`known` holds the ops that dominate the current one, oldest first."""
        for block in dominating_scopes(region, known):
            self._block(block, known)

    def _block(self, block: Block, known: dict[_Key, Operation]) -> None:
        reads: dict[_Key, Operation] = {}
        for op in block:
            is_opaque = op.info.is_isolated or not op.info.registered
            for region in op.regions:
                self._region(region, {} if is_opaque else known)
            effects = self._effects(op, self._context)
            if effects.may_write:
                reads.clear()
            elif is_structural(op):
                continue
            elif not op.is_used():
                self._doomed.append(op)
                self.erased += 1
            elif not op.regions and not effects.allocates and not is_elided(op.attrs):
                self._merge(op, reads if effects.reads else known)

    def _merge(self, op: Operation, earlier: dict[_Key, Operation]) -> None:
        is_unordered = op.info.is_commutative and len(op.operands) == 2
        operands = sorted(op.operands, key=id) if is_unordered else op.operands
        attrs = op.attrs.without(*self._hints) if self._hints else op.attrs
        first = earlier.setdefault((op.info, attrs, op.result_types, *operands), op)
        if first is not op:
            for result, replacement in zip(op.results, first.results, strict=True):
                result.replace_uses(replacement)
            self._doomed.append(op)
            self.merged += 1
