"""What a dataset op passes to the function that it applies to each element."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import operand_groups
from tfcall_opt.dialects.tf.shapes.facts import Fact, Facts, either, type_fact
from tfcall_opt.dialects.tf.shapes.lattice import with_shape
from tfcall_opt.dialects.tf.traits import before_identities
from tfcall_opt.dialects.tf.types import ShapeAttr
from tfcall_opt.ir.attributes import ArrayAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import Shape, Type

_NAMES = "Filter FlatMap Interleave MapAndBatch Map ParallelMap Reduce TakeWhile"
APPLY_A_FUNCTION = (*[f"tf.{name}Dataset" for name in _NAMES.split()], "tf.ParallelMapDatasetV2")
_GIVE_TENSORS = ("tf.ReduceDataset", "tf.DatasetToSingleElement")


def _stated_shapes(op: Operation) -> list[Shape | None]:
    return [item.shape for item in op.get("output_shapes", ArrayAttr) or () if isinstance(item, ShapeAttr)]


def dataset_arguments(op: Operation, types: Sequence[Type], facts: Facts) -> list[Fact] | None:
    """For arguments of `types`: a reduction's state, the parts of an element, and what was captured."""
    groups = operand_groups(op)
    source = before_identities(op.operands[0]).op if groups else None
    if source is None or "Dataset" not in source.name or source.name in _GIVE_TENSORS:
        return None
    first, captured = (
        [facts[op.operands[index]] for index in groups.get(name, ())]
        for name in ("initial_state", "other_arguments")
    )
    later = _stated_shapes(op) if first else []
    shapes = later + _stated_shapes(source)
    if len(later) != len(first) or len(shapes) + len(captured) != len(types):
        return None
    stated = [*map(type_fact, map(with_shape, types, shapes))]
    return [*map(either, first, stated), *stated[len(first) :], *captured]
