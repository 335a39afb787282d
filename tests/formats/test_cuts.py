"""--inputs, --outputs, --set-input and --rename, on models that are then written and run."""

from pathlib import Path

import numpy
import pytest
from graphs import (
    BOOL,
    FLOAT,
    INT,
    MODELS,
    SCALAR,
    answer,
    array,
    as_graphdef,
    by_name,
    function,
    graph,
    load_graph,
    meta_graph,
    node,
    number,
    placeholder,
    saved,
    saved_model,
    shape,
    typed,
)

import tfcall_opt
from oracle import command
from tfcall_opt import OptError
from tfcall_opt.formats.tensorflow.read import model as model_reader

X = placeholder("x", shape=SCALAR)
# It gives 2 * (a + 1).
STEP = function(
    "Step",
    number("one", 1),
    typed("sum", "AddV2", "a", "one:output:0"),
    typed("twice", "AddV2", "sum:z:0", "sum:z:0"),
    typed("result", "Identity", "twice:z:0"),
    result="result:output:0",
)
TWO_STEPS = graph(X, node("first", "Step", "x"), node("y", "Step", "first"), functions=[STEP])


def load(folder, proto, kind, **choice):
    if kind == "graphdef":
        return load_graph(folder, proto, **choice)
    inputs = " ".join(each.name for each in proto.node if each.op == "Placeholder")
    return tfcall_opt.load(saved_model(folder, proto, inputs), **choice)


both_formats = pytest.mark.parametrize("kind", ["graphdef", "saved-model"])


@both_formats
@pytest.mark.parametrize(
    ("choice", "request_", "expected"),
    [
        ({"outputs": "first/sum"}, {"x": 3.0}, {"first/sum": 4}),
        ({"outputs": "y/sum,first"}, {"x": 3.0}, {"y/sum": 9, "first": 8}),
        ({"inputs": "first/sum"}, {"first/sum": 3.0}, {"y": 14}),
        ({"inputs": "y/sum"}, {"y/sum": 3.0}, {"y": 6}),
        ({"inputs": "first", "outputs": "y/sum"}, {"first": 3.0}, {"y/sum": 4}),
    ],
)
def test_a_cut_inside_one_of_two_calls(tmp_path, kind, choice, request_, expected):
    module = load(tmp_path, TWO_STEPS, kind, **choice)
    as_graphdef(module, tmp_path)
    assert answer(saved(module, tmp_path), **request_) == expected


def test_a_cut_inside_a_call_drops_the_nodes_that_a_graph_only_ran(tmp_path):
    check = node("check", "Assert", "small", "x", T={"list": {"type": [1]}})
    proto = graph(*TWO_STEPS.node, typed("small", "Less", "y", "x"), check, functions=[STEP])
    as_graphdef(load_graph(tmp_path, proto, outputs="first/sum"), tmp_path)
    assert answer(tmp_path / "out.pb", x=3.0) == {"first/sum": 4}


def test_a_node_that_no_signature_runs_can_be_an_output_unless_a_call_has_its_name(tmp_path):
    others = typed("aside", "Neg", "x"), number("sum", 100)
    model = saved_model(tmp_path, graph(X, node("y", "Step", "x"), *others, functions=[STEP]))
    for name, value in {"aside": -3, "sum": 4}.items():
        assert answer(saved(tfcall_opt.load(model, outputs=name), tmp_path), x=3.0) == {name: value}
    with pytest.raises(OptError, match="'aside', which is no tensor"):
        tfcall_opt.load(model, signature="serving_default", outputs="aside")


def test_weights_that_the_cut_does_without_go(tmp_path):
    written = saved(tfcall_opt.load(MODELS / "affine", outputs="MatMul", rename={"MatMul": "y"}), tmp_path)
    assert answer(written, x=[[1.0, 1.0]]) == {"y": [[4, 6]]}
    assert [each.name for each in meta_graph(written).graph_def.node if each.op == "VarHandleOp"] == [
        "weight"
    ]


def test_an_output_is_fed_where_it_is_computed(tmp_path):
    both = function("Both", typed("sine", "Sin", "a"), result="copy:output:0")
    both["node_def"] += typed("copy", "Identity", "sine:y:0"), typed("negated", "Neg", "sine:y:0")
    both["signature"]["output_arg"].append({"name": "c", **FLOAT})
    both["ret"]["c"] = "negated:y:0"
    nodes = X, node("encoded", "Both", "x"), typed("y", "Identity", "encoded:1")
    model = saved_model(tmp_path, graph(*nodes, functions=[both]), outputs="encoded y")
    written = saved(tfcall_opt.load(model, inputs="encoded", outputs="y"), tmp_path)
    assert answer(written, encoded=5.0) == {"y": -5}


def test_a_cut_finds_the_signature_that_has_its_tensors(tmp_path):
    written = saved(tfcall_opt.load(MODELS / "lookups", outputs="size"), tmp_path)
    assert answer(written, word=["big"]) == {"size": [9]}
    assert not [each for each in meta_graph(written).graph_def.node if "TextFile" in each.op]


@both_formats
def test_an_input_that_no_output_needs_is_warned_of(tmp_path, kind):
    proto = graph(X, typed("first", "Neg", "x"), typed("y", "Sin", "first"))
    [warning] = load(tmp_path, proto, kind, inputs="x,first", outputs="y").warnings
    assert warning.endswith("--inputs names 'x', which no output needs")


GUARDED = graph(
    X,
    placeholder("ids", shape=shape(1000)),
    array("table", range(1000)),
    typed("fits", "Less", "ids", "table"),
    array("axis", 0, "int32"),
    node("ok", "Any", "fits", "axis"),
    node("check", "Assert", "ok", "x", T={"list": {"type": [1]}}),
    typed("y", "Neg", "x", "^check"),
)


@both_formats
def test_what_only_an_assertion_keeps_is_warned_of_and_goes_with_it(tmp_path, kind):
    module = load(tmp_path, GUARDED, kind, outputs="y")
    [warning] = module.warnings
    assert "keeps the input 'ids' and 1 weight only for assertions" in warning
    assert "--tf-strip-assertions" in warning
    module.run("tf-strip-assertions")
    assert ([*by_name(as_graphdef(module, tmp_path))], module.warnings) == (["x", "y"], [])


BRANCHING = graph(
    X,
    placeholder("training", BOOL, shape=SCALAR),
    placeholder("noise", shape=SCALAR),
    typed("fork", "Switch", "x", "training"),
    typed("noise_fork", "Switch", "noise", "training"),
    typed("noisy", "AddV2", "fork:1", "noise_fork:1"),
    typed("negated", "Neg", "fork"),
    typed("merged", "Merge", "negated", "noisy", N={"i": 2}),
    typed("y", "Square", "merged"),
)


@both_formats
@pytest.mark.parametrize(("training", "request_", "y"), [(False, {}, 9), (True, {"noise": 1.0}, 16)])
def test_a_set_input_decides_its_branches(tmp_path, kind, training, request_, y):
    module = load(tmp_path, BRANCHING, kind, outputs="y", set_input={"training": training})
    assert "Switch" not in [each.op for each in as_graphdef(module, tmp_path).node]
    assert answer(tmp_path / "out.pb", x=3.0, **request_) == {"y": y}


@both_formats
def test_it_is_no_mistake_to_set_an_input_that_a_cut_drops(tmp_path, kind):
    proto = graph(X, placeholder("z"), typed("first", "Neg", "x"), typed("y", "Mul", "first", "z"))
    module = load(tmp_path, proto, kind, outputs="first", set_input={"z": 1})
    assert [*by_name(as_graphdef(module, tmp_path))] == ["x", "first"]


@pytest.mark.parametrize("value", ["[[1, 1]]", "x.npy"])
def test_a_value_is_json_or_a_file(tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    numpy.save("x.npy", numpy.ones((1, 2)))
    assert command(MODELS / "affine", f"--set-input=x={value}", "-o", "out/") == (0, "")
    assert answer("out") == {"x": [[1, 1]], "y": [[4.5, 5.5]]}


@both_formats
@pytest.mark.parametrize("emit", ["graphdef", "saved-model", "mlir", "bytecode"])
def test_names_can_be_swapped_in_every_format(tmp_path, kind, emit):
    proto = graph(X, placeholder("z", shape=SCALAR), typed("y", "Sub", "x", "z"))
    load(tmp_path, proto, kind, rename={"x": "z", "z": "x", "y": "difference"}).save(
        tmp_path / "out", emit=emit
    )
    assert answer(tfcall_opt.load(tmp_path / "out", format=emit), z=5.0, x=2.0) == {"difference": 3}


@both_formats
@pytest.mark.parametrize(
    ("proto", "choice", "message"),
    [
        (TWO_STEPS, {"outputs": "sum"}, "'sum', which may mean 'first/sum', 'y/sum'"),
        (TWO_STEPS, {"inputs": "frist"}, "'frist', which is no tensor of this model; the nearest is 'first'"),
        (BRANCHING, {"set_input": {"trainin": False}}, "no input of this model; the nearest is 'training'"),
        (BRANCHING, {"set_input": {"training": 2}}, "takes bool, such as false, and cannot hold 2"),
        (BRANCHING, {"set_input": {"x": [1, 2]}}, r"has the shape \[\], but its value has \[2\]"),
        (
            graph(placeholder("x", INT), node("y", "Neg", "x", T=INT)),
            {"set_input": {"x": 1.5}},
            "cannot hold 1.5",
        ),
        (BRANCHING, {"set_input": {"x": 1e60}}, "takes float32"),
        (BRANCHING, {"set_input": {"x": Path("absent.npy")}}, "cannot be read from absent.npy"),
        (BRANCHING, {"set_input": {"x": 1, "x:0": 2}}, "gives 'x' two values"),
        (BRANCHING, {"rename": {"x": "noise"}}, "would give two tensors the name 'noise'"),
        (BRANCHING, {"rename": {"merged": "z"}}, "no input or output of this model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused(tmp_path, kind, proto, choice, message):
    with pytest.raises(OptError, match=message):
        load(tmp_path, proto, kind, **choice)


def test_a_tensor_in_a_branch_or_loop_is_neither_listed_nor_cut_at(tmp_path, capfd):
    model = saved_model(tmp_path, BRANCHING, "x training noise")
    assert command(model, "--list-tensors") == (0, "")
    listed = [line.split()[0] for line in capfd.readouterr().out.splitlines()]
    assert listed == ["noise", "training", "x", "merged", "merged:1", "y"]
    for path, choice in (model, {"inputs": "noisy"}), (MODELS / "version_one", {"outputs": "while/mul"}):
        with pytest.raises(OptError, match="is inside a branch or loop"):
            tfcall_opt.load(path, **choice)


@both_formats
def test_a_look_at_a_frozen_model_reads_no_weights(tmp_path, monkeypatch, capfd, kind):
    proto = graph(placeholder("x"), array("weights", range(20_000)), typed("y", "Mul", "x", "weights"))
    load(tmp_path, proto, kind)
    parse, sizes = model_reader.parse_binary, []
    monkeypatch.setattr(model_reader, "HEAVY_BYTES", 0)
    monkeypatch.setattr(
        model_reader, "parse_binary", lambda *given: sizes.append(len(given[1])) or parse(*given)
    )
    path = tmp_path / ("in.pb" if kind == "graphdef" else "model")
    assert command(path, "--info") == (0, "")
    assert "Weights: 80,000 bytes" in capfd.readouterr().out
    assert max(sizes) < 1000
    assert answer(path, x=2.0)["y"][-1] == 39_998
