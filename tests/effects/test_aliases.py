"""A node sees a tensor whose memory changes as it is when the node runs."""

import pytest
from spelling import answers

import tfcall_opt
from formats.graphs import (
    BOOL,
    FLOAT,
    INT,
    SCALAR,
    as_graphdef,
    by_name,
    graph,
    load_graph,
    node,
    number,
    placeholder,
    typed,
)
from oracle import command

PIPELINES = ["flatten", "simplify"]
X = placeholder("x", shape=SCALAR)
VARIABLE = [
    X,
    node("v", "VariableV2", dtype=FLOAT, shape=SCALAR),
    number("ten", 10),
    number("one", 1),
    typed("start", "Assign", "v", "ten"),
    typed("read", "Identity", "v", "^start"),
]
UPDATED = {
    "a copy from before": (
        [
            typed("old", "Mul", "read", "one"),
            typed("update", "AssignAdd", "v", "x", "^old"),
            typed("y", "Identity", "old", "^update"),
        ],
        10,
    ),
    "the same op before and after": (
        [
            typed("old", "Square", "read"),
            typed("update", "AssignAdd", "v", "x", "^old"),
            typed("new", "Square", "read", "^update"),
            typed("y", "Sub", "new", "old"),
        ],
        69,
    ),
}


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("name", UPDATED)
def test_each_user_of_a_reference_variable_sees_its_own_state(tmp_path, name, pipeline):
    nodes, expected = UPDATED[name]
    (tmp_path / "in.pb").write_bytes(graph(*VARIABLE, *nodes).SerializeToString())
    flags = "--outputs=y", f"--{pipeline}", "--check"
    status, said = command(tmp_path / "in.pb", *flags, "-o", tmp_path / "out.pb")
    assert status == 0, said
    assert answers(tfcall_opt.load(tmp_path / "out.pb", outputs="y"), 3) == [expected]


def test_a_variable_that_is_not_written_is_not_copied(tmp_path):
    proto = graph(*VARIABLE[:2], typed("read", "Identity", "v"), typed("y", "Mul", "read", "x"))
    assert by_name(as_graphdef(load_graph(tmp_path, proto), tmp_path, "flatten", runs=False))["y"].input == [
        "read",
        "x",
    ]


def changing(operand):
    rows = node("rows", "Placeholder", dtype=INT)
    return [
        placeholder("x"),
        rows,
        typed("abs", "Abs", "x"),
        typed("changed", "InplaceAdd", operand, "rows", "x"),
    ]


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_an_in_place_op_keeps_its_copy(tmp_path, pipeline):
    proto = graph(*changing("copy"), typed("copy", "Snapshot", "abs"), typed("y", "AddV2", "abs", "changed"))
    nodes = by_name(as_graphdef(load_graph(tmp_path, proto), tmp_path, pipeline))
    assert (nodes[nodes["changed"].input[0]].op, {*nodes["y"].input}) == ("Snapshot", {"abs", "changed"})


def test_what_follows_an_in_place_op_sees_the_change(tmp_path):
    proto = graph(*changing("abs"), typed("y", "Neg", "abs", "^changed"))
    assert by_name(as_graphdef(load_graph(tmp_path, proto), tmp_path, "simplify", runs=False))["y"].input == [
        "changed"
    ]


def test_a_v1_graph_that_changes_memory_keeps_its_copies(tmp_path):
    proto = graph(
        *changing("copy"),
        placeholder("p", BOOL),
        typed("fork", "Switch", "abs", "p"),
        typed("copy", "Snapshot", "fork:1"),
        typed("both", "AddV2", "fork:1", "changed"),
        typed("y", "Merge", "fork", "both", N={"i": 2}),
    )
    nodes = by_name(as_graphdef(load_graph(tmp_path, proto, outputs="y"), tmp_path, "simplify"))
    assert nodes[nodes["changed"].input[0]].op == "Snapshot"
