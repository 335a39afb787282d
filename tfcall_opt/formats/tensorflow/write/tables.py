"""Filling a GraphDef's tables: what a model's initializers do to them, with no variable or file left."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import contextmanager

from tfcall_opt.dialects.tf.ops import build_constant, tf
from tfcall_opt.dialects.tf.saved_model import ASSET
from tfcall_opt.dialects.tf.signatures import bindings_of
from tfcall_opt.dialects.tf.state.handles import is_handle
from tfcall_opt.dialects.tf.types import ShapeAttr, is_reference
from tfcall_opt.dialects.upstream.func.ops import FUNC, RETURN
from tfcall_opt.formats.tensorflow.assets import asset_path
from tfcall_opt.formats.tensorflow.checkpoint.bundle import map_file
from tfcall_opt.formats.tensorflow.definitions import VARIABLES
from tfcall_opt.formats.tensorflow.proto.tensors import STRING, stored_type, tensor_from_strings
from tfcall_opt.formats.tensorflow.vocabularies import read_vocabulary
from tfcall_opt.formats.tensorflow.write.contents import Contents
from tfcall_opt.formats.tensorflow.write.nodes import state_name
from tfcall_opt.formats.tensorflow.write.ordering import ordered_effects
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import FunctionType, TensorType, Type, element_of

_FROM_CONSTANTS = {
    "tf.InitializeTableFromTextFileV2": "LookupTableImportV2",
    "tf.InitializeTableFromTextFile": "InitializeTable",
}
_StateName = tuple[str, str]


@contextmanager
def table_initializer(
    contents: Contents, context: Context, used: Container[_StateName]
) -> Iterator[Operation]:
    """A function that fills the tables that are `used`. It is in the module only meanwhile."""
    root, attrs = contents.root, DictAttr.of({"function_type": FunctionType((), ())})
    function = root.body.append(Operation(FUNC, (), (), attrs, root.location, [Region(Block())]))
    try:
        replay = _Replay(contents, context, function.body, used)
        for initializer in filter(None, [contents.restore, *contents.inits]):
            replay.run(initializer)
        function.body.append(Operation(RETURN, location=root.location))
        yield function
    finally:
        function.discard()


class _Replay:
    """Copies the ops whose operands are all at hand, and follows values through variables."""

    def __init__(
        self, contents: Contents, context: Context, block: Block, used: Container[_StateName]
    ) -> None:
        self._contents = contents
        self._context = context
        self._block = block
        self._used = used
        self._copies: dict[Value, Value] = {}
        self._assets: dict[Value, Operation] = {}
        self._variables: dict[Value, object] = {}
        self._assigned: dict[object, Value] = {}

    def run(self, function: Operation) -> None:
        for argument, bound in bindings_of(function, self._context.symbols).items():
            if bound.info is ASSET:
                self._assets[argument] = bound
        for op in function.body.ops()[:-1]:
            state = state_name(op.name.removeprefix("tf."), op.attrs)
            if op.regions:
                raise op.error(
                    "must be lifted for a GraphDef to fill its tables: use --flatten, or --emit=saved-model"
                )
            if op.name.removeprefix("tf.") in VARIABLES:
                self._variables[op.result] = state or op
            elif not (state and state not in self._used) and not self._through_variable(op):
                self._copy(op)

    def _through_variable(self, op: Operation) -> bool:
        variable = self._variables.get(op.operands[0]) if op.operands else None
        if op.name in ("tf.AssignVariableOp", "tf.Assign") and variable:
            self._assigned[variable] = self._value_of(op.operands[1])
            self._variables.update(dict.fromkeys(op.results, variable))
        elif op.name == "tf.ReadVariableOp" and variable in self._assigned:
            self._alias(op.result, self._assigned[variable])
        elif op.name == "tf.Identity" and (source := self._value_of(op.operands[0])) in self._assets:
            self._alias(op.result, source)
        else:
            return False
        return True

    def _value_of(self, operand: Value) -> Value:
        """An op that is given a reference variable reads it."""
        is_read = is_reference(element_of(operand.type))
        return self._assigned.get(self._variables.get(operand), operand) if is_read else operand

    def _alias(self, value: Value, source: Value) -> None:
        if source in self._assets:
            self._assets[value] = self._assets[source]
        elif source in self._copies:
            self._copies[value] = self._copies[source]

    def _copy(self, op: Operation) -> None:
        effects = ordered_effects(op, self._context)
        operands = [
            operand if effects.may_write_operand(index) else self._value_of(operand)
            for index, operand in enumerate(op.operands)
        ]
        asset, build = (
            self._assets.get(operands[-1]) if operands else None,
            Builder(self._block, None, op.location),
        )
        if all(operand in self._copies for operand in operands):
            mapping = {old: self._copies[new] for old, new in zip(op.operands, operands, strict=True)}
            if op.name == "tf.LookupTableImportV2":
                mapping[op.operands[1]] = _as_keys(build, mapping[op.operands[1]])
            self._copies.update(
                zip(op.results, self._block.append(clone_op(op, mapping)).results, strict=True)
            )
        elif asset and op.name == "tf.ReadFile":
            data = bytes(map_file(asset_path(self._contents.root, asset)))
            self._copies[op.result] = _constant(build, tensor_from_strings(TensorType((), STRING), [data]))
        elif asset and op.name in _FROM_CONSTANTS and operands[0] in self._copies:
            table = self._copies[operands[0]]
            columns = read_vocabulary(asset_path(self._contents.root, asset), op, _dtypes(table, op))
            build.create(tf.op(_FROM_CONSTANTS[op.name]), [table, *[_constant(build, c) for c in columns]])
        elif effects.may_write:
            if any(is_handle(operand.type) and operand in self._copies for operand in op.operands):
                raise op.error(
                    "needs a file or a variable, which a GraphDef cannot hold; use --emit=saved-model"
                )
            for operand in op.operands:
                self._assigned.pop(self._variables.get(operand), None)


def _constant(build: Builder, value: Attribute) -> Value:
    return build_constant(build, value, stored_type(value))


def _as_keys(build: Builder, keys: Value) -> Value:
    """A dense table saves its keys as a matrix, which TensorFlow imports only if their shape is hidden."""
    if len(keys.type.shape or ()) < 2:
        return keys
    type = TensorType(None, element_of(keys.type))
    return build.create(tf.op("PlaceholderWithDefault"), [keys], [type], {"shape": ShapeAttr(None)}).result


def _dtypes(table: Value, user: Operation) -> tuple[Type, Type]:
    if table.op is None or "key_dtype" not in table.op.attrs:
        raise user.error("fills a table whose dtypes are not known; use --emit=saved-model")
    return table.op.attr("key_dtype", Type), table.op.attr("value_dtype", Type)
