from math import pi, sqrt

import numpy
import onnx
import onnxruntime
import pytest

from to_onnx.converted import converted, module_of, numbers


def fused_by_the_runtime(path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(path.with_name("optimized.onnx")), 3
    onnxruntime.InferenceSession(path, options)
    return {node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node}


def convolved(tf, x, weights, padding="SAME", stride=1):
    return tf.Conv2D(x, weights, strides=[1, stride, stride, 1], padding=padding)


def network(tf, x):
    y = tf.BiasAdd(
        convolved(tf, tf.Pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]), numbers(3, 3, 3, 4), "VALID"), numbers(4)
    )
    y = tf.Pad(tf.Relu(y), [[0, 0], [1, 1], [1, 1], [0, 0]])
    y = tf.MaxPool(y, ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="VALID")
    gate = tf.Sigmoid(tf.Mean(y, [1, 2], keep_dims=True))
    y = tf.ConcatV2(tf.Mul(y, gate), tf.AddV2(convolved(tf, y, numbers(2, 2, 4, 4)), y), 3)
    return convolved(tf, y, numbers(3, 3, 8, 2), stride=2)


def test_an_image_network_transposes_only_at_its_ends(path):
    nodes = converted(module_of(network, "?x?x?x3xf32"), path, [numbers(2, 9, 8, 3)], [numbers(1, 12, 7, 3)])
    assert (nodes["Transpose"], nodes["Pad"], nodes["Add"]) == (2, 0, 1)


def test_channels_first_leaves_no_transpose(path):
    module, x = module_of(network, "?x9x8x3xf32"), numbers(2, 9, 8, 3)
    expected = module.call({"input_0": x})["output_0"]
    module.run("convert-tf-to-onnx{channels-first=input_0,output_0}")
    module.save(path)
    assert "Transpose" not in {node.op_type for node in onnx.load(path).graph.node}
    [found] = onnxruntime.InferenceSession(path).run(None, {"input_0": x.transpose(0, 3, 1, 2)})
    numpy.testing.assert_allclose(found.transpose(0, 2, 3, 1), expected, atol=1e-4)


def test_a_pool_keeps_the_padding_of_what_may_be_negative(path):
    def pooled(tf, x):
        padded = tf.Pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        return tf.MaxPool(padded, ksize=[1, 2, 2, 1], strides=[1] * 4, padding="VALID")

    assert converted(module_of(pooled, "1x3x3x2xf32"), path, [-abs(numbers(1, 3, 3, 2))])["Pad"] == 1


def test_a_dilated_convolution_along_one_axis_is_one_op(path):
    def dilated(tf, x):
        rest = tf.FloorMod(tf.Neg(tf.AddV2(tf.size(x, 1), 4)), 2)
        rests = tf.Pack(rest)
        end = tf.StridedSlice(tf.AddV2(rests, [1]), [0], [1], [1], shrink_axis_mask=1)
        crop = tf.StridedSlice(rests, [0], [1], [1], shrink_axis_mask=1)
        y = convolved(
            tf, tf.ExpandDims(tf.SpaceToBatchND(x, [2], [[3, end]]), 1), numbers(1, 3, 2, 4), "VALID"
        )
        return tf.BiasAdd(tf.BatchToSpaceND(tf.Squeeze(y, squeeze_dims=[1]), [2], [[0, crop]]), numbers(4))

    nodes = converted(module_of(dilated, "?x?x2xf32"), path, [numbers(2, 7, 2)], [numbers(1, 4, 2)])
    assert nodes == {"Conv": 1, "Transpose": 2}


def dense(tf, x, columns):
    """As `tf.tensordot` writes it."""
    width = x.type.shape[-1]
    flat = tf.MatMul(tf.Reshape(x, [-1, width]), numbers(width, columns))
    return tf.BiasAdd(tf.Reshape(flat, [*tf.sizes(x)[:-1], columns]), numbers(columns))


def test_dense_layers_need_no_shapes(path):
    assert converted(module_of(lambda tf, x: dense(tf, x, 3), "?x4xf32"), path) == {"Gemm": 1}
    assert converted(module_of(lambda tf, x: dense(tf, x, 3), "?x?x4xf32"), path) == {"MatMul": 1, "Add": 1}


def moments(tf, x, axes):
    mean = tf.Mean(x, axes, keep_dims=True)
    return mean, tf.AddV2(tf.Mean(tf.SquaredDifference(x, mean), axes, keep_dims=True), 0.01)


def by_factor(tf, x, axes=(2,)):
    mean, spread = moments(tf, x, [*axes])
    factor = tf.Mul(tf.Rsqrt(spread), numbers(4))
    return tf.AddV2(tf.Mul(x, factor), tf.Sub(numbers(4)[::-1], tf.Mul(mean, factor)))


def by_division(tf, x):
    mean, spread = moments(tf, x, [-1])
    return tf.AddV2(tf.Mul(tf.RealDiv(tf.Sub(x, mean), tf.Sqrt(spread)), numbers(4)), numbers(4)[::-1])


def as_batch(tf, x):
    count = tf.Mul(tf.size(x, 0), tf.size(x, 1))
    vectors = [*[tf.Fill([count], tf.like(number, x)) for number in (1, 0)], *[numbers(0)] * 2]
    stated = {"data_format": "NCHW", "is_training": True, "epsilon": 0.01}
    y = tf.FusedBatchNormV3(tf.Reshape(x, [1, count, 4, 1]), *vectors, **stated)
    return tf.Mul(tf.Reshape(y, tf.Shape(x)), numbers(4))


@pytest.mark.parametrize("spelling", [by_factor, by_division, as_batch])
def test_a_layer_normalization_is_one_op(path, spelling):
    assert converted(module_of(spelling, "?x?x4xf32"), path) == {"LayerNormalization": 1}


def test_other_axes_make_other_normalizations(path):
    assert "LayerNormalization" not in converted(
        module_of(lambda tf, x: by_factor(tf, x, [1]), "?x4x4xf32"), path
    )
    nodes = converted(module_of(lambda tf, x: by_factor(tf, x, [1, 2]), "?x?x?x4xf32"), path)
    assert nodes == {"InstanceNormalization": 1, "Transpose": 2}


def gelu(tf, x):
    return tf.Mul(tf.Mul(x, 0.5), tf.Erfc(tf.Mul(tf.Neg(x), sqrt(0.5))))


def approximate_gelu(tf, x):
    inner = tf.Mul(tf.AddV2(x, tf.Mul(tf.Mul(tf.Square(x), x), 0.044715)), sqrt(2 / pi))
    return tf.Mul(x, tf.Mul(tf.AddV2(tf.Tanh(inner), 1), 0.5))


@pytest.mark.parametrize(("spelling", "operator"), [(gelu, "Gelu"), (approximate_gelu, "FastGelu")])
def test_gelu_is_one_kernel(path, spelling, operator):
    converted(module_of(lambda tf, x: tf.Neg(spelling(tf, x)), "?x4xf32"), path)
    assert fused_by_the_runtime(path) == {operator, "Neg"}
    assert converted(module_of(spelling, "?x4xf32"), path, options="opset=20") == {"Gelu": 1}


def test_hard_swish_is_one_op(path):
    module = module_of(lambda tf, x: tf.Mul(x, tf.RealDiv(tf.Relu6(tf.AddV2(x, 3)), 6)), "?xf32")
    assert converted(module, path, [numbers(20) * 9]) == {"HardSwish": 1}


def attention(tf, x, mask):
    queries, keys, values = (
        tf.AddV2(tf.Einsum(x, numbers(4, 2, 3) * sign, equation="abc,cde->abde"), numbers(2, 3))
        for sign in (1, -1, 2)
    )
    scores = tf.AddV2(tf.RealDiv(tf.Einsum(queries, keys, equation="btnh,bsnh->bnts"), 1.7), mask)
    return tf.Einsum(tf.Softmax(scores), values, equation="bnts,bsnh->btnh")


def test_attention_is_products_with_their_biases_or_one_op(path):
    types, request = ("?x?x4xf32", "?x1x1x?xf32"), [numbers(2, 5, 4), numbers(2, 1, 1, 5)]
    nodes = converted(module_of(attention, *types), path, request)
    assert nodes == {"MatMul": 5, "Add": 4, "Reshape": 3, "Transpose": 4, "Div": 1, "Softmax": 1}
    nodes = converted(module_of(attention, *types), path, request, options="opset=23")
    assert (nodes["Attention"], nodes["Softmax"]) == (1, 0)


def test_stored_weights_stay_small_and_gain_no_error(path):
    def model(tf, ids, image):
        rows = tf.MatMul(tf.GatherV2(numbers(300, 64), ids, 0), numbers(64, 256))
        return [rows, convolved(tf, image, numbers(3, 3, 32, 64))]

    module = module_of(model, "?xi32", "1x4x4x32xf32")
    module.run("quantize")
    nodes = converted(module, path, [numpy.int32([0, 299, 7]), numbers(1, 4, 4, 32)])
    assert nodes["DequantizeLinear"] == 2
    assert path.stat().st_size < 1.2 * (300 * 64 + 64 * 256 + 9 * 32 * 64)
