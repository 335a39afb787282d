"""Deciding which variables become constants, and why the others stay."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import cyclic_nodes, named_symbols
from tfcall_opt.dialects.tf.state.initialization import Initialization
from tfcall_opt.dialects.tf.state.variables import Family, Variable, Variables
from tfcall_opt.dialects.upstream.func.editing import can_redirect, private_copy, redirect
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import BlockArgument, Operation
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import visibility
from tfcall_opt.pipeline.findings import VariableOutcome
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.transforms.freeze.initial_values import InitialValues
from tfcall_opt.transforms.freeze.reads import can_read
from tfcall_opt.transforms.freeze.rewriting import FamilyRewriter, common_type
from tfcall_opt.transforms.initializers import clean_initializers

# Each round copies one more level of shared functions, which could double the module every time.
_MAX_COPYING_ROUNDS = 4


def _stays(variable: Variable, reason: str, message: str, op: Operation | None) -> VariableOutcome:
    outcome = VariableOutcome(variable.name, variable.location, reason, message)
    return outcome._replace(culprit=op.name, culprit_location=op.location) if op else outcome


def _written(variable: Variable) -> VariableOutcome | None:
    if variable.write is None:
        return None
    op, is_certain = variable.write
    if is_certain:
        return _stays(variable, "written", f"{op.name} writes it", op)
    if op.name == "func.return":
        return _stays(variable, "escapes", "its handle is returned to code that may write it", op)
    return _stays(variable, "unknown-op", f"its handle reaches {op.name}, which may write it", op)


def obstacles(family: Family, values: dict[Variable, Attribute | None]) -> list[VariableOutcome]:
    """Why each member stays. Empty if they can all become constants."""
    own = {variable: _written(variable) for variable in family.variables}
    for variable in family.variables if family.reads or not family.variables[0].name else ():
        if own[variable] is None and values.get(variable) is None:
            own[variable] = _without_value(variable)
    staying = next((outcome for outcome in own.values() if outcome), None)
    if staying or family.mixed:
        other = f"that of '{staying.name}', which stays" if staying else "one of unknown origin"
        message = f"its handle goes the same way as {other}"
        culprit = family.mixed.op if family.mixed else None
        return [
            outcome or _stays(variable, "shared-handle", message, culprit)
            for variable, outcome in own.items()
        ]
    known = [value for variable in family.variables if (value := values.get(variable)) is not None]
    held = common_type(known) if family.reads else None
    for use in family.reads:
        if held is None or not can_read(use, held):
            message = f"{use[0].name} expects another type than its value has"
            return [_stays(variable, "other-type", message, use[0]) for variable in family.variables]
    return []


def _without_value(variable: Variable) -> VariableOutcome:
    if variable.assignments:
        message = "the value that an initializer gives it is known only when the model is loaded"
        return _stays(variable, "no-value", message, variable.assignments[-1])
    return _stays(variable, "no-value", "the module holds no value for it", None)


class Freezer:
    def __init__(self, module: Operation, context: Context) -> None:
        self._module = module
        self._context = context
        self.frozen: list[VariableOutcome] = []
        self.staying: list[VariableOutcome] = []
        self._copying_rounds = 0

    def run(self) -> None:
        while self._round():
            pass

    def _round(self) -> bool:
        """Whether another round may find more."""
        module, context = self._module, self._context
        context.forget_analyses()
        analysis = Variables(module, context.symbols)
        self.staying = []
        if not analysis.variables:
            return False
        initialization = Initialization(analysis, context)
        initial = InitialValues(analysis, initialization)
        if initial.replaced_reads:
            return True
        verdicts = {
            family: obstacles(family, initial.values) or _read_early(family, initialization)
            for family in analysis.families
        }
        self.staying = [outcome for outcomes in verdicts.values() for outcome in outcomes]
        ready = [family for family, outcomes in verdicts.items() if not outcomes]
        if not ready:
            clean_initializers(module, analysis.initializers, context)
            return self._separate([*verdicts], analysis)
        known = {variable: value for variable, value in initial.values.items() if value is not None}
        rewriter = FamilyRewriter(context.symbols)
        for family in ready:
            rewriter.freeze(family, known)
            self.frozen += [
                VariableOutcome(variable.name, variable.location) for variable in family.variables
            ]
        rewriter.finish()
        clean_initializers(module, analysis.initializers, context)
        erase_dead_symbols(module, context.symbols)
        return any(outcome.reason != "written" for outcome in self.staying)

    def _separate(self, families: list[Family], analysis: Variables) -> bool:
        """Give each user its own copy of a function through which unrelated handles pass."""
        symbols = self._context.symbols
        shared = {
            handle.owner.region.op: None
            for family in families
            if (family.mixed or len(family.variables) > 1) and not all(v.write for v in family.variables)
            for handle in family.handles
            if isinstance(handle, BlockArgument) and handle.owner.region and handle.owner.region.op
        }
        recursive = cyclic_nodes(shared, lambda f: [s for op in f.walk() for s in named_symbols(op, symbols)])
        copies = [
            (user, function)
            for function in shared
            if function not in recursive and function.parent is self._module
            for user in analysis.routes.users.get(function, [])[visibility(function) == "private" :]
            if can_redirect(user, function)
        ]
        if not copies or self._copying_rounds == _MAX_COPYING_ROUNDS:
            return False
        self._copying_rounds += 1
        for user, function in copies:
            redirect(user, function, private_copy(function, symbols.table(self._module)))
        return True


def _read_early(family: Family, initialization: Initialization) -> list[VariableOutcome]:
    early = next(
        (use[0] for use in family.reads if initialization.is_read_early(use, family.variables)), None
    )
    message = "an initializer reads it before it has its final value"
    return [_stays(variable, "read-early", message, early) for variable in family.variables] if early else []
