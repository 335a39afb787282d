"""Which ops on constants are better left as they are, whoever evaluates them."""

from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import element_bytes, is_numeric
from tfcall_opt.ir.types import I1, FloatType, IntegerType, Type, element_of
from tfcall_opt.rewrite.folding import dense_constant

# The bytes that one fold may add: enough for masks, position tables and anchors.
DEFAULT_MAX_GROWTH = 1 << 17
# TensorFlow's quantizers leave tensors with fewer elements alone.
MIN_WEIGHT_ELEMENTS = 1024
# Below this, float32 and bfloat16 have only denormals, which TensorFlow's CPU kernels read as zero.
SMALLEST_NORMAL = 2.0**-126
_SIMULATING = ("tf.FakeQuantWithMinMax", "tf.QuantizeAndDequantize")


def may_fold(op: Operation) -> bool:
    return "NoConstantFold" not in op.info.traits


def expands_weights(op: Operation) -> bool:
    """Whether it widens weights that someone took care to store in a narrow type, or to train for one."""
    if op.info.name.startswith(_SIMULATING):
        # TFLite's converter and tf2onnx learn from it how to store them.
        is_weight = len(op.operands[0].type.shape or ()) > 1
        return is_weight and any(not user.info.is_terminator for user in op.result.users())
    if op.info.name != "tf.Cast":
        return False
    weights, target = dense_constant(op.operands[0]), element_of(op.result.type)
    if weights is None or weights.is_splat or (weights.type.size or 0) < MIN_WEIGHT_ELEMENTS:
        return False
    source = weights.type.element
    return _is_compressed(source) and is_numeric(target) and element_bytes(target) > element_bytes(source)


def _is_compressed(element: Type) -> bool:
    return isinstance(element, IntegerType | FloatType) and element is not I1 and element.width <= 16
