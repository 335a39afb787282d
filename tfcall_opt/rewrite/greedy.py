"""The worklist driver: applies folders and patterns, in MLIR's order, until nothing changes."""

from collections.abc import Callable
from typing import NamedTuple

from tfcall_opt.analysis.effects import is_removable
from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Region
from tfcall_opt.rewrite.folding import ConstantPool, fold, put_constant_last
from tfcall_opt.rewrite.patterns import CANONICAL, NO_REWRITES, Pattern, PatternSet, gather
from tfcall_opt.rewrite.rewriter import Rewriter


class GreedyOptions(NamedTuple):
    max_iterations: int = 10  # negative for no limit
    max_rewrites: int = -1  # likewise
    top_down: bool = True
    region_simplify: str = "normal"
    allows: Callable[[Pattern], bool] | None = None
    patterns: tuple[PatternSet, ...] = (CANONICAL,)


class Outcome(NamedTuple):
    changed: bool  # in more than where its constants stand
    converged: bool  # and was not stopped by a limit


def canonicalize(root: Operation, context: Context, options: GreedyOptions) -> Outcome:
    """Simplify all inside `root`."""
    if root.info.is_symbol_table and all(op.info.is_isolated or not op.results for op in root.body):
        # Nothing flows between these, so one that is finished need not wait for the others.
        outcomes = [canonicalize(op, context, options) for op in root.body if op.regions]
        return Outcome(any(each.changed for each in outcomes), all(each.converged for each in outcomes))
    iterations, is_settled = 0, False
    while iterations != options.max_iterations:
        iterations += 1
        sweep = _Round(root, context, options, only_constants=is_settled)
        with sweep.guarded:
            if not sweep.run():
                return Outcome(iterations > 1, True)
        # The worklist follows up all that folding and erasing change. Only new constants are left to pool.
        is_settled = not sweep.was_rewritten and not sweep.branching_regions
    return Outcome(iterations > 0, False)


class _Round:
    def __init__(
        self, root: Operation, context: Context, options: GreedyOptions, *, only_constants: bool
    ) -> None:
        self.only_constants = only_constants
        self.was_rewritten = False
        self.root = root
        self.options = options
        self.orders_operands = CANONICAL in options.patterns
        self.rewrites = rewrites = gather(options.patterns, context)
        self.rewriter = Rewriter(context, root, lambda op: rewrites[op.info][1])
        self.constants = ConstantPool()
        self.guarded = Guarded(None, context)
        self.candidates: list[Operation] = []
        self.branching_regions: list[Region] = []

    def run(self) -> bool:
        self.guarded.add(self.root)
        for region in self.root.regions:
            self._gather(region)
        self.rewriter.worklist = dict.fromkeys(
            self.candidates[::-1] if self.options.top_down else self.candidates
        )
        return self._drain_with_branches() if self.branching_regions else self._drain()

    def _drain_with_branches(self) -> bool:
        # Few modules have a region of several blocks.
        from tfcall_opt.rewrite.regions import (
            erase_dead_arguments,
            erase_unreachable_blocks,
            merge_identical_blocks,
        )

        changed = [erase_unreachable_blocks(region) for region in self.branching_regions]
        changed.append(self._drain())
        for region in self.branching_regions if self.options.region_simplify != "disabled" else ():
            if region.op is self.root or (region.op and region.op.block):
                changed += [
                    erase_unreachable_blocks(region),
                    erase_dead_arguments(region, self.rewriter.context),
                ]
                changed.append(
                    self.options.region_simplify == "aggressive"
                    and merge_identical_blocks(region, self.rewriter.context)
                )
        return any(changed)

    def _gather(self, region: Region) -> None:
        """Pool the constants, and list the ops that have a rewrite or may be dead."""
        add, pool, top_down = self.candidates.append, self.constants, self.options.top_down
        only_constants, rewrites = self.only_constants, self.rewrites
        if len(region.blocks) > 1:
            self.branching_regions.append(region)
        for block in region.blocks:
            following = block.first
            while following is not None:
                op, following = following, following.next
                info = op.info
                if op.regions:
                    self.guarded.add(op)
                    if top_down:
                        add(op)
                    for inner in op.regions:
                        self._gather(inner)
                    if not top_down:
                        add(op)
                elif info.is_constant:
                    if pool.add(op) and (not op.results[0].uses or rewrites[info] is not NO_REWRITES):
                        add(op)
                elif not only_constants and (
                    rewrites[info] is not NO_REWRITES
                    or (info.is_commutative and self.orders_operands)
                    or not op.results
                    or not op.results[0].uses
                ):
                    add(op)

    def _drain(self) -> bool:
        rewriter, worklist, allows = self.rewriter, self.rewriter.worklist, self.options.allows
        rewrites_left, changed = self.options.max_rewrites, False
        guards = self.guarded.guards
        while worklist and rewrites_left:
            op = worklist.popitem()[0]
            if op.block is None:
                continue
            info, results = op.info, op.results
            folders, patterns = self.rewrites[info]
            if not (results and results[0].uses) and not op.is_used() and is_removable(op, rewriter.context):
                rewriter.erase(op)
                changed = True
            elif folders and fold(op, folders, rewriter):
                changed = True
            elif info.is_commutative and self.orders_operands and put_constant_last(op):
                rewriter.revisit(op)
                changed = True
            else:
                if op in guards:
                    guards[op].restore()
                for pattern in patterns:
                    if (allows is None or allows(pattern)) and pattern(op, rewriter):
                        rewrites_left -= 1
                        changed = self.was_rewritten = True
                        break
        return changed
