"""Filling tables from constants: those of a GraphDef, and those that a SavedModel restored."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.saved_model import ASSET
from tfcall_opt.dialects.tf.signatures import bindings_of
from tfcall_opt.dialects.tf.state.handles import is_handle
from tfcall_opt.dialects.tf.state.initialization import Initialization, State, state_behind
from tfcall_opt.dialects.tf.state.variables import VARIABLE_OPS, Variables
from tfcall_opt.dialects.tf.types import ShapeAttr
from tfcall_opt.dialects.upstream.func.ops import FUNC, RETURN
from tfcall_opt.formats.tensorflow.assets import asset_path
from tfcall_opt.formats.tensorflow.checkpoint.bundle import map_file
from tfcall_opt.formats.tensorflow.proto.tensors import (
    STRING,
    item_bytes,
    stored_type,
    tensor_from_strings,
    tensor_items,
)
from tfcall_opt.formats.tensorflow.vocabularies import read_vocabulary
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import FunctionType, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import constant_of

_IMPORTS = ("tf.LookupTableImportV2", "tf.LookupTableImport")
_FROM_CONSTANTS = {
    "tf.InitializeTableFromTextFileV2": "tf.LookupTableImportV2",
    "tf.InitializeTableFromTextFile": "tf.InitializeTable",
}
# More than this stays in the checkpoint, since a graph ends at 2 GB.
MOST_TABLE_BYTES = 1 << 29


@contextmanager
def _scratch_function(root: Operation) -> Iterator[Operation]:
    """An empty one, which is in the module only meanwhile."""
    attrs = DictAttr.of({"function_type": FunctionType((), ())})
    function = root.body.append(Operation(FUNC, (), (), attrs, root.location, [Region(Block())]))
    try:
        function.body.append(Operation(RETURN, location=root.location))
        yield function
    finally:
        function.discard()


@contextmanager
def without_tables(restore: Operation | None) -> Iterator[tuple[Operation | None, list[Operation]]]:
    """The restore function less its tables, and the function that fills those, if there are any.

    A model that is loaded in Python and saved again keeps its variables and its init op, but not its saver.
    """
    if restore is None:
        yield None, []
        return
    steps, root = restore.body.ops()[:-1], restore.parent
    fills = [op for op in steps if op.name in _IMPORTS]
    contents = [constant_of(operand) for op in fills for operand in op.operands[1:]]
    tables = {state_behind(op.operands[0]) for op in fills}
    users = {
        op for step in steps for op in step.walk() if not tables.isdisjoint(map(state_behind, op.operands))
    }
    is_plain = fills and users == {*fills} and all(contents) and not restore.body.arguments
    if root is None or not is_plain or sum(map(_size, filter(None, contents))) > MOST_TABLE_BYTES:
        yield restore, []
        return
    with _scratch_function(root) as rest, _scratch_function(root) as filling:
        _copy_into(rest, [op for op in steps if op not in users], {})
        sources = [value.op for op in fills for value in op.operands if value.op]
        _copy_into(filling, dict.fromkeys([*sources, *fills]), {})
        yield rest, [filling]


def _size(tensor: Attribute) -> int:
    type = stored_type(tensor)
    width = item_bytes(type.element)
    return width * (type.size or 0) if width else sum(map(len, tensor_items(tensor)))


def _copy_into(function: Operation, ops: Iterable[Operation], copies: dict[Value, Value]) -> None:
    for op in ops:
        copy = clone_op(op, copies).insert_before(function.body.terminator)
        if copy.name == "tf.LookupTableImportV2" and len((keys := copy.operands[1]).type.shape or ()) > 1:
            # A dense table saves its keys as a matrix, which TensorFlow imports only with a hidden shape.
            types = [TensorType(None, element_of(keys.type))]
            [hidden] = Builder.before(copy).op(
                "tf.PlaceholderWithDefault", keys, types=types, shape=ShapeAttr(None)
            )
            copy.set_operand(1, hidden)


@contextmanager
def table_initializer(root: Operation, context: Context, used: Iterable[State]) -> Iterator[Operation]:
    """A function that fills the tables that are `used`, with no variable or file."""
    analysis = Variables(root, context.symbols)
    initialization = Initialization(analysis, context)
    bound = {
        key: value for f in analysis.initializers for key, value in bindings_of(f, context.symbols).items()
    }
    with _scratch_function(root) as function:
        copies: dict[Value, Value] = {}
        for op in initialization.steps_for(used):
            if op.regions:
                raise op.error(
                    "must be lifted for a GraphDef to fill its tables: use --flatten, or --emit=saved-model"
                )
            origins = [initialization.origin(op, index) for index in range(len(op.operands))]
            asset = bound.get(origins[-1]) if origins else None
            build = Builder.before(function.body.terminator).at(op.location)
            if op.name not in VARIABLE_OPS and all(origin in copies for origin in origins):
                mapping = {
                    operand: copies[origin] for operand, origin in zip(op.operands, origins, strict=True)
                }
                _copy_into(function, [op], mapping)
                copies.update({result: mapping[result] for result in op.results})
            elif asset and asset.info is ASSET and op.name == "tf.ReadFile":
                data = bytes(map_file(asset_path(root, asset)))
                copies[op.result] = build.constant(tensor_from_strings(TensorType((), STRING), [data]))
            elif asset and asset.info is ASSET and op.name in _FROM_CONSTANTS and origins[0] in copies:
                table = copies[origins[0]]
                columns = read_vocabulary(asset_path(root, asset), op, _dtypes(table, op))
                build.op(_FROM_CONSTANTS[op.name], table, *map(build.constant, columns), types=[])
            elif effects_of(op, context).may_write and any(
                is_handle(v.type) and v in copies for v in origins
            ):
                raise op.error(
                    "needs a file or a variable, which a GraphDef cannot hold; use --emit=saved-model"
                )
        yield function


def _dtypes(table: Value, user: Operation) -> tuple[Type, Type]:
    if table.op is None or "key_dtype" not in table.op.attrs:
        raise user.error("fills a table whose dtypes are not known; use --emit=saved-model")
    return table.op.attr("key_dtype", Type), table.op.attr("value_dtype", Type)
