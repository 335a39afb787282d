"""`--freeze` as a function."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tfcall_opt.dialects.tf.control_flow import BRANCHES
from tfcall_opt.dialects.tf.executor.ops import ISLAND
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.findings import VariableOutcome
from tfcall_opt.transforms import flattening
from tfcall_opt.transforms.freeze.freezer import Freezer
from tfcall_opt.transforms.seed_counters import has_seed_counters, stop_idle_seed_counters
from tfcall_opt.transforms.simplify.simplifier import resolve_constants

# For each kind of branch, the operand that selects.
_SELECTORS = {**dict.fromkeys(BRANCHES, 0), "tf_executor.Switch": 1, "tf_executor._SwitchN": 1}
_PASSING_ON = {*ALIASES, "tf.PlaceholderWithDefault", "tf.Squeeze", "tf.LogicalNot"}
# It takes one round to bring a constant to its branch, and one to resolve that.
_MOST_IDLE_ROUNDS = 2


def freeze(
    module: Operation, context: Context, flatten: Callable[[Operation], object] | None = None
) -> list[VariableOutcome]:
    """Flatten, and make constants of the variables. Returns what became of each: one with a `reason` stayed.

    `flatten` stands in for flattening with default options.
    """
    flatten = flatten or partial(flattening.flatten, context=context)
    frozen: list[VariableOutcome] = []
    idle_rounds, may_count_seeds = -1, True
    while True:
        flatten(module)
        freezer = Freezer(module, context)
        freezer.run()
        frozen += freezer.frozen
        if may_count_seeds and freezer.staying and has_seed_counters(module):
            may_count_seeds = False
            stop_idle_seed_counters(module, context)
            continue
        idle_rounds = 0 if freezer.frozen else idle_rounds + 1
        # A write may be in a branch that is never taken, as under an `is_training` that nothing feeds.
        may_go_on = freezer.staying and idle_rounds < _MOST_IDLE_ROUNDS
        if not (may_go_on and any(map(_has_constant_selector, module.walk()))):
            context.forget_analyses()
            return [*frozen, *freezer.staying]
        resolve_constants(module, context)


def _has_constant_selector(branch: Operation) -> bool:
    if branch.name not in _SELECTORS:
        return False
    value = branch.operands[_SELECTORS[branch.name]]
    while (op := value.op) and not op.info.is_constant:
        operands = op.body.terminator.operands if op.info is ISLAND else op.operands
        if not (op.name in _PASSING_ON or op.info is ISLAND) or value.index >= len(operands):
            return False
        value = operands[value.index]
    return op is not None
