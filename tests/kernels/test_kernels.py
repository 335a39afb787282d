import numpy
import pytest

from kernels.answers import FAILS, OPS, recorded
from kernels.cases import Case, case
from kernels.cases.dice import floats, ints, longs, strings
from kernels.cases.image_files import JPEGS
from kernels.closeness import agree, is_settled
from kernels.runs import built, computed, operands_of
from tfcall_opt.dialects.tf.kernels.base import KERNELS
from tfcall_opt.dialects.tf.kernels.nn import convolution
from tfcall_opt.dialects.tf.shapes.facts import Facts
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.ir.types import shapes_compatible

# TensorFlow does not run these by themselves on a CPU. Each does what the other op does.
TWINS = {"AccumulateNV2": "AddN"} | {f"{form}FFTND": f"{form}FFT2D" for form in ("", "I", "R", "IR")}
RECORDED = [name for name in OPS if f"tf.{name}" in KERNELS and name not in TWINS]


def answered(name):
    return [(made, theirs) for made, theirs in recorded(name) if theirs is not FAILS and is_settled(made)]


def tame_cases(name, count=12):
    """With the operands' shapes, but small whole numbers, so that sums are exact."""
    random = numpy.random.default_rng(0)
    for seed in range(count):
        made = case(name, seed)
        yield made._replace(operands=[floats(random.integers(-3, 4, x.shape)) for x in made.operands])


@pytest.mark.parametrize("name", RECORDED)
def test_a_kernel_and_the_shape_rule_give_what_tensorflow_gave(name):
    assert answered(name)
    for made, theirs in recorded(name):
        if not is_settled(made):
            continue
        for operand in operands_of(made):
            operand.flags.writeable = False
        _, op = built(made)
        assert agree(computed(made, op), theirs, made), made
        for fact, array in () if theirs is FAILS else zip(inferred_facts(op, Facts()), theirs, strict=False):
            assert shapes_compatible(fact.type.shape, array.shape), made


@pytest.mark.parametrize(("name", "twin"), TWINS.items())
def test_a_kernel_gives_what_tensorflow_gave_for_its_twin(name, twin):
    for made, theirs in answered(twin):
        first = made.operands[0]
        lengths = made.operands[1:] or [ints(first.shape[-2:])]
        other = Case(name, [first, *lengths, ints([-2, -1])], made.attrs)
        if name == "AccumulateNV2":
            other = Case(name, made.operands, {"shape": first.shape})
        assert agree(computed(other), theirs, made), made


@pytest.mark.parametrize(
    "name", ["AvgPool", "AvgPool3D", "Conv2D", "Conv3D", "DepthToSpace", "DepthwiseConv2dNative", "MaxPool"]
)
def test_channels_first_gives_the_same_transposed(name):
    for made, theirs in answered(name):
        x, *rest = made.operands
        order, attrs = [0, x.ndim - 1, *range(1, x.ndim - 1)], dict(made.attrs)
        for key in {"strides", "dilations", "ksize", "explicit_paddings"} & attrs.keys():
            attrs[key] = numpy.reshape(attrs[key], (x.ndim, -1))[order].ravel().tolist()
        attrs["data_format"] = "NCHW" if x.ndim == 4 else "NCDHW"
        ours = computed(Case(name, [x.transpose(order), *rest], attrs))
        assert agree(ours, [theirs[0].transpose(order)], made), made


@pytest.mark.parametrize(
    ("name", "suffix"), [("Conv2D", ""), ("Conv3D", "V2"), ("DepthwiseConv2dNative", "")]
)
def test_both_gradients_are_the_transposes_of_a_convolution_with_groups_and_dilations(name, suffix):
    compared = 0
    for made in tame_cases(name):
        if (results := computed(made)) is not FAILS:
            (x, filter), [y] = made.operands, results
            [dx] = computed(Case(f"{name}BackpropInput{suffix}", [ints(x.shape), filter, y], made.attrs))
            [dw] = computed(Case(f"{name}BackpropFilter{suffix}", [x, ints(filter.shape), y], made.attrs))
            assert (y * y).sum() == (x * dx).sum() == (filter * dw).sum(), made
            compared += y.size > 0
    assert compared >= 4


@pytest.mark.parametrize("name", ["Conv2D", "Conv3D"])
def test_a_convolution_in_small_pieces_gives_the_same(name, monkeypatch):
    monkeypatch.setattr(convolution, "_SCRATCH_BYTES", 200)
    for made, theirs in answered(name):
        assert agree(computed(made), theirs, made), made


@pytest.mark.parametrize("name", ["Erf", "Erfc", "Elu", "Sigmoid", "Softplus"])
def test_a_formula_holds_across_its_range_and_its_blocks(name):
    x = numpy.linspace(-9, 9, 70_001, dtype="float32")
    [narrow], [wide] = (computed(Case(name, [given], {})) for given in (x, x[::70].astype(float)))
    numpy.testing.assert_allclose(narrow[::70], wide, 1e-5)


def test_the_largest_few_of_many_come_in_order_with_ties_by_position():
    scores = floats(numpy.random.default_rng(0).permutation(100))
    for x in (scores, scores // 2, scores // 4):
        _, places = computed(Case("TopKV2", [x, ints(6)], {}))
        assert places.tolist() == sorted(range(100), key=lambda at: -x[at])[:6]


def test_a_long_sum_along_the_first_axis_does_not_drift():
    [total] = computed(Case("Sum", [numpy.full((100_000, 2), 0.1, "float32"), ints(0)], {}))
    numpy.testing.assert_allclose(total, 10_000, 1e-6)


def test_values_beyond_the_last_row_of_a_ragged_tensor_are_left_out():
    operands = [longs(-1), ints([1, 2, 3, 4]), ints(0), [longs(2), longs([0, 0, 1])]]
    attrs = {"row_partition_types": ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]}
    assert computed(Case("RaggedTensorToTensor", operands, attrs))[0].tolist() == [[1, 2], [3, 0]]


def test_a_damaged_image_is_decoded_or_refused():
    random, outcomes = numpy.random.default_rng(0), set()
    for data in [path.read_bytes() for path in JPEGS] + [
        case("DecodeImage", n).operands[0].item() for n in range(9)
    ]:
        for at in random.integers(2, len(data), 12):
            damaged = data[:at] + bytes([random.integers(8)]) + data[at + 1 :]
            outcomes.add(computed(Case("DecodeImage", [strings(damaged)], {})) is FAILS)
    assert outcomes == {False, True}
