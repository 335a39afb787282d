"""What the interpreter makes of control flow and state."""

import tracemalloc
from contextlib import nullcontext

import numpy
import pytest

import tfcall_opt
from formats.graphs import FLOAT, SCALAR, graph, load_graph, node, number, placeholder, typed
from running.shorthand import MODELS, function

CALL = 'config = "", config_proto = "", executor_type = ""'
HELPERS = (
    function("negate(x: f32)", "y = Neg(x) : f32", "return y")
    + function("square(x: f32)", "y = Mul(x, x) : f32", "return y")
    + function("small(x: f32)", "k = 50.0 : f32", "y = Less(x, k) : i1", "return y")
)
BRANCHES = "then_branch = @negate, else_branch = @square"
ROWS = ["m = [[1.0, 2.0], [3.0, 4.0]] : 2x2xf32", "row = [5.0, 6.0] : 2xf32", "shape = [2] : 1xi32"]
NUMBERS = [f"{name} = {value} : i32" for value, name in enumerate(("any", "zero", "one", "two", "three"), -1)]
VARIABLE = 'v = VarHandleOp() {shared_name = "v"} : !tf_type.resource<tensor<2xf32>>'
TABLE = "t = MutableHashTableV2() {key_dtype = i32, value_dtype = f32} : handle"
ARRAY = "a, f = TensorArrayV3(two) {dtype = f32} : 2x!tf_type.resource, f32"


def run(*lines):
    text = function("main(x: f32)", *ROWS, *NUMBERS, *lines, "return y") + HELPERS
    return tfcall_opt.parse(text).call({"input_0": 3})["output_0"].tolist()


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"y = If(one, x) {{{BRANCHES}, is_stateless = true}} : f32"], -3),
        ([f"y = StatelessIf(zero, x) {{{BRANCHES}}} : f32"], 9),
        (["c = [0, 0] : 2xi32", f"y = StatelessIf(c, x) {{{BRANCHES}}} : f32"], -3),
        (["y = Case(zero, x) {branches = [@negate, @square], is_stateless = true} : f32"], -3),
        (["y = StatelessCase(any, x) {branches = [@negate, @square]} : f32"], 9),
        (["y = StatelessWhile(x) {cond = @small, body = @square} : f32"], 81),
        ([f"y = PartitionedCall(x) {{{CALL}, f = @square}} : f32"], 9),
        (["y = XlaLaunch(x) {function = @square, operandSegmentSizes = array<i32: 0, 1, 0>} : f32"], 9),
    ],
)
def test_control_flow(lines, expected):
    assert run(*lines) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("AssignAddVariableOp(v, row)", [10, 12]),
        ("AssignSubVariableOp(v, row)", [0, 0]),
        ("ResourceScatterAdd(v, twice, row)", [5, 17]),
        ("ResourceScatterSub(v, twice, row)", [5, -5]),
        ("ResourceScatterUpdate(v, one, x)", [5, 3]),
        ("ResourceApplyGradientDescent(v, x, row)", [-10, -12]),
    ],
)
def test_a_write_leaves_earlier_reads_alone(line, expected):
    start = [
        VARIABLE,
        "twice = [1, 1] : 2xi32",
        "AssignVariableOp(v, row)",
        "old = ReadVariableOp(v) : 2xf32",
    ]
    end = ["new = ReadVariableOp(v) : 2xf32", "y = Pack(old, new) : 2x2xf32"]
    assert run(*start, line, *end) == [[5, 6], expected]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["l = TensorListReserve(shape, two) : list", "k = TensorListSetItem(l, one, row) : list"],
            [[0, 0], [5, 6]],
        ),
        (
            ["l = TensorListFromTensor(m, shape) : list", "k = TensorListPushBack(l, row) : list"],
            [[1, 2], [3, 4], [5, 6]],
        ),
        (
            [
                "k = TensorListFromTensor(m, shape) : list",
                "l = TensorListSetItem(k, one, row) : list",
                "n = TensorListLength(l) : i32",
                "Assert(yes, n)",
            ],
            [[1, 2], [3, 4]],
        ),
        (
            [
                "l = TensorListFromTensor(m, shape) : list",
                "k, last = TensorListPopBack(l, shape) : list, 2xf32",
            ],
            [[1, 2]],
        ),
        (
            ["l = TensorListFromTensor(m, shape) : list", "k = TensorListResize(l, three) : list"],
            [[1, 2], [3, 4], [0, 0]],
        ),
        (
            ["at = [2, 0] : 2xi32", "k = TensorListScatterV2(m, at, shape, any) : list"],
            [[3, 4], [0, 0], [1, 2]],
        ),
        (["l = TensorListFromTensor(m, shape) : list", "k = AddN(l, l) : list"], [[2, 4], [6, 8]]),
    ],
)
def test_tensor_lists(lines, expected):
    assert run("yes = true : i1", *lines, "y = TensorListStack(k, shape) : ?x2xf32") == expected


def test_tensor_arrays():
    lines = ["at = [1, 0] : 2xi32", "g = TensorArrayScatterV3(a, at, m, f) : f32"]
    assert run(ARRAY, *lines, "y, lengths = TensorArrayConcatV3(a, g) : 4xf32, 2xi64") == [3, 4, 1, 2]


def test_stacks():
    lines = ["s = StackV2(any) {elem_type = f32} : handle", "b = StackPushV2(s, m) : 2x2xf32"]
    assert run(*lines, "c = StackPushV2(s, row) : 2xf32", "y = StackPopV2(s) : 2xf32") == [5, 6]


def test_mutable_tables():
    lines = ["keys = [7, 8] : 2xi32", "LookupTableInsertV2(t, keys, row)", "gone = [7] : 1xi32"]
    lines += ["LookupTableRemoveV2(t, gone)", "y = LookupTableFindV2(t, keys, x) : 2xf32"]
    assert run(TABLE, *lines) == [3, 6]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([VARIABLE, "y = ReadVariableOp(v) : 2xf32"], "the variable 'v' has no value"),
        (
            ["l = TensorListFromTensor(m, shape) : list", "y = TensorListGetItem(l, any, shape) : 2xf32"],
            "no element -1",
        ),
        (
            [
                ARRAY,
                "g = TensorArrayWriteV3(a, one, x, f) : f32",
                "y = TensorArrayWriteV3(a, one, x, g) : f32",
            ],
            "written before",
        ),
        (
            [
                ARRAY,
                "g = TensorArrayWriteV3(a, one, x, f) : f32",
                "z = TensorArrayReadV3(a, one, g) : f32",
                "y = TensorArrayReadV3(a, one, z) : f32",
            ],
            "was read before",
        ),
        ([TABLE.replace("Mutable", ""), "y = LookupTableFindV2(t, one, x) : f32"], "never filled"),
    ],
)
def test_misuse_fails_as_in_tensorflow(lines, message):
    with pytest.raises(tfcall_opt.OptError, match=message):
        run(*lines)


def test_a_v1_loop_with_a_reference_variable():
    assert tfcall_opt.load(MODELS / "version_one").call({"x": [-1, 2]})["y"].tolist() == [8, 16]


def test_only_the_taken_side_of_a_switch_runs(tmp_path):
    nodes = [placeholder("x", shape=SCALAR), number("zero", 0), typed("positive", "Greater", "x", "zero")]
    nodes += [typed("switch", "Switch", "x", "positive"), typed("low", "Identity", "switch")]
    nodes += [number("floor", -7, "^low"), typed("high", "Square", "switch:1")]
    nodes += [node("y", "Merge", "floor", "high", T=FLOAT, N={"i": 2})]
    module = load_graph(tmp_path, graph(*nodes), outputs="y,y:1")
    assert [[*module.call({"x": x}).values()] for x in (-1, 3)] == [[-7, 0], [9, 1]]
    with pytest.raises(tfcall_opt.OptError, match="branch that was not taken"):
        load_graph(tmp_path, graph(*nodes), outputs="high").call({"x": -1})


def test_deep_recursion_needs_no_stack():
    main = function("main(x: f32)", f"y = PartitionedCall(x) {{{CALL}, f = @count}} : f32", "return y")
    count = function(
        "count(x: f32)",
        "y = StatelessIf(x, x) {then_branch = @more, else_branch = @negate} : f32",
        "return y",
    )
    lines = [
        "one = 1.0 : f32",
        "less = Sub(x, one) : f32",
        f"n = PartitionedCall(less) {{{CALL}, f = @count}} : f32",
    ]
    more = function("more(x: f32)", *lines, "y = AddV2(n, one) : f32", "return y")
    assert tfcall_opt.parse(main + count + more + HELPERS).call({"input_0": 1500})["output_0"] == 1500


@pytest.mark.parametrize("op", ["Neg(x{})", f"PartitionedCall(x{{}}) {{{{{CALL}, f = @flip}}}}"])
def test_a_value_is_freed_after_its_last_use(op):
    lines = [f"x{index + 1} = {op.format(index)} : ?xf32" for index in range(40)]
    flip = function("flip(x: ?xf32)", "y = Neg(x) : ?xf32", "return y")
    module = tfcall_opt.parse(function("main(x0: ?xf32)", *lines, "return x40") + flip)
    large = numpy.ones(1 << 18, numpy.float32)
    module.call({"input_0": [1]})
    tracemalloc.start()
    try:
        module.call({"input_0": large})
        assert tracemalloc.get_traced_memory()[1] < 5 * large.nbytes
    finally:
        tracemalloc.stop()


def test_xla_has_no_assertions():
    strict = function("strict(x: f32)", "no = false : i1", "Assert(no, x)", "return x")
    for mark in ("true", "false"):
        call = f"y = StatefulPartitionedCall(x) {{{CALL}, f = @strict, _XlaMustCompile = {mark}}} : f32"
        module = tfcall_opt.parse(function("main(x: f32)", call, "return y") + strict)
        with pytest.raises(tfcall_opt.OptError, match="does not hold") if mark == "false" else nullcontext():
            assert module.call({"input_0": 3})["output_0"] == 3


@pytest.mark.parametrize(("is_lowered", "returned"), [("true", "y"), ("true", "z"), ("false", "y")])
def test_an_expanded_loop_carries_only_what_is_needed(is_lowered, returned):
    marks = f"cond = @test, body = @round, _lower_using_switch_merge = {is_lowered}"
    main = function(
        "main(x: f32)", f"y, z, w = StatelessWhile(x, x, x) {{{marks}}} : f32, f32, f32", f"return {returned}"
    )
    test = function("test(x: f32, z: f32, w: f32)", "k = 10.0 : f32", "y = Less(x, k) : i1", "return y")
    lines = ["y = AddV2(x, w) : f32", "shape = [2] : 1xi32", "wrong = Reshape(z, shape) : *xf32"]
    body = function("round(x: f32, z: f32, w: f32)", *lines, "v = AddV2(w, w) : f32", "return y, wrong, v")
    is_pruned = (is_lowered, returned) == ("true", "y")
    with nullcontext() if is_pruned else pytest.raises(tfcall_opt.OptError, match="Reshape"):
        assert tfcall_opt.parse(main + test + body).call({"input_0": 3})["output_0"] == 12


def test_an_island_of_several_ops_runs_as_a_whole():
    strict = function("strict(x: f32)", "no = false : i1", "Assert(no, x)", "return x")
    call = f"y = StatefulPartitionedCall(x) {{{CALL}, f = @strict}} : f32"
    main = function("main(x: f32)", call.replace("@strict", "@outer"), "return x")
    module = tfcall_opt.parse(main + function("outer(x: f32)", call, "z = Neg(x) : f32", "return z") + strict)
    module.run("tf-functional-to-executor-conversion")
    with pytest.raises(tfcall_opt.OptError, match="does not hold"):
        module.call({"input_0": 3})


def test_a_seeded_crop_is_the_one_that_tensorflow_draws():
    lines = ["size = [40, 50, 3] : 3xi32", "box = [[[0.1, 0.2, 0.7, 0.9]]] : 1x1x4xf32", "part = 0.3 : f32"]
    crop = "a, b, c = SampleDistortedBoundingBoxV2(size, box, part) {seed = 5, seed2 = 7}"
    assert run(*lines, f"{crop} : 3xi32, 3xi32, 1x1x4xf32", "y = Pack(a, b) : 2x3xi32") == [
        [13, 20, 0],
        [18, 18, -1],
    ]
