import numpy
import pytest

import tfcall_opt
from kernels.answers import FAILS, recorded
from kernels.cases import Case
from kernels.cases.dice import floats, ints
from kernels.closeness import agree, is_extreme, is_settled
from kernels.runs import built, called, computed, operands_of
from tfcall_opt.rewrite.conversion import Target, convert
from tfcall_opt.transforms.decompose.table import decompositions

NAMES = sorted(name.removeprefix("tf.") for name in decompositions().by_name)
# TensorFlow does not run these by themselves on a CPU.
UNRECORDED = {"AccumulateNV2", "BatchNormWithGlobalNormalization", "QuantizeAndDequantize", "TopK"}
# Each of the simpler ops rounds its result.
SLACK = 4


def decomposed(made, shape):
    """None if no rule serves. Integers after the first operand may be sizes or axes, so they are constants."""
    operands = operands_of(made)

    def is_constant(array):
        return array.dtype.kind == "i" and array is not operands[0]

    module, op = built(made, is_constant, shape)
    if made.name == "FusedBatchNormV3":  # Its last result is scratch space.
        tfcall_opt.Builder.inside(op.parent).returns(*op.results[:-1])
    target = Target("simpler ops", lambda other: other is not op, [decompositions()])
    if convert(module.op, tfcall_opt.Builder.before(op).context, target):
        return None
    return called(module, [array for array in operands if not is_constant(array)])


@pytest.mark.parametrize("name", [name for name in NAMES if name not in {*UNRECORDED, "Erfc"}])
def test_a_decomposition_gives_what_tensorflow_gave(name):
    compared = 0
    for at, (made, theirs) in enumerate(recorded(name)):
        if theirs is FAILS or not is_settled(made) or is_extreme(made):
            continue
        ours = decomposed(made, lambda array: array.shape)
        assert ours is None or agree(ours, theirs, made, SLACK), made
        compared += ours is not None
        if at % 3 == 0:
            ours = decomposed(made, lambda array: (None,) * array.ndim)
            assert ours is None or agree(ours, theirs, made, SLACK), ("with open sizes", made)
    assert compared


@pytest.mark.parametrize(
    "name",
    [
        "Atanh",
        "Cosh",
        "Elu",
        "Erfc",
        "Expm1",
        "IsFinite",
        "IsInf",
        "IsNan",
        "Log1p",
        "Reciprocal",
        "Rsqrt",
        "Selu",
        "Sigmoid",
        "Sinh",
        "Softplus",
    ],
)
def test_a_function_keeps_its_digits_near_zero_and_its_limits(name):
    x = floats([0, 1e-20, 1e-6, 0.3, 1, 20, 89, 1e30, numpy.inf, numpy.nan])
    made = Case(name, [numpy.concatenate([x, -x])], {})
    ours, [exact] = decomposed(made, lambda array: array.shape), computed(made)
    numpy.testing.assert_allclose(ours[0], exact, 1e-5, 1e-7 if name == "Erfc" else 1e-37)  # See its rule.


def test_old_ops_give_what_their_definitions_say():
    def result(name, operands, **attrs):
        return [x.tolist() for x in decomposed(Case(name, operands, attrs), lambda array: array.shape)]

    assert result("AccumulateNV2", [ints([1, 2]), ints([3, 4]), ints([5, 6])], shape=[2]) == [[9, 12]]
    assert result("TopK", [floats([1, 3, 2])], k=2) == [[3, 2], [1, 2]]
    grid = {"signed_input": False, "num_bits": 2, "range_given": True, "input_min": 0.0, "input_max": 6.0}
    assert result("QuantizeAndDequantize", [floats([-1, 1.2, 3.5, 9])], **grid) == [[0, 2, 4, 6]]
    operands = [floats([[[[7]]]]), *map(floats, ([1], [3], [10], [5]))]
    for is_scaled, expected in ((True, 25), (False, 13)):
        attrs = {"variance_epsilon": 1.0, "scale_after_normalization": is_scaled}
        assert result("BatchNormWithGlobalNormalization", operands, **attrs) == [[[[[expected]]]]]
