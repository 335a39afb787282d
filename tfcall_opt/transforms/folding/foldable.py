"""The ops that may be folded, each with the floats and the dtypes on which it may."""

from __future__ import annotations

from typing import NamedTuple

from tfcall_opt.dialects.tf.kernels.base import BOOL, COMPLEX, FLOAT, INEXACT, INTEGER, NUMBER, REAL, STRING
from tfcall_opt.dialects.tf.patterns.limits import may_fold
from tfcall_opt.ir.core import Operation
from tfcall_opt.transforms.folding.numerics import Floats


class Domain(NamedTuple):
    floats: Floats
    kinds: str = ""  # of the first operand; none for any that the OpDef allows


# These give a view of an operand, or a few numbers, however large the operand is.
VIEWS = """
    BroadcastTo ConjugateTranspose DepthToSpace EnsureShape ExpandDims Fill IdentityN MatrixDiagPart OnesLike
    PreventGradient Rank Reshape ReverseV2 Shape ShapeN Size Slice Snapshot SpaceToDepth Split SplitV Squeeze
    StopGradient StridedSlice Transpose Unpack ZerosLike
"""
_DOMAINS = {
    Domain(Floats.MOVED): VIEWS
    + """
        BatchToSpaceND Bitcast BroadcastArgs Concat ConcatOffset ConcatV2 DataFormatDimMap
        DataFormatVecPermute Diag DynamicStitch Gather GatherNd GatherV2 InplaceUpdate InvertPermutation
        MatrixBandPart MatrixDiag MatrixDiagPartV2 MatrixDiagPartV3 MatrixDiagV2 MatrixDiagV3 MatrixSetDiag
        MatrixSetDiagV2 MatrixSetDiagV3 MirrorPad OneHot Pack Pad PadV2 ParallelDynamicStitch
        ResizeNearestNeighbor Roll Select SelectV2 SpaceToBatchND SparseToDense StringJoin StringLength
        TensorScatterUpdate Tile
    """,
    Domain(Floats.ANY, BOOL): "LogicalAnd LogicalNot LogicalOr",
    Domain(Floats.ANY, INTEGER): "BitwiseAnd BitwiseOr BitwiseXor Invert LeftShift RightShift TruncateDiv",
    Domain(Floats.ANY, FLOAT): """
        Acos Acosh Asin Asinh Atan Atan2 Atanh Ceil Complex Cos Expm1 Floor IsFinite IsInf IsNan Log Log1p
        Rint Rsqrt Sigmoid Sin Sqrt Tan Tanh
    """,
    Domain(Floats.ANY, COMPLEX): "Angle ComplexAbs Conj Imag Real",
    Domain(Floats.ANY, REAL): "Greater GreaterEqual Less LessEqual Mod Pow Round TruncateMod",
    Domain(Floats.ANY, INEXACT): "Exp Inv RealDiv Reciprocal",
    Domain(
        Floats.ANY, NUMBER
    ): "Abs Add AddN AddV2 BiasAdd BiasAddV1 Div Mul Neg Square SquaredDifference Sub",
    Domain(Floats.ANY, REAL + BOOL): "Where",
    Domain(Floats.ANY, NUMBER + BOOL): "Cast",
    Domain(Floats.ANY, REAL + BOOL + STRING): "ToBool",
    Domain(Floats.ANY, NUMBER + BOOL + STRING): "Equal NotEqual",
    Domain(
        Floats.ORDERED, REAL
    ): "Bucketize ClipByValue LowerBound Maximum Minimum Relu Relu6 Sign TopKV2 UpperBound",
    Domain(Floats.ORDERED, REAL + BOOL): "All Any AsString Max Min",
    Domain(Floats.ORDERED, INTEGER + STRING): "ListDiff",
    Domain(Floats.ORDERED, INTEGER + BOOL + STRING): "Unique",
    Domain(Floats.FINITE, INTEGER): "Bincount DenseBincount ScatterNd",
    Domain(Floats.FINITE, FLOAT): """
        AvgPool AvgPool3D Cosh DivNoNan Elu Erf Erfc FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars
        FakeQuantWithMinMaxVarsPerChannel L2Loss LeakyRelu Lgamma LinSpace LogSoftmax MatrixInverse MaxPool
        MaxPool3D MulNoNan RFFT ReciprocalGrad ReluGrad RsqrtGrad Selu SigmoidGrad Sinh Softmax Softplus
        Softsign SqrtGrad TanhGrad Xdivy Xlog1py Xlogy
    """,
    Domain(Floats.FINITE, COMPLEX): "FFT FFT2D IFFT IFFT2D",
    Domain(Floats.FINITE, REAL): """
        Conv2D Conv3D DepthwiseConv2dNative FloorDiv FloorMod Range ResizeBilinear UnsortedSegmentMax
        UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum
    """,
    Domain(Floats.FINITE, REAL + BOOL): "ArgMax ArgMin",
    Domain(Floats.FINITE, NUMBER): """
        BatchMatMul BatchMatMulV2 BatchMatMulV3 BiasAddGrad Cumprod Cumsum Einsum MatMul Mean Prod Sum
        TensorScatterAdd TensorScatterSub
    """,
}
FOLDABLE = {f"tf.{name}": domain for domain, names in _DOMAINS.items() for name in names.split()}


def is_foldable(op: Operation) -> bool:
    """Given the right operands."""
    return op.info.name in FOLDABLE and may_fold(op)
