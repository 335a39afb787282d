"""The arithmetic that patterns and shape rules share gives what the kernels give."""

import numpy
import pytest
from layers import model, ops_of, size

from tfcall_opt.dialects.tf.small_tensors import ARITHMETIC, ELEMENTWISE, MOVEMENT

# Each pair of signs, and equal numbers.
LEFT, RIGHT = numpy.int32([[7, -7, 7], [-7, 3, 0]]), numpy.int32([[2, 2, -2], [-2, 3, 5]])
YES, NO = LEFT > 0, RIGHT > 0
OPERANDS = {
    **dict.fromkeys(ELEMENTWISE, (LEFT, RIGHT)),
    **dict.fromkeys(["Abs", "Invert", "Neg", "Sign", "Square"], (LEFT,)),
    **dict.fromkeys(["LogicalAnd", "LogicalOr"], (YES, NO)),
    **dict.fromkeys(["All", "Any"], (YES, [0])),
    **dict.fromkeys(["Max", "Min", "Prod", "Sum", "ReverseV2"], (LEFT, [-1])),
    **dict.fromkeys(["Select", "SelectV2"], (YES, LEFT, RIGHT)),
    "BroadcastTo": (LEFT, [2, 2, 3]),
    "Concat": (1, LEFT, RIGHT),
    "ConcatOffset": (1, [2, 3], [2, 4]),
    "ConcatV2": (LEFT, RIGHT, -1),
    "Gather": (LEFT, [1, 1, 0]),
    "GatherV2": (LEFT, [[2], [0]], 1),
    "InvertPermutation": ([2, 0, 1],),
    "LogicalNot": (YES,),
    "MatrixBandPart": (LEFT, 0, 1),
    "Pack": (LEFT, RIGHT),
    "Range": (5, -2, -3),
    "Slice": (LEFT, [0, 1], [-1, 2]),
    "StridedSlice": (LEFT, [0, 2], [2, 0], [1, -1]),
    "Tile": (LEFT, [2, 2]),
    "Transpose": (LEFT, [1, 0]),
    "Unpack": (LEFT,),
}


def constant_of(module):
    return module.op.find("func.return")[0].operands[0].constant()


@pytest.mark.parametrize("pipeline", ["canonicalize", "tf-fold-shape-arithmetic"])
@pytest.mark.parametrize("name", [*ARITHMETIC, *MOVEMENT])
def test_each_op_agrees_with_its_kernel(name, pipeline):
    attributes = {"num": 2} if name == "Unpack" else {}
    module = model("1", lambda tf, x: tf.op(name, *OPERANDS[name], **attributes)[-1])
    wanted = module.call({"x": [0.0]})["y"]
    module.run(pipeline)
    numpy.testing.assert_array_equal(constant_of(module), wanted, strict=True)


OPEN = {
    "Greater": (lambda tf, n: tf.Greater(n, n), False),
    "GreaterEqual": (lambda tf, n: tf.GreaterEqual(n, n), True),
    "times zero": (lambda tf, n: tf.Mul(n, 0), 0),
    "the larger": (lambda tf, n: tf.Equal(tf.Maximum(n, n), tf.Div(n, 1)), True),
    "against a number": (lambda tf, n: tf.Greater(n, 0), None),
    "two sums": (lambda tf, n: tf.Equal(tf.AddV2(n, 1), tf.AddV2(n, 2)), None),
}


@pytest.mark.parametrize("case", OPEN)
def test_an_open_size_gives_only_what_holds_for_every_number(case):
    layers, wanted = OPEN[case]
    module = model("?", lambda tf, x: layers(tf, size(tf, tf.Shape(x), 0)))
    module.run("tf-fold-shape-arithmetic")
    assert constant_of(module) == wanted


@pytest.mark.parametrize("name", ["AddV2", "Sub", "Mul", "RealDiv"])
def test_a_few_floats_fold_to_the_kernel_s_bits(name):
    first, second = numpy.random.default_rng(1).standard_normal((2, 64)).astype("f")
    module = model("1", lambda tf, x: tf.op(name, first, second)[0])
    wanted = module.call({"x": [0.0]})["y"]
    module.run("canonicalize")
    assert constant_of(module).tobytes() == wanted.tobytes()


@pytest.mark.parametrize(("first", "second"), [(1e-30, 1e-10), (1e30, 1e10), (1e-40, 1e10), (numpy.nan, 2)])
def test_floats_that_devices_differ_over_stay(first, second):
    module = model("1", lambda tf, x: tf.Mul(numpy.float32(first), numpy.float32(second)))
    module.run("canonicalize")
    assert ops_of(module) == "Mul"
