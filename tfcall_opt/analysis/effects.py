"""What an operation does besides computing its results.

`effects_of` gives all that is known. `is_pure` and `is_removable` also need the op's dialect to declare it
harmless, so that the passes which follow tf-opt touch no op that tf-opt leaves.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import components
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.verbatim import is_kept_as_text

# Among `reads` and `writes`: state that no operand stands for, such as a random generator, a file, or a
# variable that a callee finds by its name. It may be the very state that another op's operand stands for.
ELSEWHERE = -1


class Effects(NamedTuple):
    """`reads` and `writes` hold indices of operands. To write may also mean to read."""

    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    # Its results may stand for a new thing on each run, so an equal op cannot take its place.
    allocates: bool = False
    # It may do anything, with any operand, and may keep an operand for later.
    is_unknown: bool = False

    @property
    def may_write(self) -> bool:
        """Whether it must run even if unused, and keep its order against all that may read or write."""
        return self.is_unknown or bool(self.writes)

    @property
    def may_read(self) -> bool:
        """Whether it must keep its order against all that may write."""
        return self.is_unknown or bool(self.reads or self.writes)

    @property
    def is_pure(self) -> bool:
        return self == NONE

    def may_write_operand(self, index: int) -> bool:
        return self.is_unknown or index in self.writes


NONE = Effects()
READS_ELSEWHERE = Effects(reads=frozenset([ELSEWHERE]))
WRITES_ELSEWHERE = Effects(writes=frozenset([ELSEWHERE]))
ALLOCATES = Effects(allocates=True)
UNKNOWN_EFFECTS = Effects(is_unknown=True)
_DECLARED = {"none": NONE, "nested": NONE, "read": READS_ELSEWHERE, "allocate": ALLOCATES}


def _from_table(op: Operation) -> Effects:
    info = op.info
    return NONE if "OnlyInnerEffects" in info.traits else _DECLARED.get(info.effects, UNKNOWN_EFFECTS)


# What an op does itself, apart from its regions and the functions that it names.
OWN_EFFECTS = Hook[Callable[[Operation], Effects]]("effects", _from_table)
# Whether an op touches only state that each run of its function makes anew. To a caller, it just allocates.
HAS_LOCAL_STATE = Hook[Callable[[Operation], bool] | None]("effects", None)


def effects_of(op: Operation, context: Context) -> Effects:
    """Its own, and those of its regions and of the functions that it names.

    What those read or write counts for every operand, and for `ELSEWHERE`: to learn more, look inside.
    """
    own = context.hook(OWN_EFFECTS)[op.info](op)
    if own.is_unknown or not (op.regions or op.attrs.symbols):
        return own
    inner = _gathered(op, own, context)
    inner.update([function_effects(function, context) for function in _named_functions(op, inner, context)])
    merged, operands = _merged(inner), range(ELSEWHERE, len(op.operands))
    if merged.is_unknown:
        return merged
    return Effects(
        frozenset(operands if merged.reads else ()),
        frozenset(operands if merged.writes else ()),
        merged.allocates,
    )


def declared_effects(op: Operation, context: Context) -> Effects:
    """`effects_of`, but unknown for an op that its dialect does not declare harmless."""
    if op.info.effects == "unknown":
        return UNKNOWN_EFFECTS
    if op.regions and any(inner.info.effects == "unknown" for inner in op.walk()):
        return UNKNOWN_EFFECTS
    return effects_of(op, context)


def is_pure(op: Operation, context: Context) -> bool:
    """No effects at all: it may be copied, merged or moved."""
    return declared_effects(op, context) == NONE


def is_removable(op: Operation, context: Context) -> bool:
    """Whether it may be erased once its results are unused."""
    return not is_structural(op) and not declared_effects(op, context).may_write


def is_structural(op: Operation) -> bool:
    """Whether it is needed for another reason than its results or effects."""
    return op.info.is_terminator or "SymbolOpInterface" in op.info.traits


def function_effects(function: Operation | None, context: Context) -> Effects:
    """Those of running it, with all that it reaches. Any state is `ELSEWHERE`."""
    if function is None or not has_body(function):
        return UNKNOWN_EFFECTS
    known = context.analysis(_no_function_effects)
    if function in known:
        return known[function]
    found: dict[Operation, set[Effects]] = {}
    reached: dict[Operation, list[Operation]] = {}

    def unsettled_successors(current: Operation) -> list[Operation]:
        found[current] = _seen_by_callers(current, context)
        reached[current] = _named_functions(current, found[current], context)
        return [other for other in reached[current] if other not in known]

    for component in components([function], unsettled_successors):
        parts = [effects for member in component for effects in found[member]]
        parts += [known[other] for member in component for other in reached[member] if other in known]
        known.update(dict.fromkeys(component, _merged(parts)))
    return known[function]


def _no_function_effects(context: Context) -> dict[Operation, Effects]:
    return {}


def _gathered(holder: Operation, own: Effects, context: Context) -> set[Effects]:
    own_effects = context.hook(OWN_EFFECTS)
    return {own, *[own_effects[op.info](op) for op in holder.walk()[1:]]}


def _seen_by_callers(function: Operation, context: Context) -> set[Effects]:
    own_effects, local_tests = context.hook(OWN_EFFECTS), context.hook(HAS_LOCAL_STATE)
    found = set()
    for op in function.walk()[1:]:
        effects = own_effects[op.info](op)
        is_local = local_tests[op.info] if effects.writes else None
        found.add(ALLOCATES if is_local and is_local(op) else effects)
    return found


def _named_functions(holder: Operation, found: set[Effects], context: Context) -> list[Operation]:
    """Those with a body that `holder` and the ops in it name. Adds to `found` for those without."""
    functions = []
    for op in holder.walk():
        if op.attrs.symbols and not op.info.is_constant and not op.info.is_function:
            for reference in op.attrs.symbols:
                symbol = context.symbols.resolve(op, reference)
                if symbol is not None and has_body(symbol):
                    functions.append(symbol)
                elif symbol is None or symbol.info.is_function or is_kept_as_text(symbol):
                    # With no body to look at, only the op's own word is left.
                    is_silent = op.info.effects == "unknown" or "OnlyInnerEffects" in op.info.traits
                    found.add(UNKNOWN_EFFECTS if is_silent else READS_ELSEWHERE)
    return functions


def _merged(parts: Iterable[Effects]) -> Effects:
    reads, writes, allocates, is_unknown = map(any, zip(NONE, *parts, strict=True))
    if is_unknown:
        return UNKNOWN_EFFECTS
    return Effects(
        READS_ELSEWHERE.reads if reads else NONE.reads,
        WRITES_ELSEWHERE.writes if writes else NONE.writes,
        allocates,
    )
