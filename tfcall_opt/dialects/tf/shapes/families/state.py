"""Variables, tables, iterators and tensor arrays."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.shapes.facts import Fact, Items, type_fact
from tfcall_opt.dialects.tf.shapes.families.indexing import gathered, gathered_slices
from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    UnsureError,
    element_rule,
    rule,
    sure,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    Sizes,
    from_shape,
    within,
)
from tfcall_opt.dialects.tf.types import without_reference
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import TensorType, Type, element_of

signatures(
    {
        "-> []": """AnonymousHashTable AnonymousIteratorV3 AnonymousMutableDenseHashTable
            AnonymousMutableHashTable AnonymousMutableHashTableOfTensors DummyMemoryCache DummySeedGenerator
            HashTableV2 IsVariableInitialized IteratorV2 LookupTableSize LookupTableSizeV2 MergeSummary
            MutableDenseHashTableV2 MutableHashTableOfTensorsV2 MutableHashTableV2 MutexV2 OptionalFromValue
            OptionalHasValue OptionalNone ResourceCountUpTo TensorArraySizeV3
            TensorArraySplitV3 Timestamp VarIsInitializedOp""",
        "-> [2]": "HashTable MutableDenseHashTable MutableHashTable MutableHashTableOfTensors",
        "-> [2] []": "TensorArrayGradV3",
        "-> [3]": "RngReadAndSkip",
        "[...] -> [...]": """AssignAdd AssignSub ScatterAdd ScatterDiv ScatterMax ScatterMin ScatterMul
            ScatterNdAdd ScatterNdSub ScatterNdUpdate ScatterSub ScatterUpdate""",
    }
)


def _held(op: Site, stated: Type | None) -> Fact:
    """What a variable holds at any time, given what it is declared to."""
    return type_fact(sure(op.facts.resized).get(sure(stated), sure(stated)))


def _held_shape(op: Site) -> Sizes:
    return sure(_held(op, held_type(op.operands[0].type)).shape)


@rule("ReadVariableOp")
def _read(op: Site) -> Learned:
    return _held(op, held_type(op.operands[0].type))


@rule("VariableShape")
def _variable_shape(op: Site) -> Learned:
    try:
        return (len(_held_shape(op)),)
    except UnsureError:
        return (UNKNOWN,)


@element_rule("VariableShape")
def _variable_sizes(op: Site, shape: Sequence[int]) -> Sizes:
    return _held_shape(op)


@rule("ResourceGather")
def _gather(op: Site) -> Learned:
    indices, batch_axes = op.shape(1), op.attribute("batch_dims")
    return gathered(_held_shape(op), indices, batch_axes + len(indices) * (batch_axes < 0), batch_axes)


@rule("ResourceGatherNd")
def _gather_slices(op: Site) -> Learned:
    return gathered_slices(_held_shape(op), op.shape(1, min_rank=1))


@rule("VariableV2 TemporaryVariable")
def _reference_variable(op: Site) -> Learned:
    element = without_reference(element_of(op.op.result.type))
    return _held(op, TensorType(op.attribute("shape"), element)).shape


@rule("Assign")
def _assign(op: Site) -> Learned:
    """Its result is the variable again, which an unchecked assignment elsewhere may resize."""
    return op.operands[0].shape if op.attribute("validate_shape") else None


def _maker(handle: Value) -> Operation | None:
    passed: set[Operation] = set()
    while (op := handle.op) is not None and op not in passed:
        passed.add(op)
        if op.name in ("tf.Identity", "tf_executor.Enter"):
            handle = op.operands[0]
        elif op.name == "tf_executor.island":
            handle = op.body.terminator.operands[handle.index]
        else:
            break
    return op


@rule("LookupTableFind LookupTableFindV2")
def _find(op: Site) -> Learned:
    """Only the op that made the table tells whether its keys and values are scalars."""
    table = _maker(op.op.operands[0])
    maker = (
        "" if table is None else table.name.removeprefix("tf.").removeprefix("Anonymous").removesuffix("V2")
    )
    if maker in ("HashTable", "MutableHashTable"):
        return op.shape(1)
    if table is not None and maker == "MutableHashTableOfTensors":
        return op.shape(1) + sure(from_shape(Site(table, op.facts).attribute("value_shape")))
    if table is not None and maker == "MutableDenseHashTable":
        site, keys = Site(table, op.facts), op.shape(1)
        key_rank = len(sure(next(iter(site.shapes), None)))
        return keys[: len(keys) - key_rank] + sure(from_shape(site.attribute("value_shape")))
    return None


@rule("IteratorGetNext IteratorGetNextSync OptionalGetValue DatasetToSingleElement ReduceDataset")
def _dataset_element(op: Site) -> list[Learned]:
    return [*map(from_shape, op.attribute("output_shapes"))]


@rule("TensorArrayV3")
def _array(op: Site) -> list[Learned]:
    """The handle knows the shape that elements are checked against. If the first element fixes the shape of
    all, the flow knows what was written."""
    handle, flow = op.op.result_types
    checked = Items(stored=(from_shape(op.op.attribute("element_shape")),))
    written = Items(stored=()) if op.attribute("identical_element_shapes") else None
    return [Fact(handle, (2,), None, checked), Fact(flow, (), None, written)]


@rule("TensorArrayWriteV3 TensorArrayScatterV3")
def _array_write(op: Site) -> Learned:
    shape, written = op.operands[2].shape, op.operands[3].items
    element = shape if op.name == "TensorArrayWriteV3" else shape and shape[1:]
    return Fact(op.op.result.type, (), None, written and written.with_item(element))


def _array_element(op: Site) -> Sizes | None:
    checked, written = [(op.operands[at].items or Items()).stored for at in (0, 2)]
    return within(written[0] if written else None, checked[0] if checked else None)


rule("TensorArrayReadV3")(_array_element)


@rule("TensorArrayGatherV3")
def _array_gather(op: Site) -> Learned:
    return op.shape(1, 1) + sure(within(_array_element(op), from_shape(op.attribute("element_shape"))))
