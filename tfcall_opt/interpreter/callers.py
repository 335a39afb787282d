"""How TensorFlow's runtime treats an op that runs bodies, and which ops of a sequence keep their order.

This shares nothing with the analysis of effects, so that a run can show a fault there.
"""

from __future__ import annotations

from typing import NamedTuple

from tfcall_opt.analysis.callgraph import components, named_symbols
from tfcall_opt.dialects.tf.control_flow import FUNCTIONAL_FORMS, bodies_of, functions_of
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.ops import LEGACY_CALL, LOCAL_CALLS
from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.interpreter.operations import is_reference_value
from tfcall_opt.interpreter.state.random import RANDOM_OPS
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.core import Operation, Region
from tfcall_opt.ir.symbols import SymbolTables, has_body, visibility

# To the passes these are no calls. A run, with one request and no compiler, just calls the function named.
_LAUNCHERS = frozenset({"tf.XlaLaunch", "tf.BatchFunction"})


def is_call(op: Operation) -> bool:
    return bool(op.info.callee_attribute) or op.name in _LAUNCHERS


def bodies_run_by(op: Operation, symbols: SymbolTables) -> list[Region]:
    if op.name in _LAUNCHERS:
        return [function.regions[0] for function in named_symbols(op, symbols) if has_body(function)]
    return bodies_of(op, symbols)


class Manner(NamedTuple):
    """How a body is run."""

    # All its nodes with a state run, needed or not, as in any function that runs as a whole.
    runs_all: bool = False
    # XLA runs it, and has no assertions.
    is_compiled: bool = False


def is_expanded(op: Operation, symbols: SymbolTables, effects: Effects) -> bool:
    """Whether the nodes of its bodies take its place."""
    if op.name in FUNCTIONAL_FORMS:
        return op.attrs.get("_lower_using_switch_merge") is TRUE
    if op.info not in LOCAL_CALLS or op.info is LEGACY_CALL or is_compiled(op, symbols):
        return False
    # A session on a GraphDef expands a call only where that loses no effect.
    *_, function, module = op.ancestors()
    if SEMANTICS not in module.attrs and visibility(function) == "public" and effects.has_any(op):
        return False
    return all(function.attrs.get("tf._noinline") is not TRUE for function in functions_of(op, symbols))


def is_compiled(op: Operation, symbols: SymbolTables) -> bool:
    marks = [function.attrs.get("tf._XlaMustCompile") for function in functions_of(op, symbols)]
    return op.info in LOCAL_CALLS and TRUE in (op.attrs.get("_XlaMustCompile"), *marks)


class Effects:
    def __init__(self, symbols: SymbolTables) -> None:
        self._symbols = symbols
        self._of_functions: dict[Operation, bool] = {}

    def has_any(self, op: Operation) -> bool:
        """Whether it, or anything that it runs, may fail on purpose, or look at or change a state."""
        if not op.regions and not op.attrs.symbols:
            return _has_own(op)
        ops = op.walk()
        return any(map(_has_own, ops)) or any(map(self._of_function, self._named(ops)))

    def _named(self, ops: list[Operation]) -> list[Operation]:
        return [symbol for op in ops if op.attrs.symbols for symbol in named_symbols(op, self._symbols)]

    def _of_function(self, function: Operation) -> bool:
        known = self._of_functions

        def unsettled(current: Operation) -> list[Operation]:
            return [symbol for symbol in self._named(current.walk()[1:]) if symbol not in known]

        for component in components([] if function in known else [function], unsettled):
            ops = [op for member in component for op in member.walk()[1:]]
            acts = not all(map(has_body, component)) or any(map(_has_own, ops))
            known.update(dict.fromkeys(component, acts or any(map(known.get, self._named(ops)))))
        return known[function]


def _has_own(op: Operation) -> bool:
    """A draw that nothing uses changes no other node's numbers."""
    if any(map(is_reference_value, op.operands)):
        return True
    if op.regions or op.name in FUNCTIONAL_FORMS or is_call(op) or op.name in RANDOM_OPS:
        return False
    if definition := definition_of(op.info):
        return definition.is_stateful
    return op.info.effects != "none" and op.info.dialect != "tf_executor" and not op.info.is_terminator
