"""--tf-fold-scales, judged by what the program computes before and after."""

import numpy
import pytest

import tfcall_opt
from tfcall_opt import Builder

RANDOM = numpy.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(numpy.float32)


def network(x, layers):
    """A module whose function takes `x`'s type, and returns nothing but hands `layers` to a custom op."""
    shape = "".join(f"{size}x" for size in x.shape)
    text = (
        f'func.func @main(%x: tensor<{shape}f32>) {{\n "tf.Use"(%x) : (tensor<{shape}f32>) -> ()\n return\n}}'
    )
    module = tfcall_opt.parse(text)
    [use] = module.op.find("tf.Use")
    build = Builder.before(use)

    def op(name, *operands, **attributes):
        values = [build.constant(value) if hasattr(value, "flat") else value for value in operands]
        return build.op(f"tf.{name}", *values, **attributes)[0]

    use.set_operand(0, layers(op, use.operands[0]))
    return module


def channels(op, vector, rank):
    return vector if op.attribute("data_format") == "NHWC" else vector.reshape(-1, *[1] * (rank - 2))


def batch_norm(op, x, *parameters):
    gamma, beta, mean, variance = (channels(op, vector, 4) for vector in parameters)
    return (x - mean) / numpy.sqrt(variance + op.attribute("epsilon")) * gamma + beta


# The convolutions are of one pixel.
KERNELS = {
    "AddV2": lambda op, x, y: x + y,
    "BiasAdd": lambda op, x, bias: x + channels(op, bias, x.ndim),
    "BatchNormWithGlobalNormalization": lambda op, x, mean, variance, beta, gamma: (
        (x - mean) / numpy.sqrt(variance + 0.5) * gamma ** op.attribute("scale_after_normalization") + beta
    ),
    "Conv2D": lambda op, x, w: numpy.einsum(
        "nhwc,co->nhwo" if op.attribute("data_format") == "NHWC" else "nchw,co->nohw", x, w[0, 0]
    ),
    "DepthwiseConv2dNative": lambda op, x, w: (x[..., None] * w[0, 0]).reshape(*x.shape[:3], -1),
    "Einsum": lambda op, *operands: numpy.einsum(op.attribute("equation"), *operands),
    "FusedBatchNormV3": batch_norm,
    "MatMul": lambda op, x, w: x @ (w.T if op.attribute("transpose_b") else w),
    "Mul": lambda op, x, y: x * y,
    "RealDiv": lambda op, x, y: x / y,
    "Reshape": lambda op, x, shape: x.reshape(shape),
    "Sub": lambda op, x, y: x - y,
}


def outcome(module, x):
    """The value that is used, and the ops that lead to it."""
    names = []

    def value_of(value):
        if value.op is None or value.op.name == "tf.Const":
            return x if value.op is None else value.constant()
        operands = [*map(value_of, value.op.operands)]
        names.append(value.op.name.removeprefix("tf."))
        return KERNELS[names[-1]](value.op, *operands)

    with numpy.errstate(all="ignore"):
        return value_of(module.op.find("tf.Use")[0].operands[0]), " ".join(names)


def convolution(op, x, layout="NHWC"):
    return op("Conv2D", x, normal(1, 1, 3, 3), strides=[1] * 4, padding="SAME", data_format=layout)


def normalized(op, x, layout="NHWC", **attributes):
    parameters = normal(3), normal(3), normal(3), abs(normal(3))
    return op("FusedBatchNormV3", x, *parameters, data_format=layout, **{"is_training": False, **attributes})


def normalized_the_old_way(op, x, is_scaled):
    parameters = normal(3), abs(normal(3)), normal(3), normal(3)
    attributes = {"variance_epsilon": 0.5, "scale_after_normalization": is_scaled}
    return op("BatchNormWithGlobalNormalization", x, *parameters, **attributes)


def dense(op, x):
    return op("MatMul", x, normal(3, 3))


IMAGE, ROWS = (2, 3, 3, 3), (3, 3)
CASES = {
    "spelled out": (IMAGE, lambda op, x: op("AddV2", op("Mul", op("Sub", convolution(op, x), normal(3)), normal(1, 1, 1, 3)), normal(3)), "Conv2D BiasAdd"),
    "fused": (IMAGE, lambda op, x: normalized(op, op("BiasAdd", convolution(op, x), normal(3))), "Conv2D BiasAdd"),
    "channels first": (IMAGE, lambda op, x: normalized(op, convolution(op, x, "NCHW"), "NCHW"), "Conv2D BiasAdd"),
    "another layout": (IMAGE, lambda op, x: normalized(op, convolution(op, x, "NCHW")), "Conv2D FusedBatchNormV3"),
    "old": (IMAGE, lambda op, x: normalized_the_old_way(op, convolution(op, x), True), "Conv2D BiasAdd"),
    "old, without a scale": (IMAGE, lambda op, x: normalized_the_old_way(op, convolution(op, x), False), "Conv2D BiasAdd"),
    "training": (IMAGE, lambda op, x: normalized(op, convolution(op, x), is_training=True), "Conv2D FusedBatchNormV3"),
    "depthwise": (IMAGE, lambda op, x: op("Mul", op("DepthwiseConv2dNative", x, normal(1, 1, 3, 2), strides=[1] * 4, padding="SAME"), normal(6)), "DepthwiseConv2dNative"),
    "transposed weights": (ROWS, lambda op, x: op("RealDiv", op("MatMul", x, normal(3, 3), transpose_b=True), normal(3)), "MatMul"),
    "subtracted from": (ROWS, lambda op, x: op("Sub", normal(3), dense(op, x)), "MatMul BiasAdd"),
    "divided into": (ROWS, lambda op, x: op("RealDiv", normal(3), dense(op, x)), "MatMul RealDiv"),
    "along the rows": (ROWS, lambda op, x: op("Mul", dense(op, x), normal(3, 1)), "MatMul Mul"),
    "adding an axis": (ROWS, lambda op, x: op("Mul", dense(op, x), normal(1, 1, 3)), "MatMul Mul"),
    "two axes of weights": (ROWS, lambda op, x: op("Mul", op("Einsum", x, normal(4, 3, 2), equation="ac,ecd->ade"), normal(2, 4)), "Einsum"),
    "through a reshape": (ROWS, lambda op, x: op("Mul", op("Reshape", dense(op, x), numpy.int32([1, 3, 3])), normal(3)), "MatMul Reshape"),
    "regrouped": (ROWS, lambda op, x: op("Mul", op("Reshape", dense(op, x), numpy.int32([9])), normal(9)), "MatMul Reshape Mul"),
    "down to a vector": ((1, 3), lambda op, x: op("AddV2", op("Mul", op("Reshape", dense(op, x), numpy.int32([3])), normal(3)), normal(3)), "MatMul Reshape AddV2"),
    "vector times matrix": ((3,), lambda op, x: op("AddV2", op("Einsum", x, normal(3, 3), equation="i,ij->j"), normal(3)), "Einsum AddV2"),
    "scaled input": (IMAGE, lambda op, x: op("Mul", convolution(op, op("RealDiv", x, numpy.float32(255))), normal(3)), "Conv2D"),
    "input scaled by row": (ROWS, lambda op, x: dense(op, op("Mul", x, normal(3, 1))), "Mul MatMul"),
    "no offset": (ROWS, lambda op, x: op("AddV2", op("Mul", x, x), op("Sub", numpy.zeros(3, numpy.float32), x)), "Mul Sub"),
    "an offset": (ROWS, lambda op, x: op("AddV2", x, op("Sub", normal(3), x)), "Sub AddV2"),
    "two tables": (ROWS, lambda op, x: op("AddV2", op("AddV2", x, normal(3)), normal(3, 3)), "AddV2"),
    "a table and an epsilon": (ROWS, lambda op, x: op("AddV2", op("AddV2", x, normal(3)), numpy.float32(1e-12)), "AddV2 AddV2"),
    "infinite": (ROWS, lambda op, x: op("Mul", dense(op, x), numpy.float32([1, numpy.inf, 1])), "MatMul Mul"),
    "overflowing": (ROWS, lambda op, x: op("Mul", op("MatMul", x, normal(3, 3) * 1e30), numpy.float32(1e30)), "MatMul Mul"),
    "epsilon": (ROWS, lambda op, x: op("AddV2", op("BiasAdd", dense(op, x), normal(3)), numpy.float32(1e-12)), "MatMul BiasAdd AddV2"),
    "used twice": (ROWS, lambda op, x: op("AddV2", op("Mul", y := dense(op, x), normal(3)), y), "MatMul Mul MatMul AddV2"),
    "two factors": (ROWS, lambda op, x: op("RealDiv", op("Mul", op("Mul", x, normal(3)), x), normal(3)), "Mul Mul"),
    "extreme factors": (ROWS, lambda op, x: op("Mul", op("Mul", x, numpy.float32(3e38)), numpy.float32(1e-30)), "Mul Mul"),
    "zero bias": (ROWS, lambda op, x: op("BiasAdd", dense(op, x), numpy.zeros(3, numpy.float32)), "MatMul"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_the_answer_stays_and_these_ops_are_left(case):
    shape, layers, left = CASES[case]
    x = normal(*shape)
    module = network(x, layers)
    before, _ = outcome(module, x)
    module.run("tf-fold-scales")
    after, names = outcome(module, x)
    assert names == left
    assert after.shape == before.shape
    numpy.testing.assert_allclose(after, before, 1e-4, 1e-5)
    once = module.print()
    module.run("tf-fold-scales")
    assert module.print() == once
