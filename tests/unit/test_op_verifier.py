import json
import re
from pathlib import Path

import pytest

import tfcall_opt
from tfcall_opt.ops.table import row, table_path

POOL = 'ksize = [1, 2, 2, 1], strides = [1, 2, 2, 1], padding = "SAME"'
CONV = 'Conv2D {strides = [1, 2, 2, 1], padding = "VALID"}'
QUANTIZE = "UniformQuantize {quantization_min_val = -128, quantization_max_val = 127, quantization_axis = 0}"
VARIABLES = "TPUExecuteAndUpdateVariables {device_var_reads_indices = [0], device_var_updates_indices = [-1]}"

# A valid op, then edits that each break it, with the message. An operand is a type, or `value:type`.
CASES = {
    f"AvgPool {{{POOL}}} | 1x4x4x3xf32 -> 1x2x2x3xf32": [
        ("4x3xf32", "4x3xi32", "operand #0 must be a tensor of f32, f64"),
        ("2x3xf32", "2x3xi1", "result #0 must be a tensor of f32, f64"),
        ("SAME", "FULL", """'padding' to be "SAME" or "VALID\""""),
        ("ksize = [1, ", "ksize = [", "'ksize' to be an array of at least 4"),
        ("ksize = [1, ", "ksize = [1.0, ", "'ksize' to be an array of i64 values"),
    ],
    "LeakyRelu {alpha = 0.5 : f32} | 3xf32 -> ?xf32": [
        ("5 : f32", "5 : f64", "'alpha' to be of kind f32"),
        ("?xf32", "4xf32", "one shape for all operands and results"),
    ],
    "DepthToSpace {block_size = 2} | *xf32 -> *xf32": [("= 2", "= 1", "to be at least 2")],
    "Sub | 5x1xf32; 3x!tf_type.f32ref -> 5x3xf32": [
        ("f32ref", "f64ref", "one dtype for operand #0 and operand #1"),
        ("5x1", "5x2", "broadcast-compatible"),
        ("5x3", "5x4", "cannot broadcast"),
    ],
    "Sub | *xf32; 1xf32 -> 5x3xf32": [("1xf32", "2xf32", "cannot broadcast")],
    "Equal {incompatible_shape_error = false} | 2xi32; 3xi32 -> i1": [("false", "true", "broadcast-comp")],
    "Const {value = dense<1> : tensor<2xi32>} | -> *xi32": [
        ("*xi32", "*xi64", "holds a tensor<2xi32>"),
        ("dense<1> : tensor<2xi32>", "1 : i32", "to be a tensor constant"),
    ],
    "Fill | 2xi32; f32 -> *xf32": [("; f32", "; 2xf32", "operand #1 to have rank 0")],
    "TopKV2 | 5xf32; i32 -> *xf32; *xi32": [("5xf32", "f32", "rank at least 1")],
    "Reshape | 4x6xf32; [-1, 8]:2xi32 -> 3x8xf32": [
        ("-1, 8", "-1, -1", "more than one -1"),
        ("-1, 8", "-3, 8", "sizes of at least -1"),
        ("4x6", "5x6", "the 30 elements"),
        ("3x8", "?x7", "gives a result of shape"),
    ],
    "Reshape | 4x6xf32; 2xi32 -> 3x8xf32": [("3x8", "3x9", "24 elements into 27")],
    "Transpose | 2x3x4xf32; [2, 0, -2]:3xi32 -> 4x2x3xf32": [
        ("-2]", "3]", "out of range"),
        ("4x2x3", "4x3x2", "gives a result of shape"),
    ],
    "ConcatV2 | 2x3xf32; 2x4xf32; i32 -> *xf32": [("2x4", "5x4", "cannot join"), ("2x4", "2", "cannot join")],
    "Pack {axis = -2} | 3xf32; ?xf32 -> *xf32": [("-2", "-3", "out of range"), ("?", "4", "the same shape")],
    "Slice | 6xf32; [2]:1xi32; [4]:1xi32 -> 4xf32": [
        ("[2]", "[3]", "cannot take 4 at 3"),
        ("[2]", "[-1]", "starts of at least 0"),
        ("4xf32", "3xf32", "gives a result of shape"),
    ],
    "StridedSlice {ellipsis_mask = 1} | *xf32; 2xi32; 2xi32; [1, -1]:2xi32 -> *xf32": [
        ("= 1", "= 5", "more than one ellipsis"),
        ("-1]", "0]", "stride of 0"),
        ("; 2xi32", "; 3xi32", "equally long"),
    ],
    "SplitV | 7xf32; [7, -1]:2xi32; 0:i32 -> *xf32; *xf32": [
        ("[7,", "[8,", "cannot split"),
        ("-1]", "1]", "cannot split"),
    ],
    "Split | 1:i32; 2x6xf32 -> *xf32; *xf32": [("2x6", "2x7", "cannot divide")],
    "GatherV2 {batch_dims = 1} | 2x5xf32; 2x3xi32; 1:i32 -> *xf32": [
        ("1:i32", "0:i32", "with 1 batch axes"),
        ("= 1", "= 3", "has 3 batch axes"),
    ],
    "DynamicStitch | [1, 0]:2xi32; 2x3xf32 -> 2x3xf32": [
        ("[1, 0]", "[2, 0]", "unfilled"),
        ("; 2x3", "; 4x3", "the same shape"),
    ],
    "Select | 2xi1; 2x3xf32; 2x?xf32 -> *xf32": [("2xi1", "3xi1", "cannot select")],
    "Tile | 2x3xf32; [1, 2]:2xi32 -> 2x6xf32": [("2x6", "2x3", "gives a result of shape")],
    f"{CONV} | 1x9x9x6xf32; 3x3x2x9xf32 -> 1x4x4x9xf32": [
        ("3x3x2", "3x3x4", "has 6 channels"),
        ("1x4x4", "1x5x5", "gives a result of shape"),
        ("[1, 2, 2", "[1, 0, 2", "4 positive numbers in 'strides'"),
        ("VALID", "EXPLICIT", "8 numbers in 'explicit_paddings'"),
    ],
    'BiasAdd {data_format = "NCHW"} | 1x3x5xf32; 3xf32 -> *xf32': [
        ("NCHW", "NHWC", "a bias of size 3"),
        ("1x3x5", "1x3", "rank at least 3"),
    ],
    "BatchMatMulV2 {adj_y = true} | 7x1x2x3xf32; 5x4x3xf32 -> 7x5x2x4xf32": [
        ("true", "false", "gives a result of shape"),
        ("7x1x", "7x2x", "cannot broadcast"),
    ],
    "BatchToSpace {block_size = 2} | 8x3x3x1xf32; 2x2xi32 -> 2x6x5x1xf32": [
        ("2x6", "2x7", "cannot grow"),
        ("8x3", "6x3", "cannot divide"),
    ],
    "FakeQuantWithMinMaxArgs {num_bits = 16, min = 1.0 : f32} | f32 -> f32": [
        ("16", "17", "between 2 and 16"),
        ("1.0", "6.0", "empty range"),
    ],
    f"{QUANTIZE} | 3xf32; 3xf32; 3xi32 -> 3x!tf_type.qint8": [
        ("axis = 0", "axis = -1", "to have rank 0"),
        ("3xi32", "2xi32", "the same shape"),
    ],
    f"{VARIABLES} | !tf_type.resource; 3x!tf_type.string ->": [
        ("[0]", "[0, 1]", "has 1 variables, but 2"),
        ("[-1]", "[-2]", "at least -1"),
    ],
    "XlaBroadcastHelper | 4xf32; 3x4xf32; [1]:1xi32 -> *xf32; *xf32": [("[1]", "[2]", "cannot put the axes")],
}
BROKEN = [
    (valid.replace(old, new, 1), message) for valid, edits in CASES.items() for old, new, message in edits
]
MISFIT = "Reshape | 4x6xf32; [5]:1xi32 -> *xf32"


def lines_of(case):
    """The function's arguments, and its ops."""
    head, operands, results = (part.strip() for part in re.split(r"\| ?|->", case))
    arguments, lines, types = [], [], []
    for index, operand in enumerate(filter(None, operands.split("; "))):
        value, _, type = operand.rpartition(":")
        types.append(type := f"tensor<{type}>")
        if value:
            lines.append(f'%{index} = "tf.Const"() {{value = dense<{value}> : {type}}} : () -> {type}')
        else:
            arguments.append(f"%{index}: {type}")
    name, _, attributes = head.partition(" ")
    values = ", ".join(f"%{index}" for index in range(len(types)))
    given = ", ".join(f"tensor<{type}>" for type in results.split("; ") if type)
    lines.append(f'"tf.{name}"({values}) {attributes} : ({", ".join(types)}) -> ({given})')
    return ", ".join(arguments), "\n".join(lines)


def function(case, name="@main"):
    arguments, lines = lines_of(case)
    return f"func.func {name}({arguments}) {{\n{lines}\nreturn\n}}"


@pytest.mark.parametrize("case", CASES)
def test_a_valid_op_is_read(case):
    assert f'"tf.{case.split()[0]}"' in tfcall_opt.optimize(function(case), "")


@pytest.mark.parametrize(("case", "message"), BROKEN)
def test_an_invalid_op_is_refused(case, message):
    with pytest.raises(
        tfcall_opt.OptError, match=rf"error: 'tf.{case.split()[0]}' op .*{re.escape(message)}"
    ):
        tfcall_opt.parse(function(case))


@pytest.mark.parametrize("valid", [valid for valid in CASES if valid.startswith(("Sub", "Leaky", "Slice"))])
def test_a_valid_op_does_not_vouch_for_one_like_it(valid):
    for old, new, message in CASES[valid]:
        with pytest.raises(tfcall_opt.OptError, match=re.escape(message)):
            tfcall_opt.parse(function(valid) + function(valid.replace(old, new, 1), "@second"))


def test_a_model_is_held_to_its_dtypes_but_not_to_its_sizes():
    model = "module attributes {{tf.versions = {{producer = 1 : i32}}}} {{{}}}".format
    assert "tf.Reshape" in tfcall_opt.optimize(model(function(MISFIT)), "")
    with pytest.raises(tfcall_opt.OptError, match="must be a tensor of i32 or i64"):
        tfcall_opt.parse(model(function("Reshape | 4xf32; 1xf32 -> *xf32")))


def test_a_call_takes_every_dtype():
    call = function("LegacyCall {f = @f} | ui2; f8E5M2FNUZ ->")
    assert "LegacyCall" in tfcall_opt.optimize(
        f"{call} func.func private @f(tensor<ui2>, tensor<f8E5M2FNUZ>)", ""
    )


def test_sizes_are_not_checked_in_a_branch_that_may_never_run():
    arguments, lines = lines_of(MISFIT)
    lines = lines.replace('"tf.Reshape"', '%r = "tf.Reshape"')
    callee = f"func.func private @f({arguments}) -> tensor<*xf32> {{ {lines} return %r : tensor<*xf32> }}"

    def caller(op):
        taken, line = lines_of(op)
        return (
            f"{callee} func.func @main({taken}) -> tensor<*xf32> {{ %r = {line} return %r : tensor<*xf32> }}"
        )

    branch = caller("If {then_branch = @f, else_branch = @f, is_stateless = true} | i1; 4x6xf32 -> *xf32")
    assert "func.call" not in tfcall_opt.optimize(branch, "tf-functional-control-flow-to-regions,inline")
    with pytest.raises(tfcall_opt.OptError, match="the 24 elements"):
        tfcall_opt.parse(caller("LegacyCall {f = @f} | 4x6xf32 -> *xf32"))


@pytest.mark.parametrize("table", ["constraints.jsonl", "opdefs.jsonl", "ops.jsonl", "xla_only.jsonl"])
def test_every_row_of_a_table_is_found_by_its_name(table):
    rows = dict(map(json.loads, Path(table_path(table)).read_text().splitlines()))
    assert {name: row(table, name) for name in rows} == rows
    assert [row(table, name) for name in ("", "tf.Ab", "zzz")] == [None] * 3
