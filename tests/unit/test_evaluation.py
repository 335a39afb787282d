import re

import pytest

import tfcall_opt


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
        ("Less", ["[1, 5] : 2xi32", "3 : i32"], "2xi1", "[true, false]"),
        ("LogicalAnd", ["[true, false] : 2xi1", "true : i1"], "2xi1", "[true, false]"),
        ("SelectV2", ["[true, false] : 2xi1", "1 : i32", "[8, 9] : 2xi32"], "2xi32", "[1, 9]"),
        ("Cast", ["300 : i32"], "i8", "44"),
        ("Cast", ["256 : i32"], "i1", "true"),
        ("Pack {axis = 1 : i64}", ["[1, 2] : 2xi32", "[3, 4] : 2xi32"], "2x2xi32", "[[1, 3], [2, 4]]"),
        ("Reshape", ["[1, 2, 3, 4] : 4xi32", "[-1, 2] : 2xi32"], "2x2xi32", "[[1, 2], [3, 4]]"),
        ("Prod", ["[[1, 2], [3, 4]] : 2x2xi32", "-1 : i32"], "2xi32", "[2, 12]"),
        ("StridedSlice", ["[1, 2, 3] : 3xi32", "2 : 1xi32", "0 : 1xi32", "-1 : 1xi32"], "2xi32", "[3, 2]"),
        ("Exp", ["1.0 : f32"], "f32", None),
    ],
)
def test_constants_are_evaluated_exactly_or_not_at_all(op, operands, result, expected):
    assert folded(op, operands, result) == expected
