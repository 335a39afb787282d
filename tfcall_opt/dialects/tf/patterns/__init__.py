"""The folders and canonicalization patterns of the tf dialect, by subject."""

from tfcall_opt.ir.opinfo import OpInfo

# Their order is that in which the rewrites of one op are tried.
MODULES = ("control_flow", "idle", "values", "joins", "shapes", "algebra", "versions", "evaluation")
_NAMES = """
    Add AddN AddV2 All Any Assert BatchMatMul BatchMatMulV2 BatchToSpace BiasAddV1 Bitcast BitwiseAnd
    BitwiseOr BitwiseXor BroadcastGradientArgs BroadcastTo Case CaseRegion Cast Concat ConcatOffset ConcatV2
    Div DivNoNan Empty EnsureShape Equal ExpandDims Fill FloorDiv FloorMod FusedBatchNorm Gather GatherV2
    Greater GreaterEqual If IfRegion InitializeTableFromTextFile InvertPermutation LeakyRelu Less LessEqual
    LogicalAnd LogicalOr LookupTableFind LookupTableSize MatMul MatrixBandPart MatrixDiag MatrixSetDiag
    MatrixSetDiagV2 Max Maximum Min Minimum Mod Mul MulNoNan NonMaxSuppressionV3 NotEqual Pack Pow Prod
    QuantizeAndDequantizeV2 Range Rank RealDiv Reshape ReverseV2 Select SelectV2 Shape ShapeN Size Slice
    Square SquaredDifference Squeeze StatelessCase StatelessIf StridedSlice Sub Sum TensorListElementShape
    TensorListGetItem Tile ToBool Transpose TruncateDiv TruncateMod Unpack Variable VariableShape
    WhileRegion XlaConv XlaReduce XlaVariadicReduce
"""
_REWRITTEN = {f"tf.{name}" for name in _NAMES.split()}


def has_rewrites(info: OpInfo) -> bool:
    """Known without the modules here, which take a tenth of a small run to import. A test keeps it true."""
    return info.name in _REWRITTEN or "IsInvolution" in info.traits or "IsIdempotent" in info.traits
