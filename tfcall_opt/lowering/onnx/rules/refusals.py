"""Why some ops that models often have cannot be converted, and what to do about them."""

from __future__ import annotations

from tfcall_opt.dialects.tf.control_flow import CONTROL_FLOW
from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.rewrite.expressions import CannotError

_CUT = "cut the model after it with --inputs"
_REASONS = {
    """StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformInt StatelessRandomUniformIntV2
    StatelessRandomNormal StatelessRandomNormalV2 StatelessTruncatedNormal StatelessTruncatedNormalV2
    StatelessMultinomial StatelessShuffle""": "ONNX has no random numbers that depend on an input alone",
    "StringToHashBucket StringToHashBucketFast StringToHashBucketStrong SparseCross SparseCrossHashed": (
        f"ONNX cannot hash a string; {_CUT}"
    ),
    """DecodeBase64 DecodeBmp DecodeCSV DecodeGif DecodeImage DecodeJpeg DecodePng DecodeRaw DecodeWav
    ParseExample ParseExampleV2 ParseSingleExample ParseTensor""": f"ONNX cannot decode bytes; {_CUT}",
    "IteratorGetNext IteratorGetNextSync QueueDequeueV2 QueueDequeueManyV2 QueueDequeueUpToV2": (
        "ONNX has no queues or datasets; name its results with --inputs"
    ),
    """HashTable HashTableV2 MutableHashTableV2 MutableHashTableOfTensorsV2 MutableDenseHashTableV2
    LookupTableInsertV2 LookupTableRemoveV2""": "ONNX can only look keys up, in a table that never changes",
    "PyFunc PyFuncStateless EagerPyFunc": "it runs Python",
    "PartitionedCall StatefulPartitionedCall func.call": (
        "its function calls itself, or draws seeded random numbers under jit_compile"
    ),
    " ".join(CONTROL_FLOW): "it runs a function that it is part of, or is nested too deep",
}
REFUSED = {name if "." in name else f"tf.{name}" for name in " ".join(_REASONS).split()}


def _refuse(names: str, reason: str) -> None:
    @lower(names)
    def refusal(onnx: Onnx, *operands: Value) -> Value:
        raise CannotError(reason)


for _names, _reason in _REASONS.items():
    _refuse(_names, _reason)
