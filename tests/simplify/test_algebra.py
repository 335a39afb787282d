"""The canonical rewrites of tf ops that are not constant."""

import re

import pytest

import tfcall_opt

DEVICE = "/job:worker/device:CPU:1"


def canonical(program, device=DEVICE):
    """Each step is `NAME: TYPE` for an argument, `NAME: TYPE = 1` or `NAME: TYPE = Op(NAME, ...) {...}`."""
    types, arguments, lines = {}, [], []
    steps = [re.fullmatch(r"(\w+): (\S+)(?: = (.*))?", step.strip()).groups() for step in program.split(";")]
    for name, type, value in steps:
        types[name] = type = f"tensor<{type}>"
        if value is None:
            arguments.append(f"%{name}: {type}")
        elif call := re.fullmatch(r"([A-Z]\w+)\((.*?)\)(?: (\{.*\}))?", value):
            operands = call[2].split(", ")
            placed = f'{{device = "{device}", _kept = 1}}' if name == steps[-1][0] else ""
            lines.append(
                f'%{name} = "tf.{call[1]}"({", ".join("%" + operand for operand in operands)}) <{call[3] or "{}"}>'
                f" {placed} : ({', '.join(map(types.get, operands))}) -> {type}"
            )
        else:
            lines.append(f'%{name} = "tf.Const"() <{{value = dense<{value}> : {type}}}> : () -> {type}')
    text = "\n".join(
        [f"func.func @f({', '.join(arguments)}) -> {type} {{", *lines, f"return %{name} : {type}", "}"]
    )
    return tfcall_opt.optimize(text, "canonicalize")


def computed(text):
    return " ".join([name for name in re.findall(r'"tf\.(\w+)"', text) if name != "Const"])


SLICED_SHAPE = "x: ?x3xf32; s: 2xi32 = Shape(x); zero: 1xi32 = 0; one: 1xi32 = 1; two: 1xi32 = 2"
ELEMENT = "{shrink_axis_mask = 1}"


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("x: f32; r: f32 = Add(x, x)", '"tf.AddV2"(%arg0, %arg0)'),
        ("x: f32; y: f32; n: f32 = Neg(x); r: f32 = AddV2(n, y)", '"tf.Sub"(%arg1, %arg0)'),
        ("x: f32; y: f32; n: f32 = Neg(y); r: f32 = Sub(x, n)", '"tf.AddV2"(%arg0, %arg1)'),
        ("x: i32; y: i32; c: i1 = Less(x, y); r: i1 = LogicalNot(c)", '"tf.GreaterEqual"(%arg0, %arg1)'),
        ("x: f32; y: f32; c: i1 = Equal(x, y); r: i1 = LogicalNot(c)", '"tf.NotEqual"(%arg0, %arg1)'),
        ("x: f32; y: f32; d: f32 = Sub(x, y); r: f32 = Square(d)", '"tf.SquaredDifference"(%arg0, %arg1)'),
        ("x: 2xi32; z: i32 = 0; r: 2xi32 = Maximum(x, z)", '"tf.Relu"(%arg0)'),
        ("x: 2xf32; c: 2xf32 = [2.0, 0.25]; r: 2xf32 = RealDiv(x, c)", "[5.000000e-01, 4.000000e+00]"),
        ("x: 2xf32; c: 2xf32 = [3.0, -5.0]; r: 2xf32 = DivNoNan(x, c)", '"tf.Div"(%arg0, %cst)'),
        ("x: ?xi32; y: i32; r: ?xi1 = Equal(x, y) {incompatible_shape_error = false}", "error = true"),
        ("x: 1x2xf32; b: 2xf32; r: 1x2xf32 = BiasAddV1(x, b)", '"tf.BiasAdd"(%arg0, %arg1)'),
        (
            "x: 2x2xf32; r: 2x2xf32 = BatchMatMul(x, x) {adj_y = true}",
            "transpose_a = false, transpose_b = true",
        ),
        ("a: i32; x: 1xf32; y: 2xf32; r: 3xf32 = Concat(a, x, y)", '"tf.ConcatV2"(%arg1, %arg2, %arg0)'),
        ("x: 3xf32; i: i32; r: f32 = Gather(x, i)", '"tf.GatherV2"(%arg0, %arg1, %cst)'),
        ("x: 3xf32; r: 3x1xf32 = Pack(x) {axis = 1}", "dense<[3, 1]>"),
        (
            "x: 6xf32; s: ?xi32; y: *xf32 = Reshape(x, s); r: *xf32 = Reshape(y, s)",
            '"tf.Reshape"(%arg0, %arg1)',
        ),
        (
            "x: 3x2xf32; s: 1xi32; i: i32; l: !tf_type.variant = TensorListFromTensor(x, s); r: 2xf32 = TensorListGetItem(l, i, s)",
            '"tf.GatherV2"(%arg0, %arg2, %cst)',
        ),
        (
            "x: 2x1xf32; y: 2x3xf32; n: 2xi32 = [1, 3]; t: 2x3xf32 = Tile(x, n); r: 2x3xf32 = Sub(y, t)",
            '"tf.Sub"(%arg1, %arg0)',
        ),
    ],
)
def test_a_rewritten_op_stays_on_its_device(program, expected):
    output = canonical(program)
    assert expected in output
    [line] = [line for line in output.splitlines() if computed(line)]
    assert f'{{_kept = 1 : i64, device = "{DEVICE}"}}' in line


@pytest.mark.parametrize(
    "program",
    [
        "x: f32; y: f32 = Neg(x); r: f32 = Neg(y)",
        "x: i1; y: i1 = LogicalNot(x); r: i1 = LogicalNot(y)",
        "x: ?x3xf32; s: 2xi32 = Shape(x); r: ?x3xf32 = Reshape(x, s)",
        f"{SLICED_SHAPE}; n: i32 = StridedSlice(s, zero, one, one) {ELEMENT}; m: i32 = 3; p: 2xi32 = Pack(n, m); r: ?x3xf32 = Reshape(x, p)",
        "x: 2x3xf32; r: 2x3xf32 = EnsureShape(x) {shape = #tf_type.shape<?x3>}",
        "x: ?x3xf32; a: ?xi32; r: ?x3xf32 = Sum(x, a)",
        "x: 2x2x2xf32; p: 3xi32 = [1, 2, 0]; q: 3xi32 = [2, 0, 1]; y: 2x2x2xf32 = Transpose(x, p); r: 2x2x2xf32 = Transpose(y, q)",
    ],
)
def test_what_changes_nothing_goes(program):
    assert "return %arg0" in canonical(program)


def test_a_known_size_is_taken_from_a_partly_known_shape():
    output = canonical(f"{SLICED_SHAPE}; r: i32 = StridedSlice(s, one, two, one) {ELEMENT}")
    assert computed(output) == "" and "dense<3>" in output


@pytest.mark.parametrize(
    ("name", "left"), [("Abs", 1), ("Relu6", 1), ("Round", 1), ("Sqrt", 2), ("Reciprocal", 2)]
)
def test_only_an_idempotent_op_need_not_be_repeated(name, left):
    assert computed(canonical(f"x: f32; y: f32 = {name}(x); r: f32 = {name}(y)")).split() == [name] * left


@pytest.mark.parametrize(
    "program",
    [
        # With a NaN, an ordering and its opposite are both false.
        *[
            f"x: f32; y: f32; c: i1 = {name}(x, y); r: i1 = LogicalNot(c)"
            for name in ("Less", "LessEqual", "Greater", "GreaterEqual")
        ],
        "x: !tf_type.string; r: !tf_type.string = Add(x, x)",
        "x: 2xf32; c: 2xf32 = [2.0, 3.0]; r: 2xf32 = RealDiv(x, c)",
        "x: 2xf32; c: 2xf32 = [2.0, -0.0]; r: 2xf32 = MulNoNan(x, c)",
        "x: f32; c: f32 = 1.0e-40; r: f32 = DivNoNan(x, c)",
        "x: 2x2xcomplex<f32>; r: 2x2xcomplex<f32> = BatchMatMulV2(x, x) {adj_x = true}",
        "x: ?x2x2xf32; y: ?x2x2xf32; r: ?x2x2xf32 = BatchMatMul(x, y)",
        "x: ?x3xf32; r: ?x3xf32 = EnsureShape(x) {shape = #tf_type.shape<2x3>}",
        "x: ?x3xf32; a: ?xi32; r: ?x3xf32 = Sum(x, a) {keep_dims = true}",
        "x: 2x2x2xf32; p: 3xi32 = [1, 2, 0]; y: 2x2x2xf32 = Transpose(x, p); r: 2x2x2xf32 = Transpose(y, p)",
        "x: 2xf32; y: 4xf32; n: 1xi32 = 2; t: 4xf32 = Tile(x, n); r: 4xf32 = Mul(t, y)",
        "x: ?x?xf32; y: ?x?xf32; s: 2xi32 = Shape(y); r: ?x?xf32 = Reshape(x, s)",
        f"{SLICED_SHAPE}; n: i32 = StridedSlice(s, zero, one, one) {ELEMENT}; m: i32 = 4; r: 2xi32 = Pack(n, m)",
        "x: ?x?xf32; s: 2xi32 = Shape(x); one: 1xi32 = 1; two: 1xi32 = 2;"
        f" n: i32 = StridedSlice(s, one, two, one) {ELEMENT}; p: 2xi32 = Pack(n, n); r: ?x?xf32 = Reshape(x, p)",
        f"{SLICED_SHAPE}; r: 2xi32 = StridedSlice(s, zero, two, one)",
    ],
)
def test_what_might_change_a_result_stays(program):
    assert computed(canonical(program)).split() == re.findall(r"= ([A-Z]\w+)\(", program)


def test_a_comparison_tolerates_a_mismatch_that_may_happen():
    assert "error = false" in canonical(
        "x: ?xi32; y: ?xi32; r: ?xi1 = Equal(x, y) {incompatible_shape_error = false}"
    )


@pytest.mark.parametrize("device", ["/device:GPU:0", "/gpu:0", "/job:a/GPU:1"])
def test_a_gpu_has_no_relu_of_int32_however_it_is_spelled(device):
    program = "x: 2xi32; z: i32 = 0; r: 2xi32 = Maximum(x, z)"
    assert computed(canonical(program, device)) == "Maximum"
    assert computed(canonical(program, "/job:GPU/device:CPU:0")) == "Relu"
