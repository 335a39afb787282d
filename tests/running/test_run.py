"""`--run` and `Module.call`, as a user meets them."""

import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

import tfcall_opt
from formats.graphs import FLOAT, graph, node, number, placeholder, typed
from oracle import command, save_and_run
from running.shorthand import MODELS, endless, function, guarded
from support import environment
from tfcall_opt.formats.tensorflow.proto.schema import SavedModel

AFFINE = MODELS / "affine"
X, Y = numpy.array([[1, 1], [-1, 0]], numpy.float32), [[4.5, 5.5], [0, 0]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numpy.savez("request.npz", x=X)


def answer(*arguments, **request):
    if request:
        numpy.savez("request.npz", **request)
    status, said = command(*arguments, "--run", "request.npz", "-o", "answer.npz")
    assert status == 0, said
    return {name: array.tolist() for name, array in numpy.load("answer.npz").items()}


def refusal(*arguments, request="request.npz"):
    status, said = command(*arguments, "--run", request, "-o", "answer.npz")
    assert (status, Path("answer.npz").exists()) == (1, False)
    return said


def test_the_answer_is_a_table(capfd):
    assert command(AFFINE, "--run", "request.npz") == (0, "")
    header, _, y = map(str.split, capfd.readouterr().out.splitlines())
    assert header == ["name", "dtype", "shape", "values"]
    assert y == ["y", "float32", "[2,", "2]", "4.5", "5.5", "0.0", "0.0"]


@pytest.mark.parametrize("emit", ["mlir", "bytecode", "saved-model", "graphdef"])
def test_every_format_runs(emit):
    assert command(AFFINE, "--freeze", "--emit", emit, "-o", "model")[0] == 0
    assert answer("model", "--from", emit)["y"] == Y


def test_the_passes_run_first():
    Path("m.mlir").write_text(guarded(asserts=True))
    assert answer("m.mlir", "--tf-strip-assertions", input_0=numpy.float32(5)) == {"output_0": -5}


def test_outputs_are_named_as_they_were_asked_for():
    assert command(AFFINE, "--freeze", "-o", "g.pb")[0] == 0
    assert answer("g.pb", "--outputs=y:0") == {"y:0": Y}
    assert answer(AFFINE, "--outputs=MatMul") == {"MatMul": [[4, 6], [-1, -2]]}
    assert answer(AFFINE, "--outputs=y", "--rename=y=z", "--rename=x=u", u=X) == {"z": Y}


def test_one_array_may_be_a_file_of_its_own():
    numpy.save("x.npy", X.astype(">f4", order="F"))
    assert command(AFFINE, "--outputs=y", "--run", "x.npy", "-o", "y.npy") == (0, "")
    assert numpy.load("y.npy").tolist() == Y
    assert "holds one array" in command(AFFINE, "--run", "x.npy", "-o", "both.npy")[1]


@pytest.mark.parametrize("words", [["cat", "é"], [b"cat", b"\xff"]])
def test_tables_and_assets_serve_strings(words):
    assert answer(MODELS / "lookups", word=words) == {"id": [1, -1], "seen": [3, 0]}


def test_strings_come_back_as_bytes():
    Path("m.mlir").write_text(function("main(x: 2x!tf_type.string)", "return x"))
    assert answer("m.mlir", input_0=["é", ""]) == {"output_0": ["é".encode(), b""]}


def test_a_signature_is_chosen():
    assert "'add', 'peek'" in refusal(MODELS / "counter")
    assert answer(MODELS / "counter", "--signature=add", step=numpy.int32(3)) == {"twice": 6}
    other = function("other(x: f32)", "return x").replace("private", "")
    Path("m.mlir").write_text(guarded(asserts=False) + other)
    assert answer("m.mlir", "--signature=other", input_0=numpy.float32(5)) == {"output_0": 5}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y": X}, "has 'y', which is not an input"),
        ({}, "lacks 'x'"),
        ({"x": X.astype(float)}, "has 'x' as float64[2, 2]"),
        ({"x": X[0]}, "has 'x' as float32[2]"),
        ({"x": X[:, :1]}, "has 'x' as float32[2, 1]"),
    ],
)
def test_a_wrong_request_is_shown_what_is_expected(arrays, message):
    numpy.savez("request.npz", **arrays)
    said = refusal(AFFINE)
    assert message in said
    assert "takes 'x' as float32[?, 2]" in said


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_no_pickle_is_loaded():
    numpy.savez("objects.npz", x=numpy.array([Marker()]))
    numpy.save("objects.npy", numpy.array([Marker()]))
    Path("pickle.npz").write_bytes(pickle.dumps(Marker()))
    for name in ("objects.npz", "objects.npy", "pickle.npz"):
        assert refusal(AFFINE, request=name).startswith(f"{name}: error: ")
    assert not Path("unpickled").exists()


def test_a_torn_request_is_refused():
    whole = Path("request.npz").read_bytes()
    for size in range(0, len(whole), 23):
        Path("torn.npz").write_bytes(whole[:size])
        assert refusal(AFFINE, request="torn.npz").startswith("torn.npz: error: ")


def test_what_cannot_be_run_is_listed_before_any_work():
    lines = ["no = false : i1", "Assert(no, x)", "a = Custom(x) : f32", "b = Custom(a) : f32"]
    lines += ['path = "made.txt" : string', "WriteFile(path, path)"]
    Path("m.mlir").write_text(function("main(x: f32)", *lines, "return b"))
    numpy.savez("request.npz", input_0=numpy.float32(1))
    said = refusal("m.mlir")
    assert "cannot be run: tf.Custom, tf.WriteFile" in said
    assert "tf.Custom, 2 in all" in said
    assert "does not hold" not in said
    assert not Path("made.txt").exists()


def test_only_assets_are_read():
    Path("private.txt").write_text("words")
    text = function("main()", 'path = "private.txt" : string', "y = ReadFile(path) : string", "return y")
    with pytest.raises(tfcall_opt.OptError, match="reads only a SavedModel's assets"):
        tfcall_opt.parse(text).call({})


def test_a_failure_is_reported_at_its_node():
    Path("m.mlir").write_text(guarded(asserts=True))
    numpy.savez("request.npz", input_0=numpy.float32(5))
    assert refusal("m.mlir").startswith(
        "m.mlir:4:1: error: 'tf.Assert' op failed: the assertion does not hold: [5.0]"
    )
    text = function("main(x: ?xf32, y: ?xf32)", "z = AddV2(x, y) : ?xf32", "return z")
    with pytest.raises(tfcall_opt.OptError, match=r"<input>:2:6: error: 'tf\.AddV2' op failed"):
        tfcall_opt.parse(text).call({"input_0": [1, 2], "input_1": [1, 2, 3]})


@pytest.mark.parametrize("flags", [["-o", "request.npz"], ["-o", "m.pb"], ["--check"], ["--in-place"]])
def test_an_answer_replaces_no_input(flags):
    assert command(AFFINE, "--freeze", "-o", "m.pb")[0] == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert command("m.pb", "--run", "request.npz", *flags)[0] == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "flags", [["--run", "x.npy", "-o", "y.npy"], ["--check-with", "x.npy", "-o", "y.mlir"]]
)
def test_a_loop_without_end_can_be_interrupted(flags):
    Path("m.mlir").write_text(endless())
    Path("scratch").mkdir()
    numpy.save("x.npy", numpy.float32(1))
    # It says when the loop is under way.
    script = (
        # A test run in the background inherits an ignored SIGINT, and the command would leave it so.
        "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); signal.alarm(60)\n"
        "from tfcall_opt.interpreter.state.base import State\n"
        "def count(state, loop):\n"
        "    state.rounds += 1\n"
        "    if state.rounds == 3: print(flush=True)\n"
        "State.count_round = count\n"
        "from tfcall_opt.cli import main; main()"
    )
    words, pipes = [sys.executable, "-c", script, "m.mlir", *flags], {"stdout": -1, "stderr": -1}
    with subprocess.Popen(words, env=environment(TMPDIR="scratch"), **pipes) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (130, -signal.SIGINT)
        assert not process.stderr.read()
    assert sorted(map(str, Path().rglob("*"))) == ["m.mlir", "request.npz", "scratch", "x.npy"]


def test_state_lasts_from_call_to_call():
    module = tfcall_opt.load(MODELS / "counter")
    assert [module.call({"step": step}, "add")["twice"] for step in (1, 2)] == [2, 4]
    count = module.call({}, signature="peek")["count"]
    assert (count, count.dtype) == (10, numpy.int32)
    count += 5
    assert module.call({}, "peek")["count"] == 10
    assert tfcall_opt.load(MODELS / "counter").call({}, "peek")["count"] == 7


def test_the_library_takes_the_choices_of_the_command():
    module = tfcall_opt.load(AFFINE, outputs="y", set_input={"x": X}, rename={"y": "z"})
    assert {name: array.tolist() for name, array in module.call({}).items()} == {"z": Y}
    with pytest.raises(tfcall_opt.OptError, match="absent"):
        tfcall_opt.load(AFFINE, rename={"absent": "z"})
    with pytest.raises(TypeError, match="dict of arrays"):
        module.call([X])


def test_the_library_writes_onnx_and_keeps_its_module():
    module = tfcall_opt.load(AFFINE)
    save_and_run(module, "a.onnx")
    module.save("b", emit="onnx")
    assert Path("b").read_bytes() == Path("a.onnx").read_bytes()
    assert module.call({"x": X})["y"].tolist() == Y


def test_an_input_with_a_default_may_be_left_out():
    nodes = [
        placeholder("x"),
        typed("negated", "Neg", "x"),
        number("two", 2),
        typed("y", "Mul", "mask", "scale"),
    ]
    nodes += [
        node(name, "PlaceholderWithDefault", source, dtype=FLOAT, shape={"shape": {"unknown_rank": True}})
        for name, source in (("mask", "negated"), ("scale", "two"))
    ]
    ends = {
        name: {"name": f"{name}:0", "dtype": 1, "tensor_shape": {"unknown_rank": True}}
        for name in ("x", "mask", "scale", "y")
    }
    signature = {"outputs": {"y": ends.pop("y")}, "inputs": ends}
    meta = {
        "meta_info_def": {"tags": ["serve"]},
        "graph_def": graph(*nodes),
        "signature_def": {"serving_default": signature},
    }
    Path("model").mkdir()
    Path("model/saved_model.pb").write_bytes(SavedModel(meta_graphs=[meta]).SerializeToString())
    assert answer("model", x=numpy.float32(3)) == {"y": -6}
    assert command("model", "--check-with=request.npz", "-o", "g.pb")[0] == 0
    assert command("model", "--check", "-o", "g.pb")[0] == 0
    assert answer("model", x=numpy.float32(3), mask=numpy.float32(5), scale=numpy.float32(7)) == {"y": 35}
