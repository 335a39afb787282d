"""Turning the variables of an entry function into its arguments and results."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.dialects.tf.control_flow import edit_body
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.ops import accepts_any_shape
from tfcall_opt.dialects.tf.saved_model import BOUND_INPUT, EXPORTED_NAMES, INDEX_PATH
from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.dialects.tf.signatures import (
    ENTRY,
    Ends,
    fed_arguments,
    keys_of,
    split_tensor_name,
    stated_ends,
)
from tfcall_opt.dialects.tf.state.variables import ANONYMOUS_NAME, READERS, VARIABLE_OPS
from tfcall_opt.dialects.tf.traits import IDENTITIES, RESHAPING
from tfcall_opt.dialects.tf.types import cast_compatible, is_reference, is_resource, without_reference
from tfcall_opt.dialects.upstream.func.ops import (
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import BlockArgument, Operation, Value
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import function_type, symbol_users
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.rewrite.expressions import CannotError
from tfcall_opt.transforms.freeze.reads import read_value
from tfcall_opt.transforms.state.cells import Cell, CellWalk
from tfcall_opt.transforms.state.updates import UPDATES
from tfcall_opt.transforms.state.walk import swap_argument

_RESOURCE_NAME = "tf.resource_name"
_ASSIGNMENTS = ("tf.AssignVariableOp", "tf.Assign")
_SHARE_MEMORY = {*IDENTITIES, *RESHAPING} - {"tf.Snapshot"}


class Promoted(NamedTuple):
    """A variable, with the position of its value before the function runs, and of that afterwards."""

    name: str
    argument: int | None
    result: int | None


class _Source(NamedTuple):
    name: str
    cell: Cell
    argument: BlockArgument
    is_new: bool


def promote_variables(function: Operation, context: Context, *, as_signature: bool = False) -> list[Promoted]:
    """Have a lifted function take the variables that it reads, and give those that it writes.

    An exported function, and any with `as_signature`, names them as it does its other inputs and outputs:
    `v` and `v_out`. Otherwise they are marked as tf-opt marks them. Raises `OptError` where it cannot.
    """
    module = function.parent
    assert module is not None
    if len(function.regions[0].blocks) != 1:
        raise function.error("needs exactly one block for its variables to be promoted")
    walk, count = _Variables(function, context), len(function.body.terminator.operands)
    ends, fed = stated_ends(function, keys_of(function)), fed_arguments(function)
    sources = walk.find_sources()
    nodes: dict[Value, str] = {
        function.body.arguments[old.index]: name for old, name in zip(fed, ends.inputs, strict=True)
    }
    if sources and any(function in named_symbols(user, context.symbols) for user in symbol_users(module)):
        raise function.error("is used in this module, so its signature must stay")
    walk.run([function])
    written = [source for source in sources if source.cell.value is not source.argument]
    results = {source.cell: index for index, source in enumerate(written, count)}
    given = {source.cell.value for source in written}
    unused = {s.argument for s in sources if s.is_new and not s.argument.uses and s.argument not in given}
    _restate(function, [each for each in function.body.arguments if each not in unused], sources, written)
    promoted = [
        Promoted(
            source.name,
            None if source.argument in unused else source.argument.index,
            results.get(source.cell),
        )
        for source in sources
    ]
    if sources and (as_signature or EXPORTED_NAMES in function.attrs):
        _name_in_signature(function, promoted, ends, nodes)
    else:
        _mark(function, promoted, sources)
    return [each for each in promoted if (each.argument, each.result) != (None, None)]


def _restate(
    function: Operation,
    arguments: list[BlockArgument],
    sources: Sequence[_Source],
    written: Sequence[_Source],
) -> None:
    """The arguments that stay bound, to assets, come last."""
    promoted, attrs = {source.argument for source in sources}, argument_attributes(function)
    arguments.sort(key=lambda each: each not in promoted and BOUND_INPUT in attrs[each.index])
    results = [*range(len(function.body.terminator.operands)), *[s.cell.read(function) for s in written]]
    edit_body(function.regions[0], [argument.index for argument in arguments], results, promoted)


def _mark(function: Operation, promoted: Sequence[Promoted], sources: Sequence[_Source]) -> None:
    inputs, outputs = [*argument_attributes(function)], [*result_attributes(function)]
    for (name, argument, result), source in zip(promoted, sources, strict=True):
        marks: dict[str, Attribute] = {_RESOURCE_NAME: StringAttr(name)} if source.is_new else {}
        if argument is not None:
            marks |= {} if result is None else {"tf.aliasing_output": IntegerAttr(result)}
            inputs[argument] = inputs[argument].updated(marks)
        elif result is not None:
            outputs[result] = outputs[result].updated(marks)
    function.attrs = function.attrs.updated(signature_attributes(function_type(function), inputs, outputs))


def _name_in_signature(
    function: Operation, promoted: Sequence[Promoted], ends: Ends, nodes: dict[Value, str]
) -> None:
    """`nodes` has the names of the arguments that were fed before."""
    inputs, outputs = [*argument_attributes(function)], [*result_attributes(function)]
    keys, given = keys_of(function), [*ends.outputs]
    taken = {
        split_tensor_name(name)[0] for name in (*keys.inputs, *keys.outputs, *ends.inputs, *ends.outputs)
    }
    for index, (name, argument, result) in enumerate(promoted):
        stem = name.replace(",", "_").replace(":", "_") or f"variable_{index}"
        while not taken.isdisjoint([stem, f"{stem}_out"]):
            stem += "_"
        taken |= {stem, f"{stem}_out"}
        if argument is not None:
            inputs[argument] = _keyed(function, inputs[argument], stem)
            nodes.setdefault(function.body.arguments[argument], f"{stem}:0")
        if result is not None:
            outputs[result] = _keyed(function, outputs[result], f"{stem}_out")
            given.append(f"{stem}_out:0")
    function.attrs = function.attrs.without("arg_attrs", "res_attrs").updated(
        signature_attributes(function_type(function), inputs, outputs)
    )
    taken_inputs = [nodes[argument] for argument in fed_arguments(function)]
    function.set(ENTRY, ends._replace(inputs=taken_inputs, outputs=given).attribute())


def _keyed(function: Operation, attrs: DictAttr, key: str) -> DictAttr:
    path = {INDEX_PATH: ArrayAttr((StringAttr(key),))} if EXPORTED_NAMES in function.attrs else {}
    return attrs.without(BOUND_INPUT, _RESOURCE_NAME).updated(path)


def _key(op: Operation) -> Hashable | None:
    """What the ops that name one variable agree in. None for an op that makes its own."""
    name = op.attribute("shared_name", "")
    is_shared = op.name in VARIABLE_OPS and name != ANONYMOUS_NAME
    return (op.name == "tf.VarHandleOp", op.attribute("container", ""), name) if is_shared else None


def _held(owner: Operation, handle: Value) -> TensorType:
    if is_reference(element := element_of(handle.type)):
        return TensorType(handle.type.shape, without_reference(element))
    if held := held_type(handle.type):
        return held
    raise owner.error(f"has a handle of type {handle.type}, which must say what its variable holds")


def _sharing_users(read: Operation) -> set[Operation]:
    """The ops of its block that are, or hold, a user of the memory that `read` gives."""
    sharing, found = [read], set()
    for op in sharing:
        for user in [user for result in op.results for user in result.users()]:
            found.add(next(each for each in (user, *user.ancestors()) if each.block is read.block))
            sharing += [user] if user.name in _SHARE_MEMORY else []
    return found


class _Variables(CellWalk):
    noun = "variable"
    suffix = "resource_lifted"
    keeps_callees = True

    def __init__(self, function: Operation, context: Context) -> None:
        assert function.parent is not None
        super().__init__(function.parent, context)
        self._function = function
        self._own_ops = {*function.walk()}
        self._locals: set[Cell] = set()
        # The read of a reference variable shares its memory. These ops are still to look at such a read.
        self._readers: dict[Cell, set[Operation]] = {}

    def find_sources(self) -> list[_Source]:
        function, sources = self._function, []
        for old, attrs in zip([*function.body.arguments], argument_attributes(function), strict=True):
            if is_resource(old.type):
                new = swap_argument(old, _held(function, old))
                self.held[old] = Cell(_held(function, old), new)
                name = attrs.get(BOUND_INPUT) or attrs.get(_RESOURCE_NAME) or StringAttr("")
                text = name.name if isinstance(name, SymbolRefAttr) else str(name.as_python())
                sources.append(_Source(text, self.held[old], new, is_new=False))
        by_key: dict[Hashable, list[Operation]] = {}
        for op in function.find(*VARIABLE_OPS):
            if (key := _key(op)) and not any(holder.info is GRAPH for holder in op.ancestors()):
                by_key.setdefault(key, []).append(op)
        count, types = len(function.body.arguments), [_held(ops[0], ops[0].result) for ops in by_key.values()]
        edit_body(function.regions[0], [*range(count), *types], None, [source.argument for source in sources])
        for ops, type, new in zip(by_key.values(), types, function.body.arguments[count:], strict=True):
            sources.append(_Source(ops[0].attribute("shared_name", ""), Cell(type, new), new, is_new=True))
            for op in ops:
                self.replace(op, [sources[-1].cell])
        self._refuse_other_handles(by_key)
        return sources

    def _refuse_other_handles(self, keys: dict[Hashable, list[Operation]]) -> None:
        reached = [self._function]
        for function in reached if keys else ():
            for op in function.walk():
                if op.name in VARIABLE_OPS and _key(op) in keys:
                    raise op.error("names a variable that is promoted elsewhere; try --flatten first")
                reached += [each for each in named_symbols(op, self.context.symbols) if each not in reached]

    def visit(self, op: Operation) -> None:
        self.dropped_identities = ("tf.Identity", "tf.IdentityN") if op in self._own_ops else ()
        cell = self.held.get(op.operands[0]) if op.operands else None
        if op.name == "tf.MlirLocalVarOp" or (op.name == "tf.VarHandleOp" and not _key(op)):
            self._locals.add(cell := Cell(_held(op, op.result), None))
            self.replace(op, [cell])
        elif cell and (op.name in UPDATES or op.name in _ASSIGNMENTS):
            self._update(op, cell)
        elif cell and op.name == "tf.ReadVariableOp":
            self._read(op, cell)
        elif cell and op.name in READERS and op.attribute("batch_dims", 0) >= 0:
            read_value((op, 0), cell.read(op))
        elif cell in self._locals and op.name == "tf.DestroyResourceOp":
            op.discard()
        else:
            if not any(is_reference(element_of(type)) for type in op.result_types):
                self._dereference(op)
            super().visit(op)
        for readers in self._readers.values():
            readers.discard(op)

    def _read(self, op: Operation, cell: Cell) -> None:
        value = cell.read(op)
        if not cast_compatible(value.type, op.result.type):
            raise op.error(f"reads a {op.result.type} from a variable that holds a {value.type}")
        # The results of the function itself may change their types.
        if all(accepts_any_shape(user) or user is self._function.body.last for user in op.result.users()):
            op.result.replace_uses(value)
        self.replace(op, [value])

    def _update(self, op: Operation, cell: Cell) -> None:
        self._dereference(op, start=1)
        if self._readers.get(cell, set()) - {op}:
            raise op.error("changes a reference variable in place, while a read of it is still needed")
        try:
            value = (
                op.operands[1] if op.name in _ASSIGNMENTS else UPDATES[op.name](Tf.before(op), cell.read(op))
            )
        except CannotError as error:
            raise op.error(str(error)) from None
        if not cast_compatible(value.type, cell.type):
            raise op.error(f"writes a {value.type} to a variable that holds a {cell.type}")
        cell.value = value
        self.replace(op, [cell] * len(op.results))

    def _dereference(self, op: Operation, start: int = 0) -> None:
        """An op reads each reference variable that it is given."""
        for index, operand in enumerate(op.operands[start:], start):
            if (cell := self.held.get(operand)) and is_reference(element_of(operand.type)):
                op.set_operand(index, cell.read(op))
                if op.name in _SHARE_MEMORY:
                    self._readers.setdefault(cell, set()).update(_sharing_users(op))

    def leave(self, function: Operation, end: Operation) -> None:
        self._dereference(end)
        if any(self.held_by(end.operands)):
            super().leave(function, end)
