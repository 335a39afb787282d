import math

import numpy
import pytest

from kernels.answers import FAILS, recorded, spelled
from kernels.cases import Case, case
from kernels.cases.dice import floats, ints
from kernels.closeness import is_close
from kernels.runs import built, folded
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.rewrite.patterns import FOLDERS
from tfcall_opt.transforms.folding.foldable import FOLDABLE

OPS = sorted(name.removeprefix("tf.") for name in FOLDABLE)
# Above 2**53, so that a float64 cannot hold it.
ODD = 9007199254740993


@pytest.mark.parametrize("name", OPS)
def test_a_fold_gives_what_tensorflow_gave_and_hides_no_failure(name):
    folds = [(made, ours, theirs) for made, theirs in recorded(name) if (ours := folded(made))]
    assert folds
    for made, ours, theirs in folds:
        assert theirs is not FAILS, made
        assert all(is_close(*pair, made) for pair in zip(ours, theirs, strict=True)), made


@pytest.mark.parametrize("name", OPS)
def test_exact_folding_agrees_bit_for_bit_and_nothing_raises(name):
    folders = tf.provided(FOLDERS, tf.op(name))
    for seed in range(40 if folders else 10):
        made = case(name, seed)
        ours, (_, op) = folded(made), built(made)
        for exact in filter(None, [folder(op) for folder in folders]):
            if ours and all(isinstance(item, Attribute) for item in exact):
                assert [spelled(item.array()) for item in exact] == [*map(spelled, ours)], made


@pytest.mark.parametrize(
    ("name", "operands", "attrs", "expected"),
    [
        ("ConcatV2", [floats([1, 2]), floats([3]), ints(0)], {}, floats([1, 2, 3])),
        ("FloorDiv", [floats(1), floats(0.1)], {}, floats(10)),
        ("FloorMod", [floats([-4, 4, -1]), floats([2, -2, 3])], {}, floats([-0.0, 0, 2])),
        ("Div", [ints([-7, 7]), ints(2)], {}, ints([-3, 3])),
        ("Mul", [ints(2**31 - 1), ints(2)], {}, ints(-2)),
        ("RealDiv", [floats([1, -1]), floats(0)], {}, floats([math.inf, -math.inf])),
        ("AddV2", [floats(65504, "float16"), floats(32, "float16")], {}, floats(math.inf, "float16")),
        ("Round", [floats([0.5, 1.5, 2.5, -0.3])], {}, floats([0, 2, 2, -0.0])),
        ("Cast", [floats([-1.9, 1.9])], {"DstT": "int32"}, ints([-1, 1])),
        ("Sum", [floats([-0.0]), ints(0)], {}, floats(-0.0)),
        ("Mean", [ints([-1, -2]), ints(0)], {}, ints(-1)),
        ("Less", [floats(math.nan), floats(1)], {}, numpy.array(False)),
        ("Range", [floats(0), floats(0.3), floats(0.1)], {}, floats([0, 0.1, 0.2])),
        (
            "StridedSlice",
            [floats([b"a\0", b"b"], object), ints([0]), ints([1]), ints([1])],
            {"shrink_axis_mask": 1},
            floats(b"a\0", object),
        ),
        ("Relu", [numpy.array(ODD, "uint64")], {}, numpy.array(ODD, "uint64")),
        ("Mean", [numpy.array([ODD, ODD + 4], "uint64"), ints(0)], {}, numpy.array(ODD + 2, "uint64")),
        ("DenseBincount", [ints(1), ints(4), ints([])], {}, ints([0, 1, 0, 0])),
        # The middle pixel lies halfway between two, and takes the later.
        (
            "ResizeNearestNeighbor",
            [floats([[[[1], [2]]]]), ints([1, 3])],
            {"align_corners": True},
            floats([[[[1], [2], [2]]]]),
        ),
        ("FakeQuantWithMinMaxArgs", [floats([0.5, 2.5])], {"min": 0.0, "max": 255.0}, floats([1, 3])),
        # Flushed or not, a denormal weight stays negligible.
        ("Mul", [floats([1e-40, 1]), floats(2)], {}, floats([1e-40, 1]) * 2),
    ],
)
def test_edge_values(name, operands, attrs, expected):
    assert [*map(spelled, folded(Case(name, operands, attrs)))] == [spelled(expected)]


@pytest.mark.parametrize(
    ("name", "operands", "attrs"),
    [
        # These would fail at run time.
        ("Div", [ints(1), ints([1, 0])], {}),
        ("FloorMod", [ints(-(2**31)), ints(-1)], {}),
        ("Pow", [ints(2), ints(-1)], {}),
        ("GatherV2", [floats([1, 2]), ints(-1), ints(0)], {}),
        ("GatherNd", [floats([1, 2]), ints([[2]])], {}),
        ("AddV2", [floats([1, 2]), floats([1, 2, 3])], {}),
        ("Reshape", [floats([1, 2]), ints([3])], {}),
        ("Sum", [floats([[1]]), ints([0, -2])], {}),
        ("EnsureShape", [floats([1, 2])], {"shape": [3]}),
        ("Range", [ints(0), ints(5), ints(0)], {}),
        ("ReverseV2", [floats(1), ints([0])], {}),
        ("Sqrt", [ints(4)], {}),
        ("RealDiv", [ints(4), ints(2)], {}),
        ("Mul", [floats(1), floats(1, "float64")], {}),
        ("BatchMatMul", [floats([[[1]]]), floats([[1]])], {}),
        # The results of these depend on the machine.
        ("Cast", [floats(math.nan)], {"DstT": "int32"}),
        ("Cast", [floats(2**31)], {"DstT": "int32"}),
        ("Cast", [floats(-1)], {"DstT": "uint8"}),
        ("Cast", [floats(0.1)], {"DstT": "bfloat16", "Truncate": True}),
        ("LeftShift", [ints(1), ints(32)], {}),
        ("Maximum", [floats(math.nan), floats(1)], {}),
        ("Atan2", [floats(-0.0), floats(1e-40)], {}),
        ("L2Loss", [floats([256], "float16")], {}),
        ("Relu", [floats(math.nan)], {}),
        ("Greater", [floats(1e-40), floats(0)], {}),
        ("Mul", [floats(1e-40), floats(1e38)], {}),
        ("Cast", [floats(1e-40)], {"DstT": "float64"}),
        ("Sum", [floats([3e38, 3e38, -3e38]), ints(0)], {}),
        ("Sum", [numpy.ones(3000, "float16"), ints(0)], {}),
        ("TensorScatterUpdate", [floats([1]), ints([[0], [0]]), floats([2, 3])], {}),
        ("DynamicStitch", [ints([1]), floats([5])], {}),
    ],
)
def test_what_is_not_sure_stays(name, operands, attrs):
    assert folded(Case(name, operands, attrs)) is None
