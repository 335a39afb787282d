import re

import pytest

import tfcall_opt
from support import environment
from tfcall_opt.dialects.tf.ops import tf


def folded(op, operands, result):
    """The value that the op becomes, or None if it stays. Each operand is `value : type`."""
    parts = [operand.split(" : ") for operand in operands]
    lines = [
        f'%{n} = "tf.Const"() <{{value = dense<{value}> : tensor<{type}>}}> : () -> tensor<{type}>'
        for n, (value, type) in enumerate(parts)
    ]
    name, _, attributes = op.partition(" ")
    values, types = (
        ", ".join(f"%{n}" for n in range(len(parts))),
        ", ".join(f"tensor<{type}>" for _, type in parts),
    )
    lines.append(f'%r = "tf.{name}"({values}) {attributes} : ({types}) -> tensor<{result}>')
    text = "\n".join([f"func.func @f() -> tensor<{result}> {{", *lines, f"return %r : tensor<{result}>", "}"])
    output = tfcall_opt.optimize(text, "canonicalize")
    return None if f'"tf.{name}"' in output else re.search(r"dense<(.*?)> :", output)[1]


@pytest.mark.parametrize(
    ("op", "operands", "result", "expected"),
    [
        ("Mul", ["100 : i8", "3 : i8"], "i8", "44"),
        ("Sub", ["0 : ui8", "1 : ui8"], "ui8", "255"),
        ("FloorDiv", ["-7 : i32", "2 : i32"], "i32", "-4"),
        ("FloorMod", ["-7 : i32", "2 : i32"], "i32", "1"),
        ("FloorMod", ["7 : i32", "0 : i32"], "i32", None),
        ("FloorDiv", ["-128 : i8", "-1 : i8"], "i8", None),
        ("ReverseV2", [" : 0x1000000000xi32", "1 : 1xi32"], "*xi32", None),
        ("Less", ["[1, 5] : 2xi32", "3 : i32"], "2xi1", "[true, false]"),
        ("LogicalAnd", ["[true, false] : 2xi1", "true : i1"], "2xi1", "[true, false]"),
        ("SelectV2", ["[true, false] : 2xi1", "1 : i32", "[8, 9] : 2xi32"], "2xi32", "[1, 9]"),
        ("Cast", ["300 : i32"], "i8", "44"),
        ("Cast", ["256 : i32"], "i1", "true"),
        ("Pack {axis = 1 : i64}", ["[1, 2] : 2xi32", "[3, 4] : 2xi32"], "2x2xi32", "[[1, 3], [2, 4]]"),
        ("Reshape", ["[1, 2, 3, 4] : 4xi32", "[-1, 2] : 2xi32"], "2x2xi32", "[[1, 2], [3, 4]]"),
        ("Prod", ["[[1, 2], [3, 4]] : 2x2xi32", "-1 : i32"], "2xi32", "[2, 12]"),
        ("StridedSlice", ["[1, 2, 3] : 3xi32", "2 : 1xi32", "0 : 1xi32", "-1 : 1xi32"], "2xi32", "[3, 2]"),
        (
            "ConcatV2",
            ["[1, 2] : 2xi32", "[3] : 1xi32", "[4, 5] : 2xi32", "0 : i32"],
            "5xi32",
            "[1, 2, 3, 4, 5]",
        ),
        (
            "ConcatV2",
            ["[[1], [2]] : 2x1xi32", "[[3], [4]] : 2x1xi32", "-1 : i32"],
            "2x2xi32",
            "[[1, 3], [2, 4]]",
        ),
        ("Tile", ["[[1, 2]] : 1x2xi32", "[2, 2] : 2xi32"], "2x4xi32", "[[1, 2, 1, 2], [1, 2, 1, 2]]"),
        ("Fill", ["[100000, 100000] : 2xi32", "7 : i32"], "100000x100000xi32", "7"),
        ("Range", ["0 : i32", "1000000000 : i32", "1 : i32"], "?xi32", None),
        ("Cast", ["2.0 : f32"], "f64", "2.000000e+00"),
        ("Cast", ["0.1 : f64"], "f32", None),
        ("Cast", ["1.0e-40 : f32"], "f64", None),
        ("Exp", ["1.0 : f32"], "f32", None),
    ],
)
def test_constants_are_evaluated_exactly_or_not_at_all(op, operands, result, expected):
    assert folded(op, operands, result) == expected


def test_narrow_weights_stay_narrow():
    assert folded("Cast", [f"{[1, 2] * 500} : 1000xi8"], "1000xf32") is not None
    assert folded("Cast", [f"{[1, 2] * 512} : 1024xi8"], "1024xf32") is None


def test_an_op_that_forbids_it_is_not_folded(monkeypatch):
    negation = tf.op("Neg")
    assert folded("Neg", ["1 : i32"], "i32") == "-1"
    monkeypatch.setattr(negation, "traits", negation.traits | {"NoConstantFold"})
    assert folded("Neg", ["1 : i32"], "i32") is None


def test_shape_arithmetic_needs_no_numpy(tool):
    text = """
    func.func @f() -> tensor<2x1xf32> {
      %w = "tf.Const"() <{value = dense<[1.0, 2.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
      %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
      %two = "tf.AddV2"(%one, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %shape = "tf.Pack"(%two, %one) : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
      %0 = "tf.Reshape"(%w, %shape) : (tensor<2xf32>, tensor<2xi32>) -> tensor<2x1xf32>
      return %0 : tensor<2x1xf32>
    }"""
    result = tool("--flatten", input=text, env=environment(PYTHONPROFILEIMPORTTIME="1"))
    assert re.findall(r'"tf\.(\w+)"', result.stdout) == ["Const"]
    assert "tfcall_opt.dialects.tf.small_tensors" in result.stderr and "numpy" not in result.stderr
