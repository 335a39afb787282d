"""The ops that we write, and the dtypes that ONNX Runtime has CPU kernels for: fewer than ONNX allows."""

from __future__ import annotations

FIRST_OPSET, DEFAULT_OPSET, LAST_OPSET = 17, 18, 27
# The first in which strings can be joined, split and matched.
TEXT_OPSET = 20

# The runtime computes float16 in float32 by itself.
_SINGLE = frozenset({"float16", "float32"})
_FLOATS = _SINGLE | {"float64"}
_NUMBERS = _FLOATS | {"int32", "int64"}
_BYTES = frozenset({"int8", "uint8"})
_UNSIGNED = frozenset({"uint8", "uint32", "uint64"})
_INTEGERS = _BYTES | _UNSIGNED | {"int16", "uint16", "int32", "int64"}

# By the dtype of the data that an op works on. None is all that its schema allows.
_ROWS: list[tuple[str, frozenset[str] | None]] = [
    ("Acos Acosh Asin Asinh Atan Atanh Cosh Erf Sinh Tan", _SINGLE),
    ("Elu Gelu HardSigmoid HardSwish LeakyRelu PRelu Selu Softsign", _SINGLE),
    # In float16 it overflows.
    ("Softplus", frozenset({"float32"})),
    ("Attention AveragePool Conv ConvTranspose Det GRU InstanceNormalization LRN LSTM RNN", _SINGLE),
    ("GlobalAveragePool GlobalMaxPool NonMaxSuppression Resize", _SINGLE),
    ("Ceil Cos Exp Floor IsInf IsNaN Log Reciprocal Relu Round Sigmoid Sin Sqrt Tanh", _FLOATS),
    ("BatchNormalization DFT DepthToSpace Gemm LayerNormalization LogSoftmax Softmax SpaceToDepth", _FLOATS),
    ("CumSum Einsum MatMul Neg Pow Range ReduceMean TopK", _NUMBERS),
    # Sums and products of int32 stop at its limits, where TensorFlow's wrap around.
    ("ReduceProd ReduceSum", _FLOATS | {"int64"}),
    ("ArgMax ArgMin Clip ReduceMax ReduceMin", _NUMBERS | _BYTES),
    ("Add Div Greater GreaterOrEqual Less LessOrEqual Max Min Mul Sub", _NUMBERS | {"uint32", "uint64"}),
    ("Abs Mod Sign", _FLOATS | _INTEGERS),
    ("BitwiseAnd BitwiseNot BitwiseOr BitwiseXor", _INTEGERS),
    ("BitShift", _UNSIGNED),
    ("Equal", _NUMBERS | {"bool", "object", "uint64"}),
    ("Expand Tile", _FLOATS | _INTEGERS | {"bool", "object"}),
    ("MaxPool", _FLOATS | _BYTES),
    ("NonZero", _SINGLE | {"bool", "int32", "int64", "uint8"}),
    ("Pad", _NUMBERS | _BYTES | _UNSIGNED | {"bool"}),
    ("Size", _FLOATS | _INTEGERS | {"bool", "object"}),
    ("Trilu", _NUMBERS | {"bool"}),
    ("Unique", _FLOATS | {"int8", "int64", "object"}),
    ("Where", _NUMBERS | {"object", "uint8"}),
    (
        "And Cast Compress Concat ConstantOfShape DequantizeLinear Flatten Gather GatherElements GatherND",
        None,
    ),
    (
        "Identity LabelEncoder Not Or Reshape ReverseSequence ScatterElements ScatterND Shape Slice Split",
        None,
    ),
    (
        "Squeeze Transpose Unsqueeze Xor RandomNormalLike RandomUniformLike",
        None,
    ),
    ("RegexFullMatch SplitToSequence StringConcat StringNormalizer StringSplit", None),
    ("ConcatFromSequence SequenceAt SequenceEmpty SequenceErase SequenceInsert SequenceLength", None),
]
KERNELS = {name: dtypes for names, dtypes in _ROWS for name in names.split()}
RANDOM = frozenset({"RandomNormalLike", "RandomUniformLike"})
# Later opsets have new versions of these, which the runtime lacks.
LAST_OPSETS = {"Attention": 24, **dict.fromkeys(RANDOM, 21)}

# Where an op has no kernel for a dtype, the first of these that it has one for. All but one hold every value.
STAND_INS = {
    "bool": ("uint8", "int32", "int64", "float32"),
    "int8": ("int32", "int64", "float32"),
    "int16": ("int32", "int64", "float32"),
    "uint8": ("int32", "int64", "float32"),
    "uint16": ("uint32", "int32", "int64", "float32"),
    "int32": ("int64", "float64"),
    "uint32": ("int64",),
    "bfloat16": ("float32",),
    "float16": ("float32",),
    "float64": ("float32",),
}
