"""What OpenCV 4, TFLite's converter and tf2onnx look for in a model, so that rewrites can leave it.

They know some layers only as groups of ops, spelled as Keras spells them. Inside such an idiom, an op that
seems needless or repeated is needed all the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from tfcall_opt.dialects.tf.traits import IDENTITIES, before_identities
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import function_type
from tfcall_opt.ir.types import element_of
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.rewrite.match import ANY, Form, Term, near, where
from tfcall_opt.rewrite.patterns import Folder, PatternSet, Rewrites
from tfcall_opt.rewrite.respelling import KEEPING_FORMS

IMPLEMENTS, API_IMPLEMENTS = "tf._implements", "tf.api_implements"
_ADD = "Add AddV2"
_RESIZE = "ResizeBilinear ResizeNearestNeighbor"
_SUMS = ("tf.Add", "tf.AddV2")
_SKIPPED = (*IDENTITIES, "tf.Cast", "tf.PlaceholderWithDefault")
_WEIGHTED = ("tf.BiasAdd", "tf.MatMul")
_CONVOLUTIONS = ("tf.Conv2D", "tf.DepthwiseConv2dNative")


def _open(count: int, axes: slice = slice(None)) -> Term:
    """A tensor with at least so many sizes that are not known, among those of these axes."""
    return where(ANY, lambda x: x.type.shape is None or x.type.shape[axes].count(None) >= count)


def _size(tf: Any, x: Term) -> Any:
    return tf.StridedSlice(tf.Shape(x), ...)


def _half_of_gelu(tf: Any) -> Any:
    return tf.Erfc(ANY) | tf[_ADD](tf["Erf Tanh"](ANY), 1)


def _gelu(tf: Any, x: Term) -> Any:
    """TFLite has no `tf.Erf` or `tf.Erfc` but in this."""
    half = _half_of_gelu(tf)
    return tf.Mul(tf.Mul(x, 0.5), half) | tf.Mul(x, tf.Mul(half, 0.5)) | tf.Mul(tf.Mul(x, half), 0.5)


def _hard_swish(tf: Any, x: Term) -> Any:
    gate = tf.Relu6(tf[_ADD](x, 3))

    def sixth(term: Term) -> Any:
        return tf.Mul(term, near(1 / 6)) | tf.RealDiv(term, 6)

    return sixth(tf.Mul(x, gate)) | tf.Mul(x, sixth(gate))


def _parametric_relu(tf: Any, x: Term) -> Any:
    return tf[_ADD](tf.Relu(x), tf.Mul(ANY, tf.Relu(tf.Neg(x))))


def _leaky_relu(tf: Any, x: Term) -> Any:
    return tf.Maximum(tf.Mul(ANY, x), x)


def _standardization(tf: Any, x: Term, mean: Term) -> Any:
    variance = tf.Mean(tf.SquaredDifference(x, tf.StopGradient(mean)), ANY)
    return tf.RealDiv(tf.Sub(x, mean & tf.Mean(x, ANY)), tf.Pow(tf[_ADD](variance, ANY), ANY))


def _transposed_convolution(tf: Any) -> Any:
    """OpenCV runs no arithmetic on shapes: it drops it where it knows what that is for."""
    size = _size(tf, _open(1))
    side = tf.Mul(size, ANY) | tf[_ADD](tf.Mul(size, ANY), ANY)
    return tf.Conv2DBackpropInput(tf.Pack(size, side, side, ANY), ...)


def _resizing(tf: Any) -> Any:
    size = _size(tf, _open(1, slice(1, 3)))
    side = tf.Mul(size, ANY) | tf.Cast(tf.RealDiv(tf.Cast(size), ANY))
    return tf[_RESIZE](ANY, side | tf.Pack(side, side))


def _flattening(tf: Any) -> Any:
    size = _size(tf, _open(2))
    return tf.Reshape(ANY, tf.Pack(size, -1) | tf.Pack(-1, tf.Prod(size, ANY)))


def _identity_matrix(tf: Any) -> Any:
    """Of a size that is not known. tf2onnx makes hundreds of nodes of any other diagonal."""
    ones = tf.Fill(tf.ConcatV2(ANY, tf.Pack(tf["Minimum Cast"](...)), ANY), 1)
    return tf["MatrixDiag MatrixDiagV3"](ones, ...) | tf["MatrixSetDiag MatrixSetDiagV3"](ANY, ones, ...)


_IDIOMS: Sequence[Callable[..., Term]] = (
    *(_gelu, _hard_swish, _parametric_relu, _leaky_relu, _standardization),
    *(_transposed_convolution, _resizing, _flattening, _identity_matrix),
)
# As Keras reshapes to an image.
_IMAGE_SHAPE = Form(lambda tf: tf.Pack(_size(tf, ANY), ANY, ANY, ANY))
# The ops inside an idiom.
_PART_NAMES = """
    Add AddV2 Cast ConcatV2 Erf Erfc Fill Maximum Mean Mul Neg Pack Pow Prod RealDiv Relu Relu6 Shape
    SquaredDifference StopGradient StridedSlice Sub Tanh
"""
_PARTS = {f"tf.{name}" for name in _PART_NAMES.split()}
# How far below its root one of them lies, and how many users it has. These bound the search for the root.
_DEEPEST, _MOST_USERS = 6, 16
_IMAGE_RANK, _MOST_EARLIER = 4, 16


@cache
def _forms(name: str) -> list[Form]:
    return [form for form in _all_forms() if name in form.roots]


@cache
def _all_forms() -> list[Form]:
    return [*map(Form, _IDIOMS)]


def is_in_idiom(op: Operation) -> bool:
    level = [op] if op.name in _PARTS and op.results else []
    for _ in range(_DEEPEST + 1):
        for root in level:
            if any(op in found.ops for form in _forms(root.name) for found in form.matches(root)):
                return True
        inner = [each for each in level if each.name in _PARTS and len(each.result.uses) <= _MOST_USERS]
        users = [user for each in inner for user in each.result.users()]
        level = [user for user in dict.fromkeys(users) if len(user.results) == 1]
    return False


def is_misread_after(name: str, value: Value) -> bool:
    """Whether OpenCV would join a user of `value` with an op of this name that gave it, and get that wrong.

    It takes any sum after a `tf.MatMul`, or a `tf.Mul` by a vector, for a constant bias. It takes a `tf.Pad`
    for all the padding of a convolution, and forgets its other users.
    """
    users = value.users()
    if name == "tf.Pad":
        joined = [user for user in users if user.name in _CONVOLUTIONS]
        return any(len(users) > 1 or user.attribute("padding") != "VALID" for user in joined)
    joined = [user for user in users if user.name in _SUMS and name in ("tf.MatMul", "tf.Mul", "tf.RealDiv")]
    return any(len(users) > 1 or not _has_vector(user) for user in joined)


def keeps_apart(op: Operation, source: Value) -> bool:
    """Whether OpenCV would misread the users of `op`, a scale or a shift, if they took `source` instead."""
    maker = source.op
    if maker is None or op.name not in (*_SUMS, "tf.BiasAdd", "tf.Mul", "tf.RealDiv", "tf.Sub"):
        return False
    if maker.name in ("tf.Mul", "tf.RealDiv") and not _has_vector(maker):
        return False
    return is_misread_after(maker.name, op.result)


def is_needed(op: Operation, source: Value) -> bool:
    """Whether a reader needs an op whose result equals `source`."""
    return keeps_apart(op, source) or _is_all_that_runs(op, source) or _is_first_to_state_layout(op)


def _is_first_to_state_layout(op: Operation) -> bool:
    """OpenCV learns from such an op that a tensor is an image. Without one it guesses, and may be wrong."""
    if not _states_layout(op):
        return False
    earlier = [op]
    for each in earlier:
        makers = [value.op for value in each.operands if value.op and value.op not in earlier]
        if any(map(_states_layout, makers)):
            return False
        earlier += makers[: _MOST_EARLIER - len(earlier)]
    return True


def _states_layout(op: Operation) -> bool:
    return "data_format" in op.info.inherent and len(op.results[0].type.shape or ()) == _IMAGE_RANK


def _is_all_that_runs(op: Operation, source: Value) -> bool:
    """OpenCV skips identities, and refuses a model in which that leaves nothing."""
    function = op.parent
    if op.name in _SKIPPED or function is None or "tf.entry_function" not in function.attrs:
        return False
    returned = function.body.terminator.operands
    is_returned = len(returned) == 1 and _as_opencv_sees(returned[0]) is op.result
    return is_returned and _as_opencv_sees(source).op is None


def _as_opencv_sees(value: Value) -> Value:
    while (op := (value := before_identities(value)).op) and op.name == "tf.PlaceholderWithDefault":
        value = op.operands[0]
    return value


def _has_vector(op: Operation) -> bool:
    constants = [dense_constant(before_identities(operand)) for operand in op.operands]
    return any(constant is not None and constant.type.size != 1 for constant in constants)


def stays_unshared(op: Operation) -> bool:
    """Whether it is not to stand in for an equal op, nor that for it."""
    if op.name == "tf.Pad":
        return any(user.name in _CONVOLUTIONS for user in op.result.users())
    return is_in_idiom(op)


def overwritten_operands(op: Operation) -> list[int]:
    """The shared constants that OpenCV may write to as it reads this op, so that it needs its own."""
    operands = op.operands if op.name in ("tf.Mul", "tf.Pack", "tf.StridedSlice") else []
    shared = [at for at, value in enumerate(operands) if len(value.uses) > 1 and dense_constant(value)]
    if not shared or (op.name == "tf.Mul" and not _has_vector(op)):
        return []
    return shared if is_in_idiom(op) or _IMAGE_SHAPE.match(op) else []


def is_cell_weight(value: Value) -> bool:
    """Whether it is a weight in the step of an LSTM or a GRU. tf2onnx wants those as inputs of the loop."""
    users = [user for user, index in _real_uses(value) if index == 1 and user.name in _WEIGHTED]
    return any(map(_leads_to_gates, users)) and value.block is not None and _steps_through_a_list(value.block)


def _steps_through_a_list(block: Block) -> bool:
    lists = [each for each in block.arguments if getattr(element_of(each.type), "name", "") == "variant"]
    return any(user.name == "tf.TensorListGetItem" for each in lists for user, _ in _real_uses(each))


def _leads_to_gates(op: Operation) -> bool:
    level = [op]
    # Through the sum of both products, and the bias.
    for _ in range(3):
        level = [user for each in level for user, _ in _real_uses(each.result)]
        if any(user.name == "tf.Split" for user in level):
            return True
        level = [user for user in level if user.name in (*_SUMS, "tf.BiasAdd")]
    return False


def _real_uses(value: Value) -> Iterator[tuple[Operation, int]]:
    handed_on = [value]
    for each in handed_on:
        for user, index in each.uses:
            if user.name not in IDENTITIES:
                yield user, index
            elif user.results[index] not in handed_on:
                handed_on.append(user.results[index])


def replacing_attribute(function: Operation) -> str | None:
    """The attribute for which TFLite's converter puts an op of its own in place of this function's body.

    The body may be a mere stand-in. Keras 2's LSTM is replaced only where its batch size is fixed.
    """
    if IMPLEMENTS in function.attrs:
        return IMPLEMENTS
    interface, inputs = function.get(API_IMPLEMENTS, StringAttr), function_type(function).inputs
    is_lstm = interface is not None and interface.value.startswith("lstm_")
    return API_IMPLEMENTS if is_lstm and inputs and (inputs[0].shape or (None,))[0] else None


def spare(folder: Folder, op: Operation) -> Sequence[Value | Attribute] | None:
    """What the folder gives, unless a reader needs the op."""
    folded = folder(op)
    if not folded or (isinstance(folded[0], Value) and is_needed(op, folded[0])):
        return None
    is_computed = any(operand.op is None or not operand.op.info.is_constant for operand in op.operands)
    return None if is_computed and is_in_idiom(op) else folded


class _ForReaders(PatternSet):
    def of(self, info: OpInfo, context: Context) -> Rewrites:
        folders, patterns = KEEPING_FORMS.of(info, context)
        return [partial(spare, folder) for folder in folders], patterns


# The canonical rewrites that no reader minds.
FOR_READERS: PatternSet = _ForReaders()
