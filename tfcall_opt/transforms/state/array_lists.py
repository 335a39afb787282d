"""Tensor arrays as tensor lists, which are values. Unlike buffers, those may have open sizes."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes
from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, Size
from tfcall_opt.dialects.tf.traits import before_identities
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.ir.types import I64, Shape, TensorType, Type
from tfcall_opt.rewrite.expressions import CannotError
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.transforms.state.cells import Cell, CellWalk
from tfcall_opt.transforms.state.tensor_arrays import ARRAY_OPS, first_of_run


def arrays_to_lists(module: Operation, context: Context) -> bool:
    """In lifted public functions and all that they run. Raises `OptError` for a gradient's array."""
    if not module.find(*ARRAY_OPS):
        return False
    entries = [op for op in module.body if has_body(op) and visibility(op) == "public"]
    _ArrayLists(module, context).run(entries)
    context.forget_analyses()
    return True


def _shape_operand(tf: Tf, shape: Shape | None) -> Value:
    return tf.constant(-1 if shape is None else [-1 if size is None else size for size in shape], "int32")


def _element_shape(tf: Tf, array: Cell, stated: Shape | None = None) -> Value:
    held = held_type(array.type)
    shapes = [shape for shape in (stated, held and held.shape) if shape is not None]
    sizes = [next((size for size in each if size is not None), None) for each in zip(*shapes, strict=False)]
    return _shape_operand(tf, tuple(sizes) if shapes else None)


class _ArrayLists(CellWalk):
    """An array is a variable that holds a list. Its flow orders nothing any more, and becomes a constant."""

    noun = "tensor array"
    suffix = "with_lists"
    dropped_identities = ()

    def __init__(self, module: Operation, context: Context) -> None:
        super().__init__(module, context)
        self.rules = dict.fromkeys(ARRAY_OPS, self._convert)
        self._sizes = KnownSizes(context)
        # The size that each array was made with, for as long as it keeps that.
        self._lengths: dict[Cell, Value] = {}

    def _convert(self, op: Operation) -> None:
        tf, kind = Tf.before(op), op.name.removeprefix("tf.TensorArray").removesuffix("V3")
        try:
            if kind == "":
                self.replace(op, [self._made(tf), tf.constant(0, "float32")])
            elif kind == "Grad":
                raise op.error("makes the array of a gradient, which no tensor list can stand for")
            elif kind in ("Write", "Scatter", "Split"):
                array = self.first_operand(op)
                array.value = self._written(tf, kind, array)
                self.replace(op, [op.operands[-1]])
            else:
                self.replace(op, self._read(tf, kind, self.first_operand(op)))
        except CannotError as error:
            raise op.error(str(error)) from None

    def _made(self, tf: Tf) -> Cell:
        op, shape = tf.source, tf.source.attribute("element_shape")
        type = TensorType((), TfType("variant", (TensorType(shape, op.attr("dtype", Type)),)))
        made = tf.TensorListReserve(_shape_operand(tf, shape), op.operands[0], types=[type])
        array = Cell(type, made, grows=op.attribute("dynamic_size"))
        if not array.grows:
            self._lengths[array] = op.operands[0]
        return array

    def _written(self, tf: Tf, kind: str, array: Cell) -> Value:
        _, first, second, _ = tf.source.operands
        old, types = array.read(tf.source), [array.type]
        if kind == "Write":
            return tf.TensorListSetItem(
                old, first, second, types=types, resize_if_index_out_of_bounds=array.grows
            )
        if kind == "Split":
            return tf.TensorListSplit(first, _element_shape(tf, array), second, types=types)
        if self._covers(first, array):
            return tf.TensorListFromTensor(second, _element_shape(tf, array), types=types)
        return tf.TensorListScatterIntoExistingList(old, second, first, types=types)

    def _read(self, tf: Tf, kind: str, array: Cell) -> list[Value]:
        op = tf.source
        items, types = array.read(op), op.result_types
        if kind == "Size":
            return [self._lengths.get(array) or tf.TensorListLength(items)]
        if kind == "Read":
            return [tf.TensorListGetItem(items, op.operands[1], _element_shape(tf, array), types=types)]
        if kind == "Gather":
            shape = _element_shape(tf, array, op.attribute("element_shape"))
            if self._covers(op.operands[1], array):
                return [tf.TensorListStack(items, shape, types=types)]
            return [tf.TensorListGather(items, op.operands[1], shape, types=types)]
        if kind == "Concat":
            rest = op.attribute("element_shape_except0")
            shape = _element_shape(tf, array, None if rest is None else (None, *rest))
            return tf.op("TensorListConcatV2", items, shape, tf.constant([], I64.dtype), types=types)
        return []

    def _covers(self, indices: Value, array: Cell) -> bool:
        """Whether they are all of the array's, in order."""
        indices, length = before_identities(indices), self._lengths.get(array)
        if (op := indices.op) is not None and op.name == "tf.Range":
            start, limit, step = map(before_identities, op.operands)
            if (constant_int(start), constant_int(step)) != (0, 1):
                return False
            if limit.op and limit.op.name == "tf.TensorListLength" and limit.op.operands[0] is array.value:
                return True
            count = self._number(limit)
        elif first_of_run(indices) == 0:
            limit, count = indices, (indices.type.shape or [UNKNOWN])[0] or UNKNOWN
        else:
            return False
        if length is None:
            return False
        return limit is before_identities(length) or (count is not UNKNOWN and count == self._number(length))

    def _number(self, scalar: Value) -> Size:
        return (self._sizes.elements(scalar) or [UNKNOWN])[0]
