import tracemalloc

import numpy
import pytest

import tfcall_opt
from kernels.cases import Case
from kernels.cases.dice import ints
from kernels.runs import built, folded
from tfcall_opt.dialects.tf.dtypes import BY_NAME
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import F32, TensorType
from tfcall_opt.transforms.folding.constants import evaluate

WEIGHTS = numpy.arange(512 * 512, dtype=numpy.float32).reshape(512, 512)
ROW = WEIGHTS[:1]
HUGE = 20_000


def splat(*shape):
    return numpy.broadcast_to(numpy.float32(2), shape)


def left_after_folding(make, options=""):
    """`make` is given a function that builds ops, and the weights. Each op's results are kept alive."""
    module = tfcall_opt.parse("func.func @f(%x: tensor<512x512xf32>) { return }")
    [end] = module.op.find("func.return")
    build = tfcall_opt.Builder.before(end)

    def op(name, *operands, dtype="float32"):
        values = [build.constant(x) if isinstance(x, numpy.ndarray) else x for x in operands]
        return build.op(f"tf.{name}", *values, types=[TensorType(None, BY_NAME[dtype].element)])[0]

    build.op("tf.Keep", *make(op, build.constant(WEIGHTS), end.block.arguments[0]), types=[])
    module.run(f"tf-fold-constants{{{options}}}")
    return [op.name.removeprefix("tf.") for op in end.block if op.operands and op.results]


@pytest.mark.parametrize(
    "case",
    [
        Case("Transpose", [WEIGHTS, ints([1, 0])], {}),
        Case("Mul", [WEIGHTS, ROW], {}),
        Case("MatMul", [WEIGHTS, WEIGHTS.T], {}),
        Case("Cast", [WEIGHTS], {"DstT": "bfloat16"}),
        Case("Pad", [WEIGHTS, ints([[0, 64], [0, 0]])], {}),
    ],
    ids=lambda case: case.name,
)
def test_large_weights_fold_into_what_is_hardly_larger(case):
    assert folded(case, max_growth=0)


@pytest.mark.parametrize(
    "case",
    [
        Case("Tile", [ROW, ints([HUGE, 1])], {}),
        Case("BroadcastTo", [ROW, ints([HUGE, 512])], {}),
        Case("BroadcastTo", [numpy.array([b"a", b"b"], object), ints([HUGE, HUGE, 2])], {}),
        Case("AddV2", [ROW.reshape(512, 1, 1), WEIGHTS[:64]], {}),
        Case("MatMul", [WEIGHTS[:8].reshape(-1, 1), WEIGHTS[:8].reshape(1, -1)], {}),
        Case("Range", [ints(0), ints(10**9), ints(1)], {}),
        Case("OneHot", [ints([0]), ints(10**9), numpy.array(1.0), numpy.array(0.0)], {}),
        Case("Pad", [ROW, ints([[0, HUGE], [0, 0]])], {}),
        Case("GatherV2", [ROW, numpy.zeros(HUGE, "int32"), ints(0)], {}),
        Case("ConcatV2", [ROW, splat(HUGE, 512), ints(0)], {}),
        Case("Cumsum", [splat(HUGE, HUGE), ints(0)], {}),
        Case("Sum", [splat(HUGE, HUGE), ints([0, 1])], {}),
        Case("Fill", [ints([10**6, 10**6]), numpy.array(1.0)], {}),
    ],
    ids=lambda case: case.name,
)
def test_what_is_too_large_is_refused_before_it_is_computed(case):
    _, op = built(case)
    tracemalloc.start()
    try:
        assert evaluate(op) is None
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("case", "value"),
    [
        (Case("Fill", [ints([HUGE, HUGE]), numpy.array(3, "float32")], {}), 3),
        (Case("Mul", [splat(HUGE, 1), splat(1, HUGE)], {}), 4),
        (Case("Tile", [splat(1, HUGE), ints([HUGE, 1])], {}), 2),
        (Case("Reshape", [splat(HUGE * HUGE), ints([HUGE, -1])], {}), 2),
        (Case("ConcatV2", [splat(HUGE - 1, HUGE), splat(1, HUGE), ints(0)], {}), 2),
    ],
)
def test_a_splat_stays_a_splat(case, value):
    assert evaluate(built(case)[1]) == [
        DenseAttr.of(TensorType((HUGE, HUGE), F32), [F32.format.from_float(value)])
    ]


def test_reshaped_weights_are_not_copied():
    _, op = built(Case("Reshape", [WEIGHTS, ints([-1])], {}))
    assert numpy.shares_memory(evaluate(op)[0].array(), op.operands[0].constant())


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16"])
def test_narrow_weights_stay_narrow(dtype):
    assert folded(Case("Cast", [WEIGHTS[:2].astype(dtype)], {"DstT": "float32"})) is None
    assert folded(Case("Cast", [ROW.astype(dtype)], {"DstT": "float32"}))


def test_a_mask_is_not_a_weight():
    assert folded(Case("Cast", [numpy.tri(64, dtype=bool)], {"DstT": "float32"}))


def test_weights_that_are_needed_as_they_are_get_no_second_copy():
    def tied(op, weights, x):
        return [op("MatMul", x, weights), op("Transpose", weights, ints([1, 0]))]

    assert left_after_folding(tied) == ["MatMul", "Transpose"]
    assert left_after_folding(tied, "max-growth=2000000") == ["MatMul"]


def test_weights_are_not_multiplied_by_their_users():
    assert left_after_folding(lambda op, weights, x: [op("Neg", weights), op("Sqrt", weights)]) == [
        "Neg",
        "Sqrt",
    ]


@pytest.mark.parametrize("cut", [256, 100, 412])
def test_weights_are_cut_into_their_parts(cut):
    def parts(op, weights, x):
        return [
            op("Slice", weights, ints([start, 0]), ints([size, -1])) for start, size in ((0, cut), (cut, -1))
        ]

    assert left_after_folding(parts) == []


def normalized(op, weights):
    lengths = op("Sum", op("Square", weights), ints([0]))
    return op("Mul", weights, op("Rsqrt", lengths))


def test_an_expression_on_weights_is_judged_by_its_end():
    def adapted(op, weights, x):
        return [op("AddV2", weights, op("MatMul", ROW.T, ROW))]

    assert left_after_folding(lambda op, weights, x: [normalized(op, weights)]) == []
    assert left_after_folding(adapted) == []


def test_an_expression_on_weights_gives_what_its_steps_give():
    module = tfcall_opt.parse("func.func @main() { return }")
    build = tfcall_opt.Builder.inside(module.op.find("func.func")[0])

    def op(name, *operands):
        return build.op(f"tf.{name}", *[build.constant(x) if hasattr(x, "ndim") else x for x in operands])[0]

    build.returns(normalized(op, build.constant(WEIGHTS)))
    module.run("tf-fold-constants")
    [constant] = module.op.find("tf.Const")
    exact = WEIGHTS / numpy.linalg.norm(WEIGHTS.astype(float), axis=0)
    numpy.testing.assert_allclose(constant.result.constant(), exact, 1e-6)


def test_an_expression_makes_no_second_copy_of_weights_that_stay():
    def tied(op, weights, x):
        return [op("MatMul", x, weights), normalized(op, weights)]

    def shared_step(op, weights, x):
        square = op("Square", weights)
        return [square, op("AddV2", square, weights)]

    assert left_after_folding(tied) == ["MatMul", "Mul"]
    assert left_after_folding(shared_step) == ["Square", "AddV2"]


def test_an_expression_keeps_the_simulated_quantization_of_weights():
    left = left_after_folding(lambda op, weights, x: [op("Neg", op("FakeQuantWithMinMaxArgs", weights))])
    assert left == ["FakeQuantWithMinMaxArgs", "Neg"]
