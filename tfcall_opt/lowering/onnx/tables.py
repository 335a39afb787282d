"""The contents of the tables that the initializers fill once, from constants or from an asset."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import numpy

from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.saved_model import ASSET
from tfcall_opt.dialects.tf.signatures import bindings_of
from tfcall_opt.dialects.tf.state.initialization import Initialization, State, state_behind, state_of
from tfcall_opt.dialects.tf.state.variables import Variables
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import Type
from tfcall_opt.lowering.onnx.operators import Array

# From an asset, the op that reads it, and the dtypes of the keys and the values.
Vocabulary = Callable[[Operation, Operation, tuple[Type, Type]], Sequence[Attribute]]
_FILLS = ("tf.LookupTableImport", "tf.LookupTableImportV2", "tf.InitializeTable", "tf.InitializeTableV2")
_FILLS_FROM_FILES = ("tf.InitializeTableFromTextFile", "tf.InitializeTableFromTextFileV2")


def constant_tables(
    function: Operation, context: Context, vocabulary: Vocabulary
) -> dict[State, Sequence[Array]]:
    """The keys and values of those that the function uses."""
    used = {state: op for op in function.walk() if "key_dtype" in op.attrs and (state := state_of(op))}
    if not used or function.parent is None:
        return {}
    analysis = Variables(function.parent, context.symbols)
    initialization, tables = Initialization(analysis, context), dict[State, Sequence[Array]]()
    bound = {
        key: op for each in analysis.initializers for key, op in bindings_of(each, context.symbols).items()
    }
    writers = [
        (op, state)
        for step in initialization.steps_for(used)
        for op in step.walk()
        if effects_of(op, context).may_write
        for state in map(state_behind, op.operands)
        if state in used
    ]
    counts, steps = Counter(state for _, state in writers), {*initialization.steps}
    for op, state in writers:
        if state is None or counts[state] > 1 or op not in steps:
            continue
        origins = [initialization.origin(op, index) for index in range(1, len(op.operands))]
        columns = [column for origin in origins if (column := origin.constant()) is not None]
        if op.name in _FILLS and len(columns) == 2:
            tables[state] = columns
        elif op.name in _FILLS_FROM_FILES and (asset := bound.get(origins[0])) and asset.info is ASSET:
            dtypes = used[state].attr("key_dtype", Type), used[state].attr("value_dtype", Type)
            tables[state] = [numpy.asarray(column.as_python()) for column in vocabulary(asset, op, dtypes)]
    return tables
