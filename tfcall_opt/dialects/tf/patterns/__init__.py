"""The folders and canonicalization patterns of the tf dialect, by subject."""

from tfcall_opt.ir.opinfo import OpInfo

# Their order is that in which the rewrites of one op are tried.
MODULES = ("control_flow", "idle", "values", "shapes", "algebra", "versions", "evaluation")
_NAMES = """
    Add AddN AddV2 All Any BatchMatMul BatchMatMulV2 BiasAddV1 BitwiseAnd BitwiseOr BitwiseXor
    BroadcastGradientArgs BroadcastTo Case CaseRegion Cast Concat ConcatV2 Div DivNoNan EnsureShape Equal
    ExpandDims Fill FloorDiv FloorMod Gather GatherV2 Greater GreaterEqual If IfRegion Less LessEqual
    LogicalAnd LogicalOr MatrixBandPart Max Maximum Min Minimum Mod Mul MulNoNan NotEqual Pack Prod Range
    Rank RealDiv Reshape Select SelectV2 Shape ShapeN Size Slice Square SquaredDifference Squeeze
    Assert Bitcast LeakyRelu Pow StatelessCase StatelessIf
    StridedSlice Sub Sum TensorListGetItem Tile ToBool Transpose TruncateDiv TruncateMod Unpack WhileRegion
"""
_REWRITTEN = {f"tf.{name}" for name in _NAMES.split()}


def has_rewrites(info: OpInfo) -> bool:
    """Known without the modules here, which take a tenth of a small run to import. A test keeps it true."""
    return info.name in _REWRITTEN or "IsInvolution" in info.traits or "IsIdempotent" in info.traits
