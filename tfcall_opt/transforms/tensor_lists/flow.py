"""Following tensor lists through regions and callees, which take and give buffers and sizes instead."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.dialects.tf.ops import YIELD, accepts_any_shape, hand_over_uses
from tfcall_opt.dialects.tf.saved_model import EXPORTED_NAMES
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.dialects.upstream.func.editing import redirect
from tfcall_opt.dialects.upstream.func.ops import (
    RETURN,
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.ir.attributes import NO_ATTRIBUTES
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import BlockArgument, Operation, Region, Value
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import PRIVATE, SymbolTable, function_type, has_body, reference_to, visibility
from tfcall_opt.ir.types import FunctionType, element_of
from tfcall_opt.transforms.tensor_lists.buffers import MAKERS, SIZE_TYPE, USERS, Buffered, Emitter, Layout

# For each of a row of values, its layout if it is a list.
Layouts = tuple[Layout | None, ...]

_CALLS = ("tf.PartitionedCall", "tf.StatefulPartitionedCall")
# The attributes that name callees.
_CARRIERS: dict[str, Sequence[str]] = {
    **dict.fromkeys(_CALLS, ("f",)),
    "tf.If": ("then_branch", "else_branch"),
    "tf.Case": ("branches",),
    "tf.While": ("body", "cond"),
    **dict.fromkeys(("tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion"), ()),
}
_IDENTITIES = ("tf.Identity", "tf.IdentityN", "tf.StopGradient")
_ELEMENTWISE = ("tf.AddN", "tf.ZerosLike")
# These restate the types of an op or function, and would be wrong afterwards.
_RESTATED = (
    "T",
    "Tin",
    "Tout",
    "output_shapes",
    "_output_shapes",
    "tf._input_shapes",
    "arg_attrs",
    "res_attrs",
)


class _Copy(NamedTuple):
    function: Operation
    results: Layouts
    is_called: bool  # rather than a branch, or a part of a loop


def decompose_lists(main: Operation, module: Operation, context: Context) -> None:
    flow = _Flow(main, context.symbols.table(module))
    if any(flow.region(main.regions[0], ())):
        raise main.error("returns a tensor list, but the signature of @main must stay as it is")
    flow.replace_originals(users_by_symbol(module, context.symbols))


class _Flow:
    """Callees are decomposed in copies, since it is only known at the end who still needs the originals."""

    def __init__(self, main: Operation, table: SymbolTable) -> None:
        self._table = table
        # By the value that was the list. Its users hold on to that value until their turn comes.
        self._lists: dict[Value, Buffered] = {}
        self._copies: dict[tuple[Operation, Layouts], _Copy] = {}
        self._entered = {main}

    def region(self, region: Region, arguments: Layouts) -> Layouts:
        """Decompose a region that is given these lists. Returns those that it gives back."""
        entry = region.blocks[0]
        for old, layout in zip([*entry.arguments], arguments, strict=False):
            if layout:
                buffer = entry.arguments[old.index] = BlockArgument(
                    layout.buffer_type, entry, old.index, old.location
                )
                self._lists[old] = Buffered(buffer, entry.add_argument(SIZE_TYPE, old.location), layout)
        exits = []
        for op in [op for block in region.blocks for op in block]:
            if op.info in (RETURN, YIELD):
                exits.append(self._layouts(op.operands))
                op.set_operands(self._spread(op.operands))
            else:
                self._op(op)
        assert region.op is not None
        return _merged(region.op, exits)

    def _layouts(self, values: Iterable[Value]) -> Layouts:
        return tuple([self._lists[value].layout if value in self._lists else None for value in values])

    def _buffers(self, values: Iterable[Value]) -> list[Value]:
        return [self._lists[value].buffer if value in self._lists else value for value in values]

    def _spread(self, values: Sequence[Value]) -> list[Value]:
        return self._buffers(values) + [self._lists[value].size for value in values if value in self._lists]

    def _op(self, op: Operation) -> None:
        name, layouts = op.name, self._layouts(op.operands)
        if name in MAKERS:
            self._replace(op, [MAKERS[name](op, Emitter(op))])
        elif name in USERS and not any(layouts[1:]):
            if not layouts[0]:
                raise op.error("uses a tensor list whose capacity is not known")
            self._replace(op, USERS[name](op, Emitter(op), self._lists[op.operands[0]]))
        elif name in _IDENTITIES and (any(layouts) or all(map(_can_stand_for, op.operands, op.results))):
            self._replace(op, [self._lists.get(value, value) for value in op.operands])
        elif name in _ELEMENTWISE and any(layouts):
            [layout] = _merged(op, [(layout,) for layout in layouts])
            assert layout is not None
            attrs = op.attrs.without(*_RESTATED)
            new = Builder.before(op).create(op.info, self._buffers(op.operands), [layout.buffer_type], attrs)
            self._replace(op, [Buffered(new.result, self._lists[op.operands[0]].size, layout)])
        elif name in _CARRIERS:
            self._carrier(op, layouts)
        elif any(value in self._lists for inner in op.walk() for value in inner.operands):
            raise op.error("uses a tensor list, and cannot use a buffer in its place")

    def _replace(self, op: Operation, replacements: Sequence[Value | Buffered]) -> None:
        for result, new in zip(op.results, replacements, strict=True):
            if isinstance(new, Buffered):
                self._lists[result] = new
            else:
                hand_over_uses(result, new, op)
        op.discard()

    def _carrier(self, op: Operation, operands: Layouts) -> None:
        is_loop = op.name.startswith("tf.While")
        arguments = operands if is_loop or op.name in _CALLS else operands[1:]
        if op.name == "tf.WhileRegion":
            self.region(op.regions[0], arguments)
            exits = [self.region(op.regions[1], arguments)]
        elif op.regions:
            exits = [self.region(region, ()) for region in op.regions]
        else:
            callees = [symbol for name in _CARRIERS[op.name] for symbol in op.attrs.by_name[name].symbols]
            exits = [self._callee(op, callee, arguments) for callee in callees][: 1 if is_loop else None]
        results = _merged(op, [arguments, *exits] if is_loop else exits)
        if is_loop and results != arguments:
            raise op.error("starts with a fixed-size tensor list, and goes on with one that is not")
        if any(operands) or any(results):
            self._widen(op, results)

    def _widen(self, op: Operation, results: Layouts) -> None:
        types = [
            layout.buffer_type if layout else type
            for layout, type in zip(results, op.result_types, strict=True)
        ]
        new = Builder.before(op).create(
            op.info,
            self._spread(op.operands),
            types + [SIZE_TYPE for layout in results if layout],
            op.attrs.without(*_RESTATED),
            [Region(*region.take_blocks()) for region in op.regions],
        )
        sizes = iter(new.results[len(types) :])
        self._replace(
            op,
            [
                Buffered(value, next(sizes), layout) if layout else value
                for value, layout in zip(new.results, results, strict=False)
            ],
        )

    def _callee(self, user: Operation, reference: SymbolRefAttr, arguments: Layouts) -> Layouts:
        original = self._table.symbols.get(reference.name)
        if original is None or not has_body(original) or original in self._entered:
            if any(arguments):
                raise user.error(f"passes a tensor list to {reference}, which is recursive or has no body")
            return (None,) * len(user.results)
        if (original, arguments) not in self._copies:
            self._entered.add(original)
            function = clone_op(original)
            results = self.region(function.regions[0], arguments)
            self._entered.remove(original)
            if any(arguments) or any(results):
                _restate_signature(function, results)
            function.attrs = function.attrs.without(EXPORTED_NAMES).updated({"sym_visibility": PRIVATE})
            function.set("sym_name", f"{reference.name}_tensorlist_decomposed")
            self._table.insert(function)
            self._copies[original, arguments] = _Copy(function, results, user.name in _CALLS)
        copy = self._copies[original, arguments]
        redirect(user, original, copy.function)
        return copy.results

    def replace_originals(self, users: dict[Operation, list[Operation]]) -> None:
        """Give a copy its original's name where nothing needs the original. Callers come first."""
        for (original, arguments), (copy, results, is_called) in reversed(self._copies.items()):
            is_exported = EXPORTED_NAMES in original.attrs
            is_public_callee = is_called and visibility(original) == "public"
            is_needed = is_exported or is_public_callee or any(user.block for user in users.get(original, ()))
            if original.block is None or (is_needed and (any(arguments) or any(results))):
                continue
            for user in users.get(copy, ()):
                redirect(user, copy, original)
            # tf-opt leaves a public callee at the end, and private.
            is_moved = is_public_callee and not is_exported
            kept = ("sym_name",) if is_moved else ("sym_name", "sym_visibility", EXPORTED_NAMES)
            if not is_moved:
                copy.insert_before(original)
            del self._table.symbols[reference_to(copy).name]
            self._table.erase(original)
            copy.attrs = copy.attrs.without(*kept).updated(
                {name: value for name, value in original.attrs.entries if name in kept}
            )
            self._table.symbols[reference_to(copy).name] = copy


def _can_stand_for(operand: Value, result: Value) -> bool:
    """The tf.Identity of a reference reads it."""
    if is_reference(element_of(operand.type)):
        return False
    return operand.type is result.type or all(map(accepts_any_shape, result.users()))


def _merged(op: Operation, alternatives: Sequence[Layouts]) -> Layouts:
    """What holds whichever of these `op` gives."""
    merged = []
    for layouts in zip(*alternatives, strict=False):
        if len({layout and layout.buffer_type for layout in layouts}) > 1:
            raise op.error(
                "joins tensor lists that differ in capacity or element shape, or are not all known"
            )
        is_full = all(layout and layout.is_full for layout in layouts)
        merged.append(layouts[0] and layouts[0]._replace(is_full=is_full))
    return tuple(merged)


def _restate_signature(function: Operation, results: Layouts) -> None:
    old = function_type(function)
    inputs, sizes = function.body.argument_types, [SIZE_TYPE for layout in results if layout]
    outputs = [
        layout.buffer_type if layout else type for layout, type in zip(results, old.results, strict=True)
    ]
    attrs = signature_attributes(
        FunctionType(inputs, (*outputs, *sizes)),
        [*argument_attributes(function), *[NO_ATTRIBUTES] * (len(inputs) - len(old.inputs))],
        [*result_attributes(function), *[NO_ATTRIBUTES] * len(sizes)],
    )
    function.attrs = function.attrs.without(*_RESTATED).updated(attrs)
