"""A graph runs only what its outputs and control edges demand, in any order that they allow."""

import os

import pytest

from formats.graphs import BOOL, FLOAT, INT, SCALAR, graph, node, number, placeholder, typed
from oracle import command

RESOURCE = {"type": 20}
LOWERED = {"_lower_using_switch_merge": {"b": True}}


def integer(name, value):
    return node(
        name, "Const", dtype=INT, value={"tensor": {"dtype": 3, "tensor_shape": {}, "int_val": [value]}}
    )


def on_variable(name, op, *inputs):
    return node(name, f"{op}VariableOp", "v", *inputs, dtype=FLOAT)


def body(name, arguments, nodes, results, *controls):
    signature = {
        "name": name,
        "input_arg": [{"name": key, **type} for key, type in arguments.items()],
        "output_arg": [{"name": f"out{index}", **type} for index, type in enumerate(results.values())],
        "control_output": controls,
        "is_stateful": True,
    }
    returned = {f"out{index}": tensor for index, tensor in enumerate(results)}
    return {
        "signature": signature,
        "node_def": nodes,
        "ret": returned,
        "control_ret": {c: c for c in controls},
    }


def model(*nodes, functions):
    """The variable `v` is 0 once it is loaded."""
    variable = node("v", "VarHandleOp", dtype=FLOAT, shape=SCALAR, shared_name={"s": b"v"})
    start = [
        number("zero", 0),
        on_variable("reset", "Assign", "zero"),
        node("init_all_tables", "NoOp", "^reset"),
    ]
    return graph(variable, *start, *nodes, functions=functions)


def types(*listed):
    return {"list": {"type": [each["type"] for each in listed]}}


def write_in_branch(*, awaited):
    """Only a control edge from the If keeps the write in its branch."""
    arguments = {"x": FLOAT, "v": RESOURCE}
    counting = [number("one", 1), on_variable("count", "AssignAdd", "one:output:0")]
    branches = [
        body("yes", arguments, counting, {"x": FLOAT}, "count"),
        body("no", arguments, [], {"x": FLOAT}),
    ]
    attrs = {"Tcond": BOOL, "Tin": types(FLOAT, RESOURCE), "Tout": types(FLOAT), **LOWERED}
    attrs |= {"then_branch": {"func": {"name": "yes"}}, "else_branch": {"func": {"name": "no"}}}
    return model(
        placeholder("x", shape=SCALAR),
        on_variable("read", "Read"),
        typed("sum", "AddV2", "x", "read"),
        typed("positive", "Greater", "x", "zero"),
        node("if", "If", "positive", "sum", "v", "^read", **attrs),
        typed("y", "Identity", "if", *["^if"] * awaited),
        functions=branches,
    )


def read_in_loop(*, awaited):
    """Unless the body names its read among its control results, the next round's write may overtake it."""
    arguments = {"i": INT, "n": INT, "total": FLOAT, "v": RESOURCE}
    nodes = [number("one", 1), integer("step", 1), on_variable("count", "AssignAdd", "one:output:0")]
    nodes += [on_variable("read", "Read", "^count"), typed("sum", "AddV2", "total", "read:value:0")]
    nodes += [node("next", "AddV2", "i", "step:output:0", T=INT)]
    results = {"next:z:0": INT, "n": INT, "sum:z:0": FLOAT, "v": RESOURCE}
    functions = [
        body("round", arguments, nodes, results, "count", *["read"] * awaited),
        body("test", arguments, [node("less", "Less", "i", "n", T=INT)], {"less:z:0": BOOL}),
    ]
    attrs = {
        "T": types(*arguments.values()),
        "cond": {"func": {"name": "test"}},
        "body": {"func": {"name": "round"}},
    }
    return model(
        placeholder("n", INT, shape=SCALAR),
        integer("first", 0),
        node("loop", "While", "first", "n", "zero", "v", **attrs, **LOWERED),
        typed("y", "Identity", "loop:2", "^loop"),
        functions=functions,
    )


def read_then_write(*, awaited):
    nodes = [placeholder("x", shape=SCALAR), on_variable("read", "Read")]
    nodes += [
        on_variable("write", "Assign", "x", *["^read"] * awaited),
        typed("y", "Identity", "read", "^write"),
    ]
    return model(*nodes, functions=())


def write_in_call(*, awaited):
    counting = [number("one", 1), on_variable("count", "AssignAdd", "one:output:0")]
    attrs = {"Tin": types(FLOAT, RESOURCE), "Tout": types(FLOAT), "f": {"func": {"name": "counted"}}}
    return model(
        on_variable("read", "Read"),
        node("call", "StatefulPartitionedCall", "read", "v", "^read", **attrs),
        typed("y", "Identity", "call", *["^call"] * awaited),
        functions=[body("counted", {"x": FLOAT, "v": RESOURCE}, counting, {"x": FLOAT}, "count")],
    )


def check(folder, original, result):
    for name, proto in (("original.pb", original), ("result.pb", result)):
        (folder / name).write_bytes(proto.SerializeToString())
    return command(
        folder / "result.pb",
        "--outputs=y,init_all_tables",
        "--check-against",
        folder / "original.pb",
        "-o",
        os.devnull,
    )


@pytest.mark.parametrize("make", [write_in_branch, read_in_loop, read_then_write])
def test_a_missing_control_edge_shows(tmp_path, make):
    assert check(tmp_path, make(awaited=True), make(awaited=True))[0] == 0
    status, said = check(tmp_path, make(awaited=True), make(awaited=False))
    assert status == 4, said
    assert ("it lacks a control edge" in said) == (make is not write_in_branch)


@pytest.mark.parametrize("make", [read_in_loop, read_then_write])
def test_a_result_may_settle_an_open_order(tmp_path, make):
    assert check(tmp_path, make(awaited=False), make(awaited=True))[0] == 0


def test_a_session_runs_the_effects_of_a_call_that_it_needs(tmp_path):
    assert check(tmp_path, write_in_call(awaited=True), write_in_call(awaited=False))[0] == 0
