"""The forms that OpenCV, TFLite's converter and tf2onnx match are still there after a pass."""

from collections import Counter

import numpy
import pytest
from layers import convolution, model, normal, ops_of, simplified, size

import tfcall_opt
from oracle import command
from tfcall_opt.formats.tensorflow.proto.schema import GraphDef


def gelu(tf, x):
    return tf.Mul(tf.Mul(0.5, x), tf.Erfc(tf.Mul(tf.Neg(x), 0.70710678)))


def standardized(tf, x):
    mean = tf.Mean(x, [1, 2], keep_dims=True)
    variance = tf.Mean(tf.SquaredDifference(x, tf.StopGradient(mean)), [1, 2], keep_dims=True)
    return tf.RealDiv(tf.Sub(x, mean), tf.Pow(tf.Add(variance, 1e-3), 0.5))


def transposed_convolution(tf, x):
    shape = tf.Shape(x)
    sizes = tf.Pack(size(tf, shape, 0), *[tf.Mul(size(tf, shape, axis), 1) for axis in (1, 2)], 3)
    return tf.Conv2DBackpropInput(sizes, normal(1, 1, 3, 3), x, strides=[1] * 4, padding="SAME")


def upsampled(tf, x):
    return tf.ResizeBilinear(x, tf.Mul(tf.StridedSlice(tf.Shape(x), [1], [3], [1]), [2, 2]))


def padded(tf, x):
    return tf.Pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])


def identity_matrix(tf, x):
    rows = size(tf, tf.Shape(x), 0)
    sizes = tf.ConcatV2(numpy.zeros(0, "int32"), tf.Pack(tf.Minimum(rows, 5)), 0)
    return tf.MatrixDiag(tf.Fill(sizes, numpy.float32(1)))


def fake_quantized(tf, x):
    return tf.MatMul(x, tf.FakeQuantWithMinMaxVars(normal(3, 3), -1.0, 1.0))


IMAGE, ROWS = "?x4x4x3", "?x3"
KEPT = {
    "clip": (ROWS, lambda tf, x: tf.Maximum(tf.Minimum(x, 6), 0)),
    "constant on the left": (ROWS, lambda tf, x: tf.Add(tf.Relu(x), tf.Mul(normal(3), tf.Relu(tf.Neg(x))))),
    "slope and half": (ROWS, lambda tf, x: tf.Add(tf.Relu(x), tf.Mul(tf.Mul(normal(3), tf.Sub(x, tf.Abs(x))), 0.5))),
    "scaled gelu": (ROWS, lambda tf, x: tf.Mul(gelu(tf, x), 3)),
    "hard swish": (IMAGE, lambda tf, x: convolution(tf, tf.Mul(tf.Mul(x, tf.Relu6(tf.AddV2(x, 3))), 1 / 6))),
    "standardization": (IMAGE, standardized),
    "transposed convolution": (IMAGE, transposed_convolution),
    "open upsampling": ("?x?x?x3", lambda tf, x: upsampled(tf, tf.Relu(x))),
    "identity matrix": (ROWS, identity_matrix),
    "two paddings": (IMAGE, lambda tf, x: tf.AddV2(*[convolution(tf, padded(tf, x), "VALID") for _ in "ab"])),
    "padding twice over": (IMAGE, lambda tf, x: convolution(tf, tf.Mul(padded(tf, x), 3))),
    "zero bias before a sum": (ROWS, lambda tf, x: tf.Add(tf.BiasAdd(tf.MatMul(x, normal(3, 3)), [0, 0, 0]), x)),
    "all that runs": (ROWS, lambda tf, x: tf.Mul(x, 1)),
    "quantization-aware weights": (ROWS, fake_quantized),
}  # fmt: skip


@pytest.mark.parametrize("case", KEPT)
def test_these_ops_all_stay(case):
    before, after = simplified(*KEPT[case])
    assert after == before


@pytest.mark.parametrize("pipeline", ["flatten", "freeze"])
def test_flattening_respells_nothing(pipeline):
    module = model(ROWS, lambda tf, x: tf.Maximum(tf.Minimum(tf.Add(tf.Mul(2, x), x), 6), 0))
    module.run(pipeline)
    assert ops_of(module) == "Mul Add Minimum Maximum"
    assert module.op.find("tf.Mul")[0].operands[0].op.name == "tf.Const"


CHANGED = {
    "a sum takes no scale for a bias": (ROWS, lambda tf, x: tf.Add(tf.Mul(tf.MatMul(x, normal(3, 3)), 3), x), "MatMul BiasAdd Add"),
    "two factors before no sum": (ROWS, lambda tf, x: tf.Relu(tf.Mul(tf.Mul(normal(3), x), 0.5)), "Mul Relu"),
    "known upsampling": (IMAGE, upsampled, "ResizeBilinear"),
    "known transposed convolution": ("1x4x4x3", transposed_convolution, "Conv2DBackpropInput"),
    "a factor of one beside other work": (ROWS, lambda tf, x: tf.Relu(tf.Mul(x, 1)), "Relu"),
}  # fmt: skip


@pytest.mark.parametrize("case", CHANGED)
def test_what_no_reader_needs_goes(case):
    shape, layers, left = CHANGED[case]
    assert simplified(shape, layers)[1] == left


def written(module, folder):
    module.run("simplify")
    module.save(folder / "out.pb", emit="graphdef")
    return GraphDef.FromString((folder / "out.pb").read_bytes())


def test_a_constant_that_opencv_overwrites_has_one_user(tmp_path):
    graph = written(model("?x?x?x3", lambda tf, x: upsampled(tf, upsampled(tf, x))), tmp_path)
    uses = Counter(name for node in graph.node for name in node.input)
    assert [uses[node.input[1]] for node in graph.node if node.op == "Mul"] == [1, 1]


def test_open_sizes_are_named_where_they_keep_arithmetic(tmp_path):
    def said(layers, *flags):
        model(IMAGE, layers).save(tmp_path / "in.mlir")
        status, text = command(tmp_path / "in.mlir", *flags, "--explain", "-o", tmp_path / "out.mlir")
        assert status == 0
        return text

    assert "input-shapes=x:Nx4x4x3" in said(transposed_convolution, "--simplify")
    assert "input-shapes" not in said(transposed_convolution, "--simplify=input-shapes=x:1x4x4x3")
    assert "input-shapes" not in said(lambda tf, x: tf.Shape(tf.Where(x)), "--simplify")


LIST, STATE, COUNT = "tensor<!tf_type.variant<tensor<1x2xf32>>>", "tensor<1x2xf32>", "tensor<i32>"
HANDLE = "tensor<!tf_type.resource<tensor<2x4xf32>>>"
CARRIED = f"{COUNT}, {LIST}, {LIST}, {STATE}, {HANDLE}"
ARGUMENTS = f"%i: {COUNT}, %in: {LIST}, %out: {LIST}, %h: {STATE}, %w: {HANDLE}"
CELL = f"""
module attributes {{tf_saved_model.semantics}} {{
"tf_saved_model.global_tensor"() {{sym_name = "w", type = tensor<2x4xf32>, value = dense<0.5> : tensor<2x4xf32>}} : () -> ()
func.func @main(%in: {LIST} {{tf_saved_model.index_path = ["in"]}}, %h: {STATE} {{tf_saved_model.index_path = ["h"]}},
    %w: {HANDLE} {{tf_saved_model.bound_input = @w}}) -> ({STATE} {{tf_saved_model.index_path = ["y"]}})
    attributes {{tf_saved_model.exported_names = ["main"]}} {{
  %i = "tf.Const"() {{value = dense<0> : {COUNT}}} : () -> {COUNT}
  %r:5 = "tf.While"(%i, %in, %in, %h, %w) {{cond = @goes_on, body = @step, is_stateless = false}} : ({CARRIED}) -> ({CARRIED})
  return %r#3 : {STATE}
}}
func.func private @goes_on({ARGUMENTS}) -> tensor<i1> {{
  %n = "tf.Const"() {{value = dense<3> : {COUNT}}} : () -> {COUNT}
  %0 = "tf.Less"(%i, %n) : ({COUNT}, {COUNT}) -> tensor<i1>
  return %0 : tensor<i1>
}}
func.func private @step({ARGUMENTS}) -> ({CARRIED}) {{
  %one = "tf.Const"() {{value = dense<1> : {COUNT}}} : () -> {COUNT}
  %shape = "tf.Const"() {{value = dense<[1, 2]> : tensor<2xi32>}} : () -> tensor<2xi32>
  %x = "tf.TensorListGetItem"(%in, %i, %shape) : ({LIST}, {COUNT}, tensor<2xi32>) -> {STATE}
  %kernel = "tf.ReadVariableOp"(%w) : ({HANDLE}) -> tensor<2x4xf32>
  %z = "tf.MatMul"(%x, %kernel) : ({STATE}, tensor<2x4xf32>) -> tensor<1x4xf32>
  GATES
  %next = "tf.Mul"(%gate, %h) : ({STATE}, {STATE}) -> {STATE}
  %listed = "tf.TensorListSetItem"(%out, %i, %next) : ({LIST}, {COUNT}, {STATE}) -> {LIST}
  %j = "tf.AddV2"(%i, %one) : ({COUNT}, {COUNT}) -> {COUNT}
  return %j, %in, %listed, %next, %w : {CARRIED}
}}
}}"""


@pytest.mark.parametrize(
    ("gates", "carried"),
    [
        (f'%gate, %other = "tf.Split"(%one, %z) : ({COUNT}, tensor<1x4xf32>) -> ({STATE}, {STATE})', 5),
        (f'%gate = "tf.Slice"(%z, %shape, %shape) : (tensor<1x4xf32>, tensor<2xi32>, tensor<2xi32>) -> {STATE}', 3),
    ],
    ids=["gated", "other"],
)  # fmt: skip
def test_only_a_gated_cell_keeps_its_weights_and_outputs_in_the_loop(gates, carried):
    zeros = '%zero = "tf.Const"() {value = dense<0> : tensor<2xi32>} : () -> tensor<2xi32>\n'
    module = tfcall_opt.parse(CELL.replace("GATES", zeros + gates.replace("%z, %shape", "%z, %zero")))
    module.run("freeze,simplify")
    [loop], [product] = module.op.find("tf.While"), module.op.find("tf.MatMul")
    assert len(loop.operands) == carried
    assert (product.operands[1].op is None) == (carried == 5)


@pytest.mark.parametrize(
    ("first", "left"), [(lambda tf, x: tf.Tanh(x), "Tanh BiasAdd"), (convolution, "Conv2D")]
)
def test_a_zero_bias_stays_where_it_alone_states_the_layout(first, left):
    zeros = numpy.zeros(3, "float32")
    assert simplified("1x4x4x3", lambda tf, x: tf.BiasAdd(first(tf, x), zeros))[1] == left
