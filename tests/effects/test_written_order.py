"""A written graph runs the effects of a sequence, in order, although the runtime expands and prunes it."""

import pytest
from spelling import LOWERED, answers, constant, parse, served

import tfcall_opt
from formats.graphs import (
    BOOL,
    FLOAT,
    INT,
    ancestors,
    as_graphdef,
    by_name,
    control_edges,
    graph,
    load_graph,
    meta_graph,
    node,
    number,
    placeholder,
    typed,
)
from oracle import save_and_run

POSITIVE = f"%zero = {constant(0.0)}\n%p = @Greater(%x, %zero) : ($F, $F) -> $B"
BRANCH = f"""{POSITIVE}
  %r = @If(%p, %x, %v) {{then_branch = @acting, else_branch = @idle, {LOWERED}}} : ($B, $F, $H) -> $F"""
IDLE = "func.func private @idle(%x: $F, %v: $H) -> $F { return %x : $F }"
LOOP = f"%r:2 = @While(%x, %v) {{cond = @more, body = @step, {LOWERED}}} : ($F, $H) -> ($F, $H)"
READ = "%now = @ReadVariableOp(%v) : ($H) -> $F"
COUNT = f"%one = {constant(1.0)}\n@AssignAddVariableOp(%v, %one) : ($H, $F) -> ()"
SMALL = f"%two = {constant(2.0)}\n%ok = @Less(%x, %two) : ($F, $F) -> $B\n@Assert(%ok, %x) : ($B, $F) -> ()"
RESET = f"%hundred = {constant(100.0)}\n@AssignVariableOp(%v, %hundred) : ($H, $F) -> ()"
SUM = f"{READ}\n%y = @AddV2(%r, %now) : ($F, $F) -> $F"


def acting(body, result="%x"):
    return f"func.func private @acting(%x: $F, %v: $H) -> $F {{ {body}\n return {result} : $F }} {IDLE}"


def counting_down(in_condition="", in_body="", given="%less"):
    return f"""
      func.func private @more(%x: $F, %v: $H) -> $B {{ {in_condition}\n {POSITIVE}\n return %p : $B }}
      func.func private @step(%x: $F, %v: $H) -> ($F, $H) {{
        %minus = {constant(-1.0)}
        %less = @AddV2(%x, %minus) : ($F, $F) -> $F
        {in_body}
        return {given}, %v : $F, $H
      }}"""


PROGRAMS = {
    "a write in a branch": (f"{BRANCH}\n{SUM}", acting(COUNT), [2, 3, 4]),
    "a write in a branch that ends the signature": (
        f"{READ}\n{BRANCH}\n%y = @AddV2(%r, %now) : ($F, $F) -> $F",
        acting(COUNT),
        [1, 2, 3],
    ),
    "a write before a branch that takes only its value": (
        f"{COUNT}\n{READ.replace('%now', '%seen')}\n{BRANCH.replace('%x, %v', '%seen, %v')}\n{SUM}",
        acting(READ, "%now"),
        [2, 4, 6],
    ),
    "a read at the end of a branch": (
        f"{BRANCH}\n{RESET}\n%y = @Neg(%r) : ($F) -> $F",
        acting(READ, "%now"),
        [0, -100, -100],
    ),
    "a read at the end of a loop's body": (
        f"{LOOP}\n{RESET}\n%y = @Neg(%r#0) : ($F) -> $F",
        counting_down(in_body=f"{READ}\n%rest = @Sub(%less, %now) : ($F, $F) -> $F", given="%rest"),
        [0, 100, 100],
    ),
    "a write in a loop's condition": (
        f"{LOOP}\n{READ}\n%y = @Neg(%now) : ($F) -> $F",
        counting_down(COUNT),
        [-2, -4, -6],
    ),
}


def written(module, folder):
    save_and_run(module, folder / "model", [{"x": 1.0}] * 2, emit="saved-model")
    return tfcall_opt.load(folder / "model")


@pytest.mark.parametrize("name", PROGRAMS)
def test_effects_run_in_order(tmp_path, name):
    body, functions, expected = PROGRAMS[name]
    assert answers(written(parse(served(body, functions)), tmp_path), 1, 1, 1) == expected


@pytest.mark.parametrize("name", PROGRAMS)
def test_one_island_for_each_function_keeps_the_order(tmp_path, name):
    body, functions, expected = PROGRAMS[name]
    module = parse(served(body, functions))
    module.run("tf-functional-to-executor-conversion")
    assert answers(written(module, tmp_path), 1, 1, 1) == expected


@pytest.mark.parametrize("pipeline", ["", ",flatten"])
@pytest.mark.parametrize("is_one_call", [False, True])
def test_one_island_runs_its_effects_although_its_result_is_unused(tmp_path, pipeline, is_one_call):
    functions = acting(COUNT)
    if is_one_call:
        call = "%r = @PartitionedCall(%x, %v) {f = @counting} : ($F, $H) -> $F"
        functions = acting(call, "%r") + acting(COUNT).replace("@acting", "@counting").removesuffix(IDLE)
    module = parse(served(f"{BRANCH}\n{READ}\n%y = @Neg(%now) : ($F) -> $F", functions))
    module.run(f"tf-functional-to-executor-conversion{pipeline}")
    assert answers(written(module, tmp_path), 1, 1) == [-1, -2]


@pytest.mark.parametrize(
    ("body", "functions", "passed"),
    [
        (f"{BRANCH}\n%y = @Neg(%r) : ($F) -> $F", acting(SMALL), -1),
        (f"{LOOP}\n%y = @Neg(%r#0) : ($F) -> $F", counting_down(SMALL), 0),
    ],
    ids=["branch", "condition"],
)
def test_an_assertion_inside_fails_the_request(tmp_path, body, functions, passed):
    assert answers(written(parse(served(body, functions)), tmp_path), 1, 3) == [passed, None]


def test_no_control_edge_runs_beside_a_data_edge(tmp_path):
    """Loading with TensorFlow's Python would drop it."""
    body = f"{BRANCH}\n@AssignVariableOp(%v, %r) : ($H, $F) -> ()\n%y = @Neg(%r) : ($F) -> $F"
    written(parse(served(body, acting(COUNT))), tmp_path)
    proto = meta_graph(tmp_path / "model").graph_def
    [store] = [each for each in proto.node if each.op == "AssignVariableOp" and "If" in each.input]
    [awaited] = [by_name(proto)[name[1:]] for name in store.input if name[0] == "^"]
    assert (awaited.op, awaited.input) == ("NoOp", ["^If"])


def test_a_loop_gets_its_handles_back_as_they_were(tmp_path):
    written(parse(served(f"{LOOP}\n%y = @Neg(%r#0) : ($F) -> $F", counting_down(in_body=COUNT))), tmp_path)
    [step] = [f for f in meta_graph(tmp_path / "model").graph_def.library.function if f.control_ret]
    assert step.ret["output_1"] == step.signature.input_arg[1].name


def integer(name, value):
    return node(
        name, "Const", dtype=INT, value={"tensor": {"dtype": 3, "tensor_shape": {}, "int_val": [value]}}
    )


def array_graph(*read_inputs):
    return graph(
        placeholder("x", shape={"shape": {}}),
        integer("size", 1),
        integer("first", 0),
        node("array", "TensorArrayV3", "size", dtype=FLOAT, element_shape={"shape": {}}),
        typed("write", "TensorArrayWriteV3", "array", "first", "x", "array:1"),
        node("y", "TensorArrayReadV3", "array", "first", *read_inputs, dtype=FLOAT),
    )


@pytest.mark.parametrize(("inputs", "edges"), [(["array:1", "^write"], {("write", "y")}), (["write"], set())])
def test_a_tensor_array_needs_an_edge_only_where_its_flow_is_no_chain(tmp_path, inputs, edges):
    flat = as_graphdef(load_graph(tmp_path, array_graph(*inputs)), tmp_path, "flatten")
    assert control_edges(flat) == edges
    assert answers(tfcall_opt.load(tmp_path / "out.pb"), 3) == [3]


def test_an_inlined_body_runs_only_on_its_side_of_a_switch(tmp_path):
    """A control edge from the Switch itself would be live on both."""
    text = f"""func.func @main(%x: $F) -> $F attributes {{tf.entry_function = {{inputs = "x", outputs = "y"}}}} {{
      {POSITIVE}
      %y = graph {{
        %no, %yes, %forked = Switch %x, %p : $F
        %out, %ran = tf_executor.island {{
          %one = {constant(1.0)}
          %sine = @Sin(%one) : ($F) -> $F
          %unused = @Cos(%yes) : ($F) -> $F
          tf_executor.yield %sine : $F
        }}
        %either, %index, %merged = Merge %out, %no : $F
        fetch %either : $F
      }}
      return %y : $F
    }}"""
    as_graphdef(parse(text), tmp_path, runs=False)
    assert answers(tfcall_opt.load(tmp_path / "out.pb", outputs="y"), -3, 3) == [-3, pytest.approx(0.841471)]


def choice(*sides):
    return graph(
        placeholder("x"),
        placeholder("training", BOOL),
        typed("fork", "Switch", "x", "training"),
        *sides,
        typed("join", "Merge", "fork", "trained", N={"i": 2}),
        typed("y", "Identity", "join"),
    )


def test_an_output_that_a_merge_computes_keeps_its_identity(tmp_path):
    result = as_graphdef(
        load_graph(tmp_path, choice(typed("trained", "Tanh", "fork:1"))), tmp_path, "simplify"
    )
    assert (by_name(result)["y"].op, by_name(result)["y"].input) == ("Identity", ["join"])


def test_two_draws_in_a_v1_branch_stay_two(tmp_path):
    proto = choice(
        node("shape", "Shape", "fork:1", T=FLOAT),
        node("first", "RandomUniform", "shape", T=INT, dtype=FLOAT),
        node("second", "RandomUniform", "shape", T=INT, dtype=FLOAT),
        typed("trained", "Sub", "first", "second"),
    )
    assert by_name(as_graphdef(load_graph(tmp_path, proto), tmp_path, "simplify"))["trained"].input == [
        "first",
        "second",
    ]


def test_a_counter_of_a_v1_loop_keeps_the_name_of_its_first_value(tmp_path):
    frame = {"frame_name": {"s": b"loop"}}
    proto = graph(
        placeholder("x"),
        number("zero", 0),
        number("time", 0),
        typed("limit", "Maximum", "x", "zero"),
        typed("enter", "Enter", "time", **frame),
        typed("bound", "Enter", "limit", is_constant={"b": True}, **frame),
        typed("merge", "Merge", "enter", "next", N={"i": 2}),
        typed("less", "Less", "merge", "bound"),
        node("cond", "LoopCond", "less"),
        typed("switch", "Switch", "merge", "cond"),
        typed("grown", "Exp", "switch:1"),
        typed("next", "NextIteration", "grown"),
        typed("y", "Exit", "switch"),
    )
    result = as_graphdef(load_graph(tmp_path, proto), tmp_path, "simplify")
    assert [*ancestors(result, "enter")] == ["enter", "time"]


@pytest.mark.parametrize(("result", "is_guarded"), [("?x?x?x4xf32", True), ("*xf32", False)])
def test_a_convolution_of_open_channels_may_have_groups(tmp_path, result, is_guarded):
    image, weights, out = "tensor<?x?x?x?xf32>", "tensor<1x1x2x4xf32>", f"tensor<{result}>"
    text = f"""func.func @main(%x: {image}, %w: {weights}) -> {out} {{
      %y = @Conv2D(%x, %w) {{padding = "SAME", strides = [1, 1, 1, 1]}} : ({image}, {weights}) -> {out}
      return %y : {out}
    }}"""
    [convolution] = [each for each in as_graphdef(parse(text), tmp_path).node if each.op == "Conv2D"]
    assert ("_grappler_do_not_remove" in convolution.attr) == is_guarded


def test_a_lifted_function_still_waits_for_the_operands_of_its_node(tmp_path):
    """In the graph, only a data edge puts the branch's read after the write."""
    body = f"""{POSITIVE}
    %y = graph {{
      %no, %yes, %c0 = Switch %x, %p : $F
      %stored = node @AssignVariableOp(%v, %yes) : ($H, $F) -> ()
      %after, %c1 = node(%stored) @Identity(%yes) : ($F) -> $F
      %seen, %c2 = node @If(%p, %after, %v) {{then_branch = @acting, else_branch = @idle, {LOWERED}}} : ($B, $F, $H) -> $F
      %out, %index, %c3 = Merge %no, %seen : $F
      fetch %out : $F
    }}"""
    parse(served(body, acting(READ, "%now"))).save(tmp_path / "model", emit="saved-model")
    proto = meta_graph(tmp_path / "model").graph_def
    [gate] = [name[1:] for name in by_name(proto)["If"].input if name[0] == "^"]
    assert "AssignVariableOp" in ancestors(proto, gate)


def test_an_inlined_body_still_waits_for_the_operands_of_its_node(tmp_path):
    body = f"""%y = graph {{
      %stored = node @AssignVariableOp(%v, %x) : ($H, $F) -> ()
      %after, %c0 = node(%stored) @Identity(%x) : ($F) -> $F
      %sum, %c1 = tf_executor.island {{
        {READ}
        %both = @AddV2(%after, %now) : ($F, $F) -> $F
        tf_executor.yield %both : $F
      }}
      fetch %sum : $F
    }}"""
    parse(served(body)).save(tmp_path / "model", emit="saved-model")
    assert "AssignVariableOp" in ancestors(meta_graph(tmp_path / "model").graph_def, "ReadVariableOp")


def test_a_call_in_a_v1_loop_gets_no_edge_from_outside_the_loop(tmp_path):
    """TensorFlow refuses a node with inputs from two frames."""
    body = f"""{COUNT}
    %y = graph {{
      %start, %c0 = Enter %x frame "loop" : $F
      %cell, %c1 = Enter %v frame "loop" constant : $H
      %next, %token, %c2 = NextIteration.Source : $F
      %now, %index, %c3 = Merge %start, %next : $F
      %more, %c4 = node @IsNan(%now) : ($F) -> $B
      %go, %c5 = LoopCond %more : $B
      %last, %on, %c6 = Switch %now, %go : $F
      %seen, %c7 = node @PartitionedCall(%on, %cell) {{f = @acting}} : ($F, $H) -> $F
      NextIteration.Sink[%token] %seen : $F
      %out, %c8 = Exit %last : $F
      fetch %out : $F
    }}"""
    parse(served(body, acting(READ, "%now"))).save(tmp_path / "model", emit="saved-model")
    proto = meta_graph(tmp_path / "model").graph_def
    waiting = [target for source, target in control_edges(proto) if source == "AssignAddVariableOp"]
    assert "Enter" in waiting and "PartitionedCall" not in waiting


def test_a_tensor_array_is_not_written_before_an_earlier_look_at_it(tmp_path):
    proto = array_graph("write")
    proto.node.append(node("length", "TensorArraySizeV3", "array", "array:1"))
    by_name(proto)["write"].input.append("^length")
    flat = as_graphdef(load_graph(tmp_path, proto, outputs="y,length"), tmp_path, "flatten")
    assert "TensorArraySizeV3" in [each.op for each in ancestors(flat, "write").values()]
