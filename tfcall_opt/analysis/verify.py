"""The verifier: SSA form, terminators and symbols here, and each op's own rules through its dialect."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter

from tfcall_opt.analysis.branches import BRANCHING, Branching
from tfcall_opt.analysis.dominance import dominating_scopes, forget_since
from tfcall_opt.ir.attributes import UNIT, ArrayAttr, DictAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.invariants import check_placement, check_signature
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import SymbolTables, symbol_name, visibility

# Raises `op.error(...)` for a malformed op.
Verifier = Callable[[Operation, SymbolTables], None]
VERIFIERS = Hook[tuple[Verifier, ...]]("verifiers", ())
# Checks one op for all that have its name, types and inherent attributes. Returns what is left for each.
KIND_VERIFIER = Hook[Callable[[Operation], Sequence[Verifier]] | None]("verifiers", None)
# Checks an op that carries an attribute with a dialect's prefix, itself or on an argument.
ATTRIBUTE_VERIFIER = Hook[Verifier | None]("verifiers", None)
_type_of = attrgetter("type")


def verify(root: Operation, context: Context) -> None:
    """Raise `OptError` for the first fault in `root`."""
    _Verifier(context).operations([root], {}, 0)


class _Verifier:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.symbols = context.symbols
        # What is left to check for each op, once one of its kind has passed.
        self.checks: dict[tuple[object, ...], Sequence[Verifier]] = {}
        # The same, for ops that differ only in other attributes, such as their device.
        self.own_checks: dict[tuple[object, ...], list[Verifier]] = {}
        self.attribute_checks: dict[DictAttr | ArrayAttr, list[Verifier]] = {}

    def operations(self, ops: list[Operation], visible: dict[Value, None], depth: int) -> None:
        """`visible` holds the values that dominate the first op, and gains the results of each."""
        known, symbols = self.checks, self.symbols
        for op in ops:
            operands, results = op.operands, op.results
            for operand in operands:
                if operand not in visible:
                    raise _not_visible(op, operand)
            # Most ops are of the first two forms, and a comprehension is a call.
            kind: tuple[object, ...]
            if len(results) == 1 and len(operands) == 1:
                kind = op.attrs, op.info, 1, operands[0].type, results[0].type
            elif len(results) == 1 and len(operands) == 2:
                kind = op.attrs, op.info, 2, operands[0].type, operands[1].type, results[0].type
            else:
                kind = op.attrs, op.info, len(operands), *map(_type_of, operands + results)
            checks = known.get(kind)
            if checks is None:
                checks = known[kind] = self._first_of_its_kind(op, kind)
            if op.regions or op.successors:
                self._nested(op, checks, visible, depth)
            elif checks:
                for check in checks:
                    check(op, symbols)
            for result in results:
                visible[result] = None

    def _first_of_its_kind(self, op: Operation, kind: tuple[object, ...]) -> Sequence[Verifier]:
        inherent = op.info.inherent
        # Which function an op names is left to the checks of each op.
        own = [
            (name, value.nested if isinstance(value, SymbolRefAttr) else value)
            for name, value in op.attrs.entries
            if name in inherent
        ]
        key = (kind[1:], *own)
        checks = self.own_checks.get(key)
        if checks is None:
            checks = self.own_checks[key] = self._check_own(op)
        return checks + self._attribute_checks(op.attrs)

    def _check_own(self, op: Operation) -> list[Verifier]:
        info = op.info
        checks: list[Verifier] = []
        if info.registered:
            check_signature(op)
            if info.parents or info.region_count or info.successor_count or info.is_terminator:
                checks.append(check_placement)
            if "SymbolOpInterface" in info.traits:
                checks.append(_check_symbol)
        checks += self.context.hook(VERIFIERS)[info]
        if verify_kind := self.context.hook(KIND_VERIFIER)[info]:
            checks += verify_kind(op)
        return checks

    def _attribute_checks(self, attrs: DictAttr) -> list[Verifier]:
        checks = self.attribute_checks.get(attrs)
        if checks is None:
            found: list[Verifier | None] = []
            for name, value in attrs.entries:
                if "." in name:
                    found.append(self.context.dialect(name.partition(".")[0]).provided(ATTRIBUTE_VERIFIER))
                elif name in ("arg_attrs", "res_attrs") and isinstance(value, ArrayAttr):
                    found += self._item_checks(value)
            checks = self.attribute_checks[attrs] = [check for check in dict.fromkeys(found) if check]
        return checks

    def _item_checks(self, array: ArrayAttr) -> list[Verifier]:
        if array not in self.attribute_checks:
            # An export has a dictionary for each argument, but few names in them.
            names = {
                name: UNIT
                for item in dict.fromkeys(array.items)
                if isinstance(item, DictAttr)
                for name, _ in item.entries
            }
            self.attribute_checks[array] = self._attribute_checks(DictAttr(tuple(names.items())))
        return self.attribute_checks[array]

    def _nested(
        self, op: Operation, checks: Sequence[Verifier], visible: dict[Value, None], depth: int
    ) -> None:
        info = op.info
        if info.registered and (not checks or checks[0] is not check_placement):
            check_placement(op, self.symbols)
        if op.regions and depth >= MAX_REGION_DEPTH:
            raise op.error(f"makes regions nest more than {MAX_REGION_DEPTH} deep")
        for region in op.regions:
            for block in region.blocks:
                if block.last is None and (info.needs_terminator or len(region.blocks) > 1):
                    raise op.error("has an empty block; a block ends with a terminator")
        for check in checks:
            check(op, self.symbols)
        if op.successors:
            _check_successors(op, self.context.hook(BRANCHING)[info])
        if info.is_symbol_table:
            _check_unique_symbols(op.body)
        for region in op.regions:
            self._region(op, region, {} if info.is_isolated else visible, depth + 1)

    def _region(self, owner: Operation, region: Region, visible: dict[Value, None], depth: int) -> None:
        info, blocks, outer = owner.info, region.blocks, len(visible)
        if len(blocks) == 1:
            ops = blocks[0].ops()
            for argument in blocks[0].arguments:
                visible[argument] = None
            # Order means nothing in a graph region, and a foreign op's region may be one.
            if not info.registered or "HasOnlyGraphRegion" in info.traits:
                visible.update({result: None for op in ops for result in op.results})
            self.operations(ops, visible, depth)
            if info.needs_terminator and not ops[-1].info.is_terminator:
                _check_terminated(ops[-1])
        else:
            self._blocks(region, visible, depth)
        if not info.is_isolated:
            forget_since(visible, outer)

    def _blocks(self, region: Region, visible: dict[Value, None], depth: int) -> None:
        reached = set()
        for block in dominating_scopes(region, visible):
            reached.add(block)
            visible.update(dict.fromkeys(block.arguments))
            self.operations(block.ops(), visible, depth)
        if unreachable := [block for block in region.blocks if block not in reached]:
            for block in region.blocks:
                visible.update(dict.fromkeys([*block.arguments, *[r for op in block for r in op.results]]))
            for block in unreachable:
                self.operations(block.ops(), visible, depth)
        for block in region.blocks:
            _check_terminated(block.terminator)


def _not_visible(op: Operation, operand: Value) -> OptError:
    index = op.operands.index(operand)
    notes = [Diagnostic("note", "it is defined here", operand.op.location)] if operand.op else []
    home = operand.block.region.op if operand.block and operand.block.region else None
    for ancestor in op.ancestors():
        if ancestor is home:
            break
        if ancestor.info.is_isolated:
            return OptError(
                f"operand #{index} is defined outside this '{ancestor.name}', which is isolated",
                op.location,
                notes,
            )
    return OptError(f"the definition of operand #{index} does not dominate this use", op.location, notes)


def _check_terminated(last: Operation) -> None:
    if last.info.registered and not last.info.is_terminator:
        raise last.error("ends a block, but is not a terminator")


def _check_successors(op: Operation, branching: Branching | None) -> None:
    if op.next is not None:
        raise op.error("has successors, so it must be the last operation of its block")
    for index, successor in enumerate(op.successors):
        if successor.region is None or successor is successor.region.blocks[0]:
            raise op.error("may not branch to the entry block")
        if branching:
            passed = tuple([value.type for value in branching.values(op, index)])
            if passed != successor.argument_types:
                raise op.error(
                    f"passes {list(passed)} to a block that takes {list(successor.argument_types)}"
                )


def _check_symbol(op: Operation, symbols: SymbolTables) -> None:
    if visibility(op) not in ("public", "private", "nested"):
        raise op.error("needs visibility public, private or nested")
    parent = op.parent
    if parent and parent.info.registered and not parent.info.is_symbol_table and symbol_name(op) is not None:
        raise op.error("is a symbol, so it must be directly inside a module")


def _check_unique_symbols(block: Block) -> None:
    first: dict[str, Operation] = {}
    for op in block:
        name = symbol_name(op)
        if name is not None and first.setdefault(name, op) is not op:
            note = Diagnostic("note", "the first definition is here", first[name].location)
            raise OptError(f"symbol @{name} is defined twice", op.location, [note])
