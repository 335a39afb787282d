import numpy
import pytest
from graphs import (
    BOOL,
    FLOAT,
    INT,
    SCALAR,
    ancestors,
    answer,
    array,
    as_graphdef,
    by_name,
    control_edges,
    function,
    graph,
    load_graph,
    node,
    number,
    ops_run_by,
    placeholder,
    shape,
    shapes,
    typed,
    variable,
)

import tfcall_opt
from tfcall_opt import OptError
from tfcall_opt.formats.tensorflow.write import exporter

X = placeholder("x")
FRAME = {"frame_name": {"s": b"loop"}}
LOOP = [
    X,
    number("limit", 9),
    typed("enter", "Enter", "x", **FRAME),
    typed("bound", "Enter", "limit", is_constant={"b": True}, **FRAME),
    typed("merge", "Merge", "enter", "next", N={"i": 2}),
    typed("less", "Less", "merge", "bound"),
    node("cond", "LoopCond", "less"),
    typed("switch", "Switch", "merge", "cond"),
    typed("body", "Identity", "switch:1"),
    number("unused", 0, "^body"),
    number("one", 1, "^body"),
    typed("add", "AddV2", "body", "one"),
    typed("next", "NextIteration", "add"),
    typed("y", "Exit", "switch"),
]
VARIABLE = [
    X,
    node("v", "VariableV2", dtype=FLOAT, shape=SCALAR, shared_name={"s": b""}),
    number("start", 3),
    typed("set", "Assign", "v", "start", _class={"list": {"s": [b"loc:@v"]}}),
    node("init_all_tables", "NoOp", "^set"),
    typed("read", "Identity", "v"),
    typed("y", "Mul", "x", "read"),
]
SINE = function("Sine", typed("s", "Sin", "a"), result="s:y:0", attr={"_note": {"s": b"kept"}})
CUSTOM_INSIDE = function("Wrapper", node("c", "Custom", "a"), result="c:second:0")
CUSTOM_INSIDE["signature"]["is_stateful"] = True
COPIED = {
    "loop": graph(*LOOP),
    "variable": graph(*VARIABLE),
    "unsorted": graph(typed("y", "Neg", "x", device="/cpu:0"), X),
    "control edge from an input": graph(X, number("y", 1, "^x")),
    "defaults that are stated and that are not": graph(
        X,
        typed("a", "MatMul", "x", "x", transpose_a={"b": False}),
        typed("b", "Shape", "a", out_type=INT),
        typed("c", "Shape", "a"),
    ),
    "unknown attribute": graph(X, typed("y", "Neg", "x", retired={"i": 3}, _output_shapes=shapes(2))),
    "unknown op": graph(X, node("c", "Custom", "x", level={"i": 3}), node("y", "Neg", "c:1", T=INT)),
    "function-named node": graph(X, node("y", "Sine", "x"), functions=[SINE]),
    "unused function": graph(X, typed("y", "Neg", "x"), functions=[SINE]),
    "unknown op in a function": graph(X, node("y", "Wrapper", "x"), functions=[CUSTOM_INSIDE]),
    "handle that is fed": graph(
        placeholder("h", {"type": 20}), node("y", "ReadVariableOp", "h", dtype=FLOAT)
    ),
    "old placeholder": graph(placeholder("x", shape=SCALAR), typed("y", "Neg", "x"), producer=15),
    "required empty name": graph(node("m", "SummaryWriter", shared_name={"s": b""}), node("t", "MutexV2")),
}

# No runtime has their ops, or no request can hold their ends.
NOT_RUN = "unknown op", "unknown op in a function", "handle that is fed", "required empty name"


@pytest.mark.parametrize("name", COPIED)
def test_a_copy_has_every_node_as_it_was(tmp_path, name):
    proto = COPIED[name]
    copy = as_graphdef(load_graph(tmp_path, proto), tmp_path, runs=name not in NOT_RUN)
    assert by_name(copy) == by_name(proto)
    assert (copy.library, copy.versions) == (proto.library, proto.versions)


@pytest.mark.parametrize("name", COPIED)
def test_text_with_locations_holds_the_whole_graph(tmp_path, name):
    module = tfcall_opt.parse(load_graph(tmp_path, COPIED[name]).print(debuginfo=True))
    assert by_name(as_graphdef(module, tmp_path, runs=name not in NOT_RUN)) == by_name(COPIED[name])


def test_text_format_reads_back(tmp_path):
    load_graph(tmp_path, graph(*LOOP)).save(tmp_path / "loop.pbtxt")
    assert 'op: "NextIteration"' in (tmp_path / "loop.pbtxt").read_text()
    assert by_name(as_graphdef(tfcall_opt.load(tmp_path / "loop.pbtxt"), tmp_path)) == by_name(graph(*LOOP))


def test_gradients_are_kept(tmp_path):
    proto = graph(X, node("y", "Sine", "x"), functions=[SINE, function("Slope", result="a")])
    proto.library.gradient.add(function_name="Sine", gradient_func="Slope")
    assert as_graphdef(load_graph(tmp_path, proto, outputs="y"), tmp_path).library == proto.library


def test_an_unused_node_in_a_loop_is_no_output(tmp_path):
    assert 'inputs = "x", outputs = "y"' in str(load_graph(tmp_path, graph(*LOOP)))


def test_lifting_does_not_make_an_output_run_the_initializer(tmp_path):
    flat = as_graphdef(load_graph(tmp_path, graph(*VARIABLE)), tmp_path, "flatten")
    assert ops_run_by(flat, "y") == ["Identity", "Mul", "Placeholder", "VariableV2"]
    assert ops_run_by(flat, "init_all_tables") == ["Assign", "Const", "NoOp", "VariableV2"]
    assert [node.op for node in flat.node].count("VariableV2") == 1


def test_an_assertion_on_one_input_is_not_asked_of_another(tmp_path):
    check = node("check", "Assert", "ok", "x", T={"list": {"type": [1]}})
    proto = graph(X, placeholder("ok", BOOL), check, typed("a", "Neg", "x", "^check"), typed("b", "Sin", "x"))
    flat = as_graphdef(load_graph(tmp_path, proto), tmp_path, "flatten")
    assert "check" in ancestors(flat, "a")
    assert {*ancestors(flat, "b")} == {"b", "x"}


def test_a_snapshot_of_a_reference_variable_is_used_after_the_write(tmp_path):
    nodes = [
        *VARIABLE[:6],
        typed("add", "AssignAdd", "v", "x"),
        typed("sum", "Sin", "read", "^add"),
    ]
    flat = as_graphdef(load_graph(tmp_path, graph(*nodes, typed("y", "Neg", "sum"))), tmp_path, "flatten")
    assert "add" in ancestors(flat, "sum")


def test_inputs_and_outputs_cut_the_graph(tmp_path):
    proto = graph(
        X, typed("a", "Neg", "x", _output_shapes=shapes(2)), typed("b", "Sin", "a"), typed("c", "Cos", "b")
    )
    cut = as_graphdef(load_graph(tmp_path, proto, inputs="a", outputs="b:0"), tmp_path)
    assert [(node.name, node.op) for node in cut.node] == [("a", "Placeholder"), ("b", "Sin")]
    assert cut.node[0].attr["shape"].shape.dim[0].size == 2


def test_stale_shapes_do_not_become_types(tmp_path):
    proto = graph(X, typed("n", "Neg", "x", _output_shapes=shapes(1)), typed("y", "Shape", "n"))
    assert "Shape" in ops_run_by(as_graphdef(load_graph(tmp_path, proto), tmp_path, "simplify"), "y")


def test_a_function_with_an_unknown_op_stays_a_function(tmp_path):
    proto = COPIED["unknown op in a function"]
    [kept] = as_graphdef(load_graph(tmp_path, proto), tmp_path, "flatten", runs=False).library.function
    assert (kept.ret["b"], [*kept.attr]) == ("c:second:0", [])


def test_a_generic_function_gets_an_instance_for_each_dtype(tmp_path):
    twice = function("Twice", node("s", "AddV2", "a", "a", T={"placeholder": "T"}), result="s:z:0")
    twice["signature"] |= {
        "input_arg": [{"name": "a", "type_attr": "T"}],
        "output_arg": [{"name": "b", "type_attr": "T"}],
        "attr": [{"name": "T", "type": "type"}],
    }
    calls = typed("y", "Twice", "x"), placeholder("i", INT), node("j", "Twice", "i", T=INT)
    flat = by_name(
        as_graphdef(load_graph(tmp_path, graph(X, *calls, functions=[twice])), tmp_path, "flatten")
    )
    assert [(flat[name].op, flat[name].attr["T"].type) for name in "yj"] == [("AddV2", 1), ("AddV2", 3)]


def test_a_call_inlined_in_a_loop_keeps_its_constant_in_the_loop(tmp_path):
    step = function("Step", number("k", 2), typed("sum", "AddV2", "a", "k:output:0"), result="sum:z:0")
    nodes = [node("add", "Step", "body") if other.name == "add" else other for other in LOOP]
    flat = as_graphdef(load_graph(tmp_path, graph(*nodes, functions=[step])), tmp_path, "flatten")
    assert not flat.library.function
    assert "switch" in ancestors(flat, "k")


def test_a_long_chain_needs_no_recursion(tmp_path):
    chain = [typed(f"n{index + 1}", "Neg", f"n{index}") for index in reversed(range(3000))]
    assert len(as_graphdef(load_graph(tmp_path, graph(*chain, placeholder("n0"))), tmp_path).node) == 3001


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (
            [typed("y", "Neg", "gone")],
            "node 'y': error: an input names the node 'gone', which does not exist",
        ),
        ([X, typed("y", "Neg", "x:1")], "node 'x', a Placeholder, has no output '1'"),
        ([X, X], "two nodes have this name"),
        ([typed("a", "Neg", "b"), typed("b", "Neg", "a")], "depends on itself"),
        ([X, node("y", "Neg", "x")], "attribute 'T' is missing"),
        ([X, node("y", "Neg", "x", T=INT)], r"takes \(i32\), but its inputs are \(f32\)"),
        ([X, typed("y", "Unpack", "x", num={"i": 1 << 40})], "attribute 'num' must be a count"),
        (
            [node("y", "PartitionedCall", Tin={"list": {}}, Tout={"list": {}}, f={"func": {"name": "lost"}})],
            "the function 'lost' is not in the graph's library",
        ),
    ],
)
def test_a_broken_graph_is_refused(tmp_path, nodes, message):
    with pytest.raises(OptError, match=f"in.pb: .*{message}"):
        load_graph(tmp_path, graph(*nodes))


def test_an_unknown_output_is_refused(tmp_path):
    with pytest.raises(
        OptError, match="--outputs names 'swich', which is no tensor of this model; the nearest is 'switch'"
    ):
        load_graph(tmp_path, graph(*LOOP), outputs="swich")


def test_a_graph_past_the_limit_is_refused_before_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "MAX_MESSAGE_BYTES", 100)
    with pytest.raises(OptError, match=r"a protobuf ends at 2 GB.*--emit=saved-model"):
        as_graphdef(load_graph(tmp_path, graph(*LOOP)), tmp_path)
    assert not (tmp_path / "out.pb").exists()


F, HANDLE = "tensor<f32>", "tensor<!tf_type.resource<tensor<f32>>>"


def from_mlir(folder, *lines, inputs="x", outputs="y", types=f"(%x: {F}) -> {F}", rest=""):
    entry = f'{{tf.entry_function = {{inputs = "{inputs}", outputs = "{outputs}"}}}}'
    body = "\n".join(lines).replace("$F", F).replace("$H", HANDLE)
    text = f"func.func @main{types} attributes {entry} {{\n{body}\n}}\n{rest.replace('$F', F)}"
    return as_graphdef(tfcall_opt.parse(text), folder)


SETS_THE_VARIABLE = f"""func.func @init() attributes {{tf.entry_function = {{control_outputs = "init_all_tables"}}}} {{
  %v = "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {HANDLE}
  %three = "tf.Const"() {{value = dense<3.0> : $F}} : () -> $F
  "tf.AssignVariableOp"(%v, %three) : ({HANDLE}, $F) -> () loc("set")
  return
}}"""


def test_effects_in_sequence_get_only_the_edges_that_they_need(tmp_path):
    written = from_mlir(
        tmp_path,
        '%v = "tf.VarHandleOp"() {shared_name = "v"} : () -> $H',
        '%a = "tf.ReadVariableOp"(%v) : ($H) -> $F loc("a")',
        '%b = "tf.ReadVariableOp"(%v) : ($H) -> $F loc("b")',
        '"tf.AssignVariableOp"(%v, %a) : ($H, $F) -> () loc("first")',
        '%c = "tf.ReadVariableOp"(%v) : ($H) -> $F loc("c")',
        '"tf.AssignAddVariableOp"(%v, %c) : ($H, $F) -> () loc("second")',
        '%unused = "tf.ReadVariableOp"(%v) : ($H) -> $F',
        '%y = "tf.Mul"(%x, %b) : ($F, $F) -> $F',
        "return %y : $F",
        rest=SETS_THE_VARIABLE,
    )
    assert control_edges(written) == {
        ("b", "first"),
        ("first", "c"),
        ("second", "y"),
        ("set", "init_all_tables"),
    }
    assert {*ancestors(written, "y")} == {"x", "v", "a", "b", "c", "first", "second", "y"}


def test_every_output_waits_for_an_assertion(tmp_path):
    written = from_mlir(
        tmp_path,
        '%ok = "tf.IsFinite"(%x) : ($F) -> tensor<i1>',
        '"tf.Assert"(%ok, %x) : (tensor<i1>, $F) -> ()',
        "return %x, %ok : $F, tensor<i1>",
        outputs="y,ok",
        types=f"(%x: {F}) -> ({F}, tensor<i1>)",
    )
    assert control_edges(written) == {("Assert", "y"), ("Assert", "ok")}
    assert [by_name(written)[name].op for name in ("y", "ok")] == ["Identity", "Identity"]


def test_outputs_that_must_both_run_do_not_wait_for_each_other(tmp_path):
    written = from_mlir(
        tmp_path,
        "%r:2 = tf_executor.graph {",
        '%a, %ran_a = tf_executor.island wraps "tf.Sin"(%x) : ($F) -> $F',
        '%b, %ran_b = tf_executor.island wraps "tf.Cos"(%x) : ($F) -> $F',
        "tf_executor.fetch %a, %b, %ran_a, %ran_b : $F, $F, !tf_executor.control, !tf_executor.control }",
        "return %r#0, %r#1 : $F, $F",
        outputs="a,b",
        types=f"(%x: {F}) -> ({F}, {F})",
    )
    assert control_edges(written) == {("Cos", "a"), ("a", "b")}


def test_shape_casts_and_new_default_attributes_are_not_written(tmp_path):
    written = from_mlir(
        tmp_path,
        '%any = "tf.Cast"(%x) {Truncate = false} : (tensor<2x2xf32>) -> tensor<*xf32>',
        '%y = "tf.MatMul"(%any, %any) {grad_a = false, transpose_b = true} : (tensor<*xf32>, tensor<*xf32>) -> tensor<2x2xf32>',
        "return %y : tensor<2x2xf32>",
        types="(%x: tensor<2x2xf32>) -> tensor<2x2xf32>",
    )
    assert [(n.name, n.op, sorted(n.attr)) for n in written.node] == [
        ("x", "Placeholder", ["dtype", "shape"]),
        ("y", "MatMul", ["T", "transpose_a", "transpose_b"]),
    ]


def test_new_names_differ_in_more_than_case(tmp_path):
    lines = '%a = "tf.Neg"(%x) : ($F) -> $F', '%b = "tf.Neg"(%a) : ($F) -> $F', "return %b : $F"
    assert [node.name for node in from_mlir(tmp_path, *lines, outputs="neg").node] == ["x", "Neg_1", "neg"]


def test_a_handle_says_what_it_holds_or_nothing_of_its_shape(tmp_path):
    bare = "tensor<!tf_type.resource>"
    callee = f"func.func private @f(%a: {HANDLE}, %b: {bare}) {{ return }}"
    [written] = from_mlir(tmp_path, "return %x : $F", rest=callee).library.function
    assert [len(argument.handle_data) for argument in written.signature.input_arg] == [1, 0]
    assert [shape.unknown_rank for shape in written.attr["_input_shapes"].list.shape] == [False, True]


def test_a_func_call_becomes_a_partitioned_call(tmp_path):
    callee = "func.func private @same(%x: $F) -> $F { return %x : $F }"
    written = from_mlir(tmp_path, "%y = func.call @same(%x) : ($F) -> $F", "return %y : $F", rest=callee)
    assert (written.node[1].op, written.node[1].attr["f"].func.name) == ("PartitionedCall", "same")
    assert dict(written.library.function[0].ret) == {"output_0": "arg0"}


def test_a_large_constant_is_stored_once(tmp_path):
    weights = numpy.arange(1000, dtype="f").tobytes()
    constant = (
        f'"tf.Const"() {{value = dense<"0x{weights.hex()}"> : tensor<1000xf32>}} : () -> tensor<1000xf32>'
    )
    total = '%y = "tf.AddV2"(%a, %b) : (tensor<1000xf32>, tensor<1000xf32>) -> tensor<1000xf32>'
    lines = f"%a = {constant}", f"%b = {constant}", total, "return %y : tensor<1000xf32>"
    assert (
        from_mlir(tmp_path, *lines, inputs="", types="() -> tensor<1000xf32>")
        .SerializeToString()
        .count(weights)
        == 1
    )


def test_a_constant_from_outside_is_copied_into_a_loop(tmp_path):
    module = load_graph(tmp_path, graph(*LOOP))
    [add], [loop] = module.op.find("tf.AddV2"), module.op.find("tf_executor.graph")
    add.set_operand(1, tfcall_opt.Builder.before(loop).constant(numpy.array(5, "f")))
    written = by_name(as_graphdef(module, tmp_path))
    assert written[written["add"].input[1]].input == ["^body"]


def test_region_control_flow_is_refused_with_the_pass_that_helps(tmp_path):
    side = '{ "tf.Yield"(%x) : ($F) -> () }'
    lines = (
        '%ok = "tf.IsFinite"(%x) : ($F) -> tensor<i1>',
        f'%y = "tf.IfRegion"(%ok) ({side}, {side}) {{is_stateless = true}} : (tensor<i1>) -> $F',
        "return %y : $F",
    )
    with pytest.raises(OptError, match="--tf-region-control-flow-to-functional"):
        from_mlir(tmp_path, *lines)


def test_a_function_without_its_weights_is_refused(tmp_path):
    module = tfcall_opt.parse(f"func.func @forward(%x: {F}, %w: {HANDLE}) -> {F} {{ return %x : {F} }}")
    with pytest.raises(OptError, match="argument #1 is a handle to a variable"):
        as_graphdef(module, tmp_path)


def test_after_a_pass_old_defaults_are_spelled_out_and_new_ones_go(tmp_path):
    product = typed("product", "MatMul", "x", "x", grad_a={"b": False})
    proto = graph(placeholder("x", shape=shape(2, 2)), product, typed("y", "LeakyRelu", "product"))
    copy, changed = (
        by_name(as_graphdef(load_graph(tmp_path, proto), tmp_path, each)) for each in ("", "cse")
    )
    assert (sorted(copy["product"].attr), sorted(copy["y"].attr)) == (["T", "grad_a"], ["T"])
    assert sorted(changed["product"].attr) == ["T", "transpose_a", "transpose_b"]
    assert changed["y"].attr["alpha"].f == pytest.approx(0.2)


def test_a_temporary_variable_keeps_its_name_through_text(tmp_path):
    scratch = node("sum/total", "TemporaryVariable", dtype=FLOAT, shape=SCALAR)
    taken = typed("y", "DestroyTemporaryVariable", "set", var_name={"s": b"sum/total"})
    proto = graph(placeholder("x", shape=SCALAR), scratch, typed("set", "Assign", "sum/total", "x"), taken)
    written = as_graphdef(tfcall_opt.parse(str(load_graph(tmp_path, proto))), tmp_path)
    assert [each.attr["var_name"].s for each in written.node if "Temporary" in each.op] == [b"sum/total"] * 2
    assert answer(tmp_path / "out.pb", x=3.0) == {"y": 3}


def test_a_placeholders_control_input_is_said_to_be_left_out(tmp_path):
    waiting = node("z", "Placeholder", "^first", dtype=FLOAT)
    module = load_graph(tmp_path, graph(X, typed("first", "Neg", "x"), waiting, typed("y", "Sin", "z")))
    as_graphdef(module, tmp_path)
    assert module.warnings == ["warning: the result leaves out the control inputs of the placeholder 'z'"]


def test_an_update_that_freezing_left_in_a_dead_branch_goes(tmp_path):
    proto = graph(
        placeholder("x", shape=SCALAR),
        array("training", False, "bool"),
        number("mean", 1),
        typed("fork", "Switch", "x", "training"),
        typed("mean_fork", "RefSwitch", "mean", "training"),
        typed("update", "AssignSub", "mean_fork:1", "fork:1"),
        typed("trained", "Neg", "fork:1", "^update"),
        typed("y", "Merge", "fork", "trained", N={"i": 2}),
    )
    written = as_graphdef(load_graph(tmp_path, proto, outputs="y"), tmp_path, "simplify")
    assert ops_run_by(written, "y") == ["Identity", "Placeholder"]


def test_freezing_without_values_warns(tmp_path):
    module = load_graph(tmp_path, graph(X, variable("v"), typed("y", "Mul", "x", "v")))
    module.run("freeze")
    [warning] = module.warnings
    assert "nothing was frozen" in warning and "--checkpoint" in warning
