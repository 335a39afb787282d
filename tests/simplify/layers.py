"""Small models, written as expressions."""

import numpy

import tfcall_opt
from tfcall_opt import Builder
from tfcall_opt.dialects.tf.expressions import Tf

RANDOM = numpy.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(numpy.float32)


def model(shape, layers):
    """From `x`, whose shape is given as in `?x4`, to `y`."""
    type, ends = f"tensor<{shape}xf32>", '{tf.entry_function = {inputs = "x", outputs = "y"}}'
    module = tfcall_opt.parse(
        f"func.func @main(%x: {type}) -> {type} attributes {ends} {{ return %x : {type} }}"
    )
    [function], [end] = module.op.find("func.func"), module.op.find("func.return")
    Builder.inside(function).returns(layers(Tf.before(end), end.operands[0]))
    return module


def ops_of(module):
    names = [op.name for op in module.op.walk() if op.name.startswith("tf.") and op.name != "tf.Const"]
    return " ".join(name.removeprefix("tf.") for name in names)


def simplified(shape, layers, pipeline="simplify"):
    """The ops before and after. The answer must stay, with 2 for each open size."""
    module = model(shape, layers)
    request = {"x": normal(*map(int, shape.replace("?", "2").split("x")))}
    before, answer = ops_of(module), module.call(request)["y"]
    module.run(pipeline)
    numpy.testing.assert_allclose(module.call(request)["y"], answer, rtol=1e-4, atol=1e-5, strict=True)
    return before, ops_of(module)


def convolution(tf, x, padding="SAME"):
    return tf.Conv2D(x, normal(1, 1, 3, 3), strides=[1] * 4, padding=padding)


def size(tf, shape, axis):
    return tf.StridedSlice(shape, [axis], [axis + 1], [1], shrink_axis_mask=1)
