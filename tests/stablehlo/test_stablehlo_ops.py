"""Each family of ops, with fixed and with open sizes. One program holds many ops, since compiling is slow."""

import numpy
import pytest
from in_xla import answers, assert_close, assert_runs_alike, converted, floats, traced

import tfcall_opt

INTEGERS = numpy.array([[7, -7, 0, 5], [-9, 33, 4, -1], [2, 2, -8, 6]], "int32")
FAMILIES = []


def family(*arrays, fixed=()):
    def register(function):
        FAMILIES.append(pytest.param(function, arrays, fixed, id=function.__name__))

    return register


@family(floats(3, 1), floats(1, 4), INTEGERS)
def elementwise(tf, x, y, n):
    small = tf.cast(tf.Mul(tf.Abs(x), 300), "uint8")
    return [
        *[tf.op(name, x, y)[0] for name in ("Sub", "RealDiv", "Atan2", "FloorMod", "LessEqual", "Minimum")],
        *[tf.op(name, y)[0] for name in ("Erf", "Sigmoid", "Round", "Sign", "Expm1", "Asinh", "Softplus")],
        *[tf.op(name, n, -3)[0] for name in ("FloorDiv", "TruncateDiv", "FloorMod", "BitwiseXor")],
        *[tf.LeftShift(n, n), tf.RightShift(n, 40), tf.PopulationCount(n), tf.cast(n, "bool")],
        *[small, tf.SelectV2(tf.Greater(n, 0), x, y), tf.Angle(tf.Complex(x, y))],
    ]


@family(floats(2, 5, 6))
def rearranging(tf, x):
    size = tf.as_value(tf.size(x, 1))
    return [
        tf.Reshape(x, [-1, size, 2]),
        tf.Tile(x, [size, 1, 2]),
        tf.Squeeze(tf.ExpandDims(tf.Transpose(x, [2, 0, 1]), -2), squeeze_dims=[2]),
        tf.ConcatV2(x, tf.ReverseV2(x, [-1]), -2),
        tf.PadV2(x, [[0, 1], [size, 0], [2, 3]], 7),
        tf.MirrorPad(x, [[0, 0], [2, 1], [1, 3]], mode="REFLECT"),
        tf.SpaceToBatchND(x, [2], [[0, tf.FloorMod(size, 2)]]),
        tf.Range(size, -4, -2),
        tf.Range(0.0, tf.cast(size, "float32"), 2.0),
        tf.Fill([tf.FloorDiv(tf.Sub(3, size), -2), tf.Abs(tf.Mod(tf.Neg(size), 3))], 1.5),
        tf.FloorDiv(tf.Sub(3, size), size),
        tf.Size(x),
    ]


@family(floats(4, 5, 6), numpy.int32(-2))
def slices(tf, x, at):
    return [
        tf.StridedSlice(x, [1, -2, 100], [100, -100, 1], [2, -1, -3]),
        tf.StridedSlice(
            x, [0, 0, -1], [0, 0, 0], [1, 1, 1], ellipsis_mask=1, new_axis_mask=2, shrink_axis_mask=4
        ),
        tf.StridedSlice(x, [at, 1], [0, -1], [1, 1], shrink_axis_mask=1),
        tf.StridedSlice(x, [3], [1], [1]),
        tf.Slice(x, [tf.Neg(at), 1, 0], [2, -1, 3]),
        *tf.op("Split", -1, x, num_split=3),
        *tf.op("SplitV", x, [1, -1, 2], 1, num_split=3),
        tf.TensorStridedSliceUpdate(x, [1, 4], [3, 0], [1, -2], 9.0),
    ]


@family(floats(3, 4, 5), abs(INTEGERS) % 3)
def indexing(tf, x, n):
    pairs, rows = tf.Reshape(n, [-1, 2]), tf.GatherV2(n, 0, 1)
    return [
        tf.GatherV2(x, n, 1),
        tf.GatherV2(x, n, 2, batch_dims=1),
        tf.GatherNd(x, pairs),
        tf.TensorScatterAdd(x, pairs, tf.GatherNd(x, pairs)),
        tf.TensorScatterUpdate(x, [[2], [0]], tf.GatherV2(x, [0, 1], 0)),
        *[tf.op(f"UnsortedSegment{how}", x, tf.Sub(rows, 1), 3)[0] for how in ("Sum", "Prod", "Max", "Min")],
        tf.DynamicStitch([2, 0], [0, 1], tf.GatherV2(x, [0, 1], 0), tf.GatherV2(x, [2, 0], 0)),
    ]


@family(floats(3, 7), INTEGERS)
def reductions(tf, x, n):
    return [
        *[
            tf.op(name, z, [0], keep_dims=True)[0]
            for name in ("Sum", "Mean", "Prod", "Max", "Min")
            for z in (x, n)
        ],
        tf.Any(tf.Greater(n, 6), [-1]),
        tf.Mean(tf.cast(tf.Tile(tf.Abs(x), [500, 1]), "float16"), [0, 1]),
        *[tf.ArgMax(n, 1), tf.ArgMin(tf.Abs(n), 1), tf.ArgMax(tf.Sqrt(x), 1)],
        *[tf.Cumsum(x, 1), tf.Cumprod(n, -1, exclusive=True, reverse=True)],
        *tf.op("TopKV2", n, 3),
        tf.Softmax(x),
    ]


@family(floats(2, 1, 3, 3), floats(4, 3, 3))
def products(tf, x, y):
    lower = tf.MatrixBandPart(y, -1, 0)
    return [
        tf.BatchMatMulV2(x, y, adj_y=True),
        tf.Einsum(x, y, equation="ab...i,c...j->j...ai"),
        tf.Einsum(y, equation="aii->iia"),
        *[tf.MatrixInverse(y, adjoint=True), tf.MatrixDeterminant(y), tf.MatrixSolve(y, tf.Exp(y))],
        tf.Cholesky(tf.BatchMatMulV2(lower, lower, adj_y=True)),
        tf.IRFFT(tf.RFFT2D(y, [2, 3]), [3]),
    ]


@family(floats(2, 8, 7, 4), fixed=[-1])
def windows(tf, x):
    same, valid = ({"padding": padding, "strides": [1, 2, 3, 1]} for padding in ("SAME", "VALID"))
    pooled, filters = {"ksize": [1, 3, 2, 1]}, floats(3, 2, 4, 5)
    first = tf.Transpose(x, [0, 3, 1, 2])
    return [
        *[tf.Conv2D(x, filters, **same), tf.Conv2D(x, floats(2, 2, 2, 6), dilations=[1, 2, 1, 1], **valid)],
        tf.Conv2D(
            first,
            filters,
            strides=[1, 1, 2, 1],
            padding="EXPLICIT",
            explicit_paddings=[0, 0, 0, 0, 1, 2, 0, 1],
            data_format="NCHW",
        ),
        tf.DepthwiseConv2dNative(x, floats(3, 3, 4, 2), **same),
        *[
            tf.Conv2DBackpropInput(tf.shape(x), filters, tf.Conv2D(x, filters, **each), **each)
            for each in (same, valid)
        ],
        *[tf.op(name, x, **pooled, **each)[0] for name in ("MaxPool", "AvgPool") for each in (same, valid)],
        *tf.op("MaxPoolWithArgmax", tf.Round(x), **pooled, **same),
        tf.ResizeBilinear(x, [5, tf.Mul(tf.as_value(tf.size(x, 2)), 2)], half_pixel_centers=True),
    ]


@family(floats(1, 3, 3, 4))
def open_groups(tf, x):
    return [tf.Conv2D(x, floats(2, 2, each, 4), strides=[1] * 4, padding="SAME") for each in (2, 4)]


@family(abs(floats(2, 9, 1, 4)), floats(2, 9, 3), fixed=[-1])
def boxes(tf, corners, scores):
    one = tf.GatherV2(tf.GatherV2(corners, 0, 0), 0, 1), tf.GatherV2(tf.GatherV2(scores, 0, 0), 0, 1)
    return [
        *tf.op("NonMaxSuppressionV4", *one, 8, 0.1, -1.0, pad_to_max_output_size=True),
        *tf.op("CombinedNonMaxSuppression", corners, scores, 2, 7, 0.1, 0.0),
    ]


@pytest.mark.parametrize("is_open", [False, True], ids=["fixed", "open"])
@pytest.mark.parametrize(("function", "arrays", "fixed"), FAMILIES)
def test_xla_gives_the_interpreters_answers(function, arrays, fixed, is_open):
    assert_runs_alike(traced(function, arrays, is_open=is_open, fixed=fixed), arrays)


def test_an_open_size_may_be_one_or_zero():
    def program(tf, x, y, n):
        return [tf.Mul(tf.AddV2(x, y), y), tf.GatherV2(x, n, 0), tf.StridedSlice(y, [1], [-1], [1])]

    requests = [(floats(a), floats(b), numpy.zeros(a, "int32")) for a, b in ((1, 3), (3, 1), (0, 1))]
    assert_runs_alike(traced(program, requests[0], is_open=True), *requests)


def test_a_size_may_be_scaled_as_a_float_where_that_is_exact():
    def program(tf, x):
        single, double = (tf.cast(tf.Size(x), dtype) for dtype in ("float32", "float64"))
        margin = tf.RealDiv(tf.Sub(double, tf.Mul(double, 0.375)), 2)
        sizes = [tf.Mul(single, 0.5), tf.Ceil(tf.RealDiv(single, 3)), margin]
        return [tf.Fill([tf.cast(size, "int32") for size in sizes], 1.0)]

    assert_runs_alike(traced(program, [floats(1)], is_open=True), [floats(7)], [floats(48)])


def test_random_numbers_are_drawn_for_each_op():
    def program(tf, x):
        return [
            tf.op(name, tf.shape(x), dtype="float32")[0]
            for name in ("RandomUniform",) * 2 + ("RandomStandardNormal",)
        ]

    first, second, normal = answers(converted(traced(program, [floats(1)], is_open=True)), floats(2000))
    assert 0 <= first.min() < 0.01 < 0.99 < first.max() < 1
    assert not numpy.array_equal(first, second)
    assert 0.9 < normal.std() < 1.1


QUANTIZED = """func.func @main(%x: tensor<?xf32>, %q: tensor<?x!tf_type.qint8>) -> (tensor<?x!tf_type.qint8>, tensor<?xf32>) {
  %scale = "tf.Const"() {value = dense<0.03> : tensor<f32>} : () -> tensor<f32>
  %zero = "tf.Const"() {value = dense<-5> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.UniformQuantize"(%x, %scale, %zero) {quantization_axis = -1, quantization_min_val = -50, quantization_max_val = 127} : (tensor<?xf32>, tensor<f32>, tensor<i32>) -> tensor<?x!tf_type.qint8>
  %1 = "tf.UniformDequantize"(%q, %scale, %zero) {quantization_axis = -1, quantization_min_val = -128, quantization_max_val = 127} : (tensor<?x!tf_type.qint8>, tensor<f32>, tensor<i32>) -> tensor<?xf32>
  return %0, %1 : tensor<?x!tf_type.qint8>, tensor<?xf32>
}"""


def test_quantized_integers_are_plain_at_the_ends():
    assert_runs_alike(QUANTIZED, [floats(30), numpy.array([-128, 0, 127], "int8")])


XLA_OPS = r"""func.func @main(%x: tensor<2x3xf32>, %at: tensor<2xi32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %ones = "tf.Const"() {value = dense<1> : tensor<2xi32>} : () -> tensor<2xi32>
  %none = "tf.Const"() {value = dense<0> : tensor<2xi32>} : () -> tensor<2xi32>
  %low = "tf.Const"() {value = dense<[0, -1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %pair = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %row = "tf.Const"() {value = dense<[1, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %edges = "tf.Const"() {value = dense<[[0, 0], [1, 0]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %dot = "tf.XlaDotV2"(%x, %x) {dimension_numbers = "\0A\01\00\12\01\00", precision_config = "\0A\02\02\02"} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<*xf32>
  %pad = "tf.XlaPad"(%x, %zero, %low, %none, %ones) : (tensor<2x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
  %part = "tf.XlaDynamicSlice"(%x, %at, %pair) : (tensor<2x3xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
  %moved = "tf.XlaDynamicUpdateSlice"(%x, %part, %ones) : (tensor<2x3xf32>, tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
  %rows = "tf.XlaGather"(%x, %at, %row) {dimension_numbers = "\0A\01\01\12\01\00\1A\01\00 \01", indices_are_sorted = false} : (tensor<2x3xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
  %added = "tf.XlaScatter"(%x, %at, %x) {dimension_numbers = "\0A\01\01\12\01\00\1A\01\00 \01", indices_are_sorted = false, update_computation = @add} : (tensor<2x3xf32>, tensor<2xi32>, tensor<2x3xf32>) -> tensor<*xf32>
  %sums = "tf.XlaReduce"(%x, %zero) {dimensions_to_reduce = [1], reducer = @add} : (tensor<2x3xf32>, tensor<f32>) -> tensor<*xf32>
  %pooled = "tf.XlaReduceWindow"(%x, %zero, %pair, %ones, %ones, %ones, %edges) {computation = @add} : (tensor<2x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32>
  %sorted = "tf.XlaVariadicSort"(%x, %one) {comparator = @nearer_to_one, is_stable = true} : (tensor<2x3xf32>, tensor<i32>) -> tensor<*xf32>
  %shape = "tf.Const"() {value = dense<[2, 1, 3]> : tensor<3xi32>} : () -> tensor<3xi32>
  %image = "tf.Reshape"(%x, %shape) : (tensor<2x3xf32>, tensor<3xi32>) -> tensor<2x1x3xf32>
  %filter = "tf.Const"() {value = dense<[[[1.0, -1.0]]]> : tensor<1x1x2xf32>} : () -> tensor<1x1x2xf32>
  %step = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %gap = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %edge = "tf.Const"() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %slid = "tf.XlaConvV2"(%image, %filter, %step, %edge, %step, %gap, %one) {dimension_numbers = "\18\012\01\02@\01P\01Z\01\02b\01\02", precision_config = ""} : (tensor<2x1x3xf32>, tensor<1x1x2xf32>, tensor<1xi32>, tensor<1x2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<i32>) -> tensor<*xf32>
  return %dot, %pad, %part, %moved, %rows, %added, %sums, %pooled, %sorted, %slid : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}
func.func private @add(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0 = "tf.AddV2"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @nearer_to_one(%a: tensor<f32>, %b: tensor<f32>) -> tensor<i1> {
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.SquaredDifference"(%a, %one) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.SquaredDifference"(%b, %one) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %2 = "tf.Less"(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %2 : tensor<i1>
}"""


def test_xla_ops_become_their_counterparts():
    x, module = numpy.array([[5, 1, 2], [-3, 4, 0]], "float32"), converted(XLA_OPS)
    wanted = [
        x.T @ x,
        [[0, 1, 0, 2], [0, 0, 0, 0], [0, 4, 0, 0]],
        [[-3, 4]],
        [[5, 1, 2], [-3, -3, 4]],
        x[::-1],
        x + x[::-1],
        [8, 1],
        [[5, 6, 3], [-3, 1, 4]],
        [[1, 2, 5], [0, 4, -3]],
        [[[3, 1]], [[-3, 4]]],
    ]
    assert_close(answers(module, x, numpy.array([1, 0], "int32")), [numpy.float32(each) for each in wanted])
    assert "precision = [HIGHEST, HIGHEST]" in str(module)


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (lambda tf, x, n: [tf.Fill([n], 1.0)], "the size of its result depends on data"),
        (lambda tf, x, n: [tf.StridedSlice(x, [0], [n], [1])], "the size of its result depends on data"),
        (lambda tf, x, n: [tf.Squeeze(x)], "the rank of its result depends on which open sizes are 1"),
        (lambda tf, x, n: [tf.Sum(x, n)], "its axis depends on data"),
        # This rounds, and StableHLO's refinement computes with no floats.
        (
            lambda tf, x, n: [
                tf.Fill([tf.cast(tf.Mul(tf.cast(tf.Minimum(tf.Size(x), 99), x), 0.7), n)], 1.0)
            ],
            "depends on data",
        ),
    ],
)
def test_what_xla_could_not_compile_is_refused(program, reason):
    with pytest.raises(tfcall_opt.OptError, match=reason):
        converted(traced(program, [floats(2, 3), numpy.int32(1)], is_open=True))
