"""The rule of each family of ops. An operand is a type such as `2x?xf32`, or a constant of int32."""

import random
import subprocess
import sys

import numpy
import pytest

import tfcall_opt
from support import environment
from tfcall_opt import OptError
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.shapes.facts import Facts
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.site import ELEMENT_RULES, RULES
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import I32, TensorType
from tfcall_opt.ops.opdefs import op_def

STRING = "!tf_type.string"
VARIABLE = "!tf_type.resource<tensor<100x8xf32>>"
STRIDES = "strides = [1, 2, 2, 1]"
FIRST = 'data_format = "NCHW"'


def module_of(name, operands, attributes="", elements=("f32",)):
    arguments, lines, types = [], [], []
    for index, operand in enumerate(operands):
        if isinstance(operand, str):
            types.append(f"tensor<{operand}>")
            arguments.append(f"%v{index}: {types[-1]}")
        else:
            types.append(f"tensor<{''.join(f'{size}x' for size in numpy.shape(operand))}i32>")
            value = operand if numpy.size(operand) else ""
            lines.append(
                f'%v{index} = "tf.Const"() {{value = dense<{value}> : {types[-1]}}} : () -> {types[-1]}'
            )
    results = ", ".join(f"tensor<*x{element}>" for element in elements)
    used = ", ".join(f"%v{index}" for index in range(len(operands)))
    lines.append(
        f'%r:{len(elements)} = "tf.{name}"({used}) {{{attributes}}} : ({", ".join(types)}) -> ({results})'
    )
    lines.append(f"return {', '.join(f'%r#{index}' for index in range(len(elements)))} : {results}")
    head = f"module attributes {{tf.versions = {{}}}} {{ func.func @main({', '.join(arguments)}) -> ({results}) {{"
    return tfcall_opt.parse("\n".join([head, *lines, "}}"]))


def inferred(*op):
    module = module_of(*op)
    module.run("tf-shape-inference")
    return module.op.find("func.return")[0].operand_types


def spelled(shape):
    return "".join(f"{'?' if size is None else size}x" for size in shape) + "f32"


@pytest.mark.parametrize(
    ("name", "operands", "attributes", "expected"),
    [
        ("MatMul", ["2x3xf32", "3x5xf32"], "", "2x5xf32"),
        ("MatMul", ["3x2xf32", "3x5xf32"], "transpose_a = true", "2x5xf32"),
        ("MatMul", ["2x3xf32", "5x3xf32"], "transpose_b = true", "2x5xf32"),
        ("MatMul", ["?x2xf32", "5x?xf32"], "transpose_a = true, transpose_b = true", "2x5xf32"),
        ("MatMul", ["2x3xf32", "*xf32"], "", "2x?xf32"),
        ("BatchMatMulV2", ["7x1x3x2xf32", "?x5x3xf32"], "adj_x = true, adj_y = true", "7x?x2x5xf32"),
        ("Einsum", ["?x1x3x4xf32", "6x4x5xf32"], 'equation = "...ab,...bc->...ca"', "?x6x5x3xf32"),
        ("Einsum", ["*xf32", "4x5xf32"], 'equation = "ab,bc->ac"', "?x5xf32"),
        ("AddV2", ["?x1x3xf32", "?x?xf32"], "", "?x?x3xf32"),
        ("Equal", ["?xf32", "3xf32"], "incompatible_shape_error = false", "*xi1"),
        ("Equal", ["?xf32", "f32"], "incompatible_shape_error = false", "?xi1"),
        ("Select", ["4xi1", "?x3xf32", "*xf32"], "", "4x3xf32"),
        ("Mean", ["?x5x6x7xf32", [1, -2]], "keep_dims = true", "?x1x1x7xf32"),
        ("Sum", ["4x5xf32", "1xi32"], "", "*xf32"),
        ("ArgMax", ["4x5x6xf32", -2], "", "4x6xi64"),
        ("RFFT2D", ["3x?x?xf32", [8, 16]], "", "3x8x9xcomplex<f32>"),
        ("IRFFT", ["3x9xcomplex<f32>", [16]], "", "3x16xf32"),
        ("Conv2D", ["?x9x10x6xf32", "3x3x3x4xf32"], f'padding = "SAME", {STRIDES}', "?x5x5x4xf32"),
        ("Conv2D", ["1x3x9x10xf32", "3x3x3x4xf32"], f'padding = "VALID", strides = [1, 1, 1, 2], dilations = [1, 1, 3, 1], {FIRST}', "1x4x3x4xf32"),
        ("Conv2D", ["1x8x8x3xf32", "3x3x3x4xf32"], f'padding = "EXPLICIT", explicit_paddings = [0, 0, 1, 2, 0, 0, 0, 0], {STRIDES}', "1x5x3x4xf32"),
        ("DepthwiseConv2dNative", ["*xf32", "3x3x3x4xf32"], f'padding = "SAME", {STRIDES}', "?x?x?x12xf32"),
        ("Conv2DBackpropInput", [[8, 9], "3x3x2x4xf32", "6x4x5x4xf32"], f'padding = "SAME", {STRIDES}', "6x8x9x2xf32"),
        ("MaxPool", ["1x3x9x10xf32"], f'padding = "VALID", ksize = [1, 1, 2, 3], strides = [1, 1, 2, 3], {FIRST}', "1x3x4x3xf32"),
        ("AvgPool", ["1x9x?x3xf32"], f'padding = "SAME", ksize = [1, 2, 2, 1], {STRIDES}', "1x5x?x3xf32"),
        ("BiasAdd", ["2x?x5xf32", "4xf32"], FIRST, "2x4x5xf32"),
        ("FusedBatchNormV3", ["2x?x5x6xf32", *["3xf32"] * 4], FIRST, "2x3x5x6xf32 3xf32 3xf32 3xf32 3xf32 *xf32"),
        ("DepthToSpace", ["1x12x2x3xf32"], f"block_size = 2, {FIRST}", "1x3x4x6xf32"),
        ("SpaceToBatchND", ["2x5x6x3xf32", [3, 2], [[0, 1], [1, 1]]], "", "12x2x4x3xf32"),
        ("ResizeBilinear", ["2x?x?x3xui8", [7, 8]], "", "2x7x8x3xf32"),
        ("NonMaxSuppressionV4", ["?x4xf32", "?xf32", 10, "f32", "f32"], "pad_to_max_output_size = true", "10xi32 i32"),
        ("NonMaxSuppressionV4", ["?x4xf32", "?xf32", 10, "f32", "f32"], "", "?xi32 i32"),
        ("TopKV2", ["2x?xf32", 3], "", "2x3xf32 2x3xi32"),
        ("Reshape", ["2x3x4xf32", [-1, 6]], "", "4x6xf32"),
        ("Reshape", ["?x3x4xf32", [-1, 6]], "", "?x6xf32"),
        ("Squeeze", ["?x1x3xf32"], "", "*xf32"),
        ("ConcatV2", ["?x2xf32", "5x3xf32", -1], "", "5x5xf32"),
        ("ConcatV2", ["*xf32", "5x3xf32", 1], "", "5x?xf32"),
        ("SplitV", ["4x9xf32", [2, -1], 1], "", "4x2xf32 4x7xf32"),
        ("Pad", ["?x2xf32", [[1, 1], [2, 3]]], "", "?x7xf32"),
        ("Slice", ["5x6xf32", [1, 2], [2, -1]], "", "2x4xf32"),
        ("Range", [10, 0, -3], "", "4xi32"),
        ("Bitcast", ["3xf32"], "", "3x4xui8"),
        ("GatherV2", ["2x3x4xf32", "2x5xi32", 2], "batch_dims = 1", "2x3x5xf32"),
        ("GatherNd", ["2x3x4xf32", "7x2xi32"], "", "7x4xf32"),
        ("ResourceGather", [VARIABLE, "?x5xi32"], "", "?x5x8xf32"),
        ("PlaceholderWithDefault", ["2x3xf32"], "", "*xf32"),
        ("LookupTableFindV2", ["!tf_type.resource", "3xi64", "f32"], "", "*xf32"),
        ("StringSplitV2", [f"4x{STRING}", STRING], "", f"?x2xi64 ?x{STRING} 2xi64"),
        ("StringJoin", [STRING, f"2x3x{STRING}"], "", f"2x3x{STRING}"),
        ("ParseExample", [f"5x{STRING}", f"0x{STRING}", STRING, STRING, "0xf32"], "operandSegmentSizes = array<i32: 1, 1, 1, 1, 1>, resultSegmentSizes = array<i32: 1, 1, 1, 1>, dense_shapes = [#tf_type.shape<?x3>]", "?x2xi64 ?xf32 2xi64 5x?x3xf32"),
        ("SparseToDense", ["?x2xi32", [4, 6], "?xf32", "f32"], "", "4x6xf32"),
        ("RangeDataset", ["i64"] * 3, "output_shapes = [#tf_type.shape<>], output_types = [i64]", "!tf_type.variant"),
    ],
)  # fmt: skip
def test_an_op_gives_its_shapes(name, operands, attributes, expected):
    elements = [type.lstrip("0123456789?*x") for type in expected.split()]
    assert [*map(str, inferred(name, operands, attributes, elements))] == [
        f"tensor<{type}>" for type in expected.split()
    ]


@pytest.mark.parametrize(
    ("name", "operands", "attributes", "message"),
    [
        ("MatMul", ["2x3xf32", "2x5xf32"], "", "the inner sizes are 3 and 2"),
        ("MatMul", ["2x3xf32", "3x5xf32"], "transpose_a = true", "the inner sizes are 2 and 3"),
        ("MatMul", ["3xf32", "3x5xf32"], "", "operand #0 to have rank 2"),
        ("Mul", ["?x3xf32", "4xf32"], "", "cannot broadcast [?, 3] with [4]"),
        ("Reshape", ["2x3xf32", [4, -1]], "", "cannot give the 6 elements"),
        ("ConcatV2", ["2x3xf32", "4x5xf32", 0], "", "cannot join [2, 3] and [4, 5]"),
        ("Conv2D", ["1x8x8x4xf32", "3x3x3x4xf32"], f'padding = "SAME", {STRIDES}', "has 4 channels"),
        ("Conv2D", ["1x2x2x3xf32", "7x7x3x4xf32"], f'padding = "VALID", {STRIDES}', "window of 7 in a size of 2"),
        ("Fill", [[2, -3], "f32"], "", "a result of shape [2, -3]"),
    ],
)  # fmt: skip
def test_a_contradiction_is_an_error_at_the_op(name, operands, attributes, message):
    with pytest.raises(OptError) as caught:
        inferred(name, operands, attributes)
    line = 2 + sum(not isinstance(operand, str) for operand in operands)
    assert f"<input>:{line}:8: error: 'tf.{name}' op" in str(caught.value)
    assert message in str(caught.value)


def test_strided_slices_have_the_shapes_of_numpy():
    chance = random.Random(1)
    for _ in range(300):
        shape = [chance.randint(1, 5) for _ in range(chance.randint(2, 4))]
        bounds = [None, *range(-6, 7)]
        index = [
            chance.choice([0, -1, None, slice(*chance.choices(bounds, k=2), chance.choice([1, 2, -1, -3]))])
            for _ in range(2)
        ]
        index.insert(chance.randint(0, 2), ...)
        cuts = [
            cut if isinstance(cut, slice) else slice(cut if isinstance(cut, int) else 0, 0, 1)
            for cut in index
        ]
        masks = {
            "begin": [cut.start is None for cut in cuts],
            "end": [cut.stop is None for cut in cuts],
            "ellipsis": [cut is ... for cut in index],
            "new_axis": [cut is None for cut in index],
            "shrink_axis": [isinstance(cut, int) for cut in index],
        }
        attributes = ", ".join(
            f"{name}_mask = {sum(bit << at for at, bit in enumerate(bits))}" for name, bits in masks.items()
        )
        bounds = [
            [cut.start or 0 for cut in cuts],
            [cut.stop or 0 for cut in cuts],
            [cut.step for cut in cuts],
        ]
        expected = numpy.zeros(shape)[tuple(index)].shape
        assert inferred("StridedSlice", [spelled(shape), *bounds], attributes)[0].shape == expected
        hidden = [chance.choice([size, None]) for size in shape]
        partial = inferred("StridedSlice", [spelled(hidden), *bounds], attributes)[0].shape
        assert all(size in (None, true) for size, true in zip(partial, expected, strict=True))


def test_every_rule_is_for_an_op_that_exists():
    names = [name[3:] for name in (*RULES, *ELEMENT_RULES) if name.startswith("tf.")]
    assert len(names) > 400
    assert [name for name in names if not op_def(name) and not tf.op(name).registered] == []


def test_no_rule_breaks_on_operands_or_attributes_that_make_no_sense():
    chance = random.Random(2)
    pool = [0, 1, -1, 2, [], [0], [1, 2], [-1, 3], [1, 1, 1, 1], [[0, 1], [1, 0]], "*xi32"]
    pool += [
        f"{sizes}i32" for sizes in ("", "?x", "2x", "0x", "2x2x", "?x?x", "2x?x1x", "1x4x4x2x", "2x2x2x2x2x")
    ]
    values = module_of("Any_Custom", pool).op.find("tf.Any_Custom")[0].operands
    choices = {
        "int": [0, 1, 2, -1, 7],
        "bool": [False, True],
        "list(int)": [[], [1], [1] * 4, [0] * 4, [2] * 5, [1] * 8],
        "shape": [None, (), (2, None)],
        "list(shape)": [[], [None, (2,)]],
        "list(string)": [[], ["ROW_SPLITS"]],
    }
    answered = set()
    for name in sorted(name[3:] for name in RULES if op_def(name[3:])):
        info, definition = tf.op(name), op_def(name)
        for _ in range(25):
            attrs = {
                key: info.encode(key, chance.choice(options))
                for key, attr in definition.attrs.items()
                if (
                    options := choices.get(attr.kind)
                    or (attr.kind == "string" and (attr.allowed or ["a,a->a"]))
                )
            }
            inputs, outputs = (
                sum(chance.randint(0, 2) if argument.is_list else 1 for argument in side)
                for side in (definition.inputs, definition.outputs)
            )
            if not info.registered and chance.random() < 0.3:
                inputs, outputs = chance.randint(0, 5), chance.randint(0, 3)
            op = Operation(
                info, chance.choices(values, k=inputs), [TensorType(None, I32)] * outputs, DictAttr.of(attrs)
            )
            try:
                answered |= {name} if inferred_facts(op, Facts({})) else set()
            except ContradictionError:
                answered.add(name)
    assert len(answered) > 350


def test_inferring_shapes_loads_no_numpy():
    text = str(module_of("Reshape", ["2x3xf32", [-1]]))
    command = [sys.executable, "-X", "importtime", "-m", "tfcall_opt", "--tf-shape-inference"]
    result = subprocess.run(
        command, input=text, capture_output=True, text=True, env=environment(), check=True
    )
    assert "-> tensor<6xf32>" in result.stdout
    assert "numpy" not in result.stderr
