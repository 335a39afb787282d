"""`--check` and its relatives, as a user meets them."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy
import pytest

import tfcall_opt
from formats.graphs import FLOAT, SCALAR, checkpoint, graph, node, placeholder, typed
from oracle import assert_same_answers, command
from running.shorthand import MODELS, endless, function, guarded

AFFINE = MODELS / "affine"
HANDLE = "!tf_type.resource<tensor<f32>>"
SPOIL = '''
from tfcall_opt import Pass

class Spoil(Pass):
    """Leave out each Relu."""

    def run(self, module):
        for op in module.find("tf.Relu"):
            op.replace_with([*op.operands])
'''


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def against(original, result, *flags):
    Path("original.mlir").write_text(original)
    Path("result.mlir").write_text(result)
    return command("result.mlir", "--check-against", "original.mlir", *flags, "-o", os.devnull)


def scaled(factor, type="?xf32"):
    element = type.rpartition("x")[2]
    return function(f"main(x: {type})", f"k = {factor} : {element}", f"y = Mul(x, k) : {type}", "return y")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["affine", "counter", "lookups", "version_one"])
def test_a_right_result_is_written(name):
    status, said = command(MODELS / name, "--freeze", "--simplify", "--check", "-o", "checked/")
    assert status == 0, said
    assert command(MODELS / name, "--freeze", "--simplify", "-o", "plain/")[0] == 0
    assert {p.parts[1:]: data for p, data in files().items() if p.parts[0] == "checked"} == {
        p.parts[1:]: data for p, data in files().items() if p.parts[0] == "plain"
    }


@pytest.mark.parametrize("flags", [["-o", "m.mlir"], ["-o", "m.pb"], ["--emit-bytecode", "-o", "m.mlirbc"]])
def test_a_checked_file_finds_its_assets(flags):
    shutil.copytree(MODELS / "lookups", "lookups")
    assert command("lookups", "--freeze", "--check", *flags)[0] == 0
    assert_same_answers("lookups", flags[-1], "--signature=serving_default")


def test_one_line_and_the_report_say_what_was_compared():
    status, said = against(scaled(1.0), scaled(1.00001), "--report", "report.json")
    [check] = json.loads(Path("report.json").read_text())["checks"]
    assert (status, said.count("\n")) == (0, 1)
    assert "checked 2 requests and 1 output: the largest difference is 1e-05 " in said
    assert (check["status"], check["requests"], len(check["outputs"])) == ("same", 2, 1)
    assert check["largest_difference"] == pytest.approx(1e-5, rel=0.05)


@pytest.mark.parametrize("output", ["small.pb", "small.onnx", "affine/", "new/", "-"])
def test_a_difference_names_its_pass_and_writes_nothing(output, capfd):
    shutil.copytree(AFFINE, "affine")
    Path("spoil.py").write_text(SPOIL)
    Path("small.pb").write_text("earlier")
    before = files()
    passes = ["--load-pass-plugin=spoil.py", "--freeze", "--spoil", "--simplify"]
    status, said = command("affine", *passes, "--check", "-o", output)
    assert (status, capfd.readouterr().out) == (4, "")
    assert {path: data for path, data in files().items() if path.suffix != ".pyc"} == before
    assert "the output 'y' is off by up to" in said
    assert "the first pass after which it differs is --spoil" in said


def test_the_report_of_a_difference():
    Path("spoil.py").write_text(SPOIL)
    command(AFFINE, "--load-pass-plugin=spoil.py", "--spoil", "--check", "--report=r.json", "-o", "m.mlir")
    [check] = json.loads(Path("r.json").read_text())["checks"]
    assert (check["status"], check["pass"]) == ("differs", "spoil")


def test_the_written_bytes_are_what_is_run(monkeypatch):
    from tfcall_opt.formats.tensorflow.write import model

    def spoiled(*arguments, written=model.graphdef_pieces, **options):
        return [b"".join(written(*arguments, **options)).replace(b"\x04Relu", b"\x04Tanh")]

    monkeypatch.setattr(model, "graphdef_pieces", spoiled)
    status, said = command(AFFINE, "--freeze", "--check", "-o", "g.pb")
    assert (status, files()) == (4, {})
    assert "it is the same until it is written as a GraphDef" in said


@pytest.mark.parametrize(
    ("original", "result", "flags", "status"),
    [
        (scaled(1.0), scaled(1.00009), [], 0),
        (scaled(1.0), scaled(1.00011), [], 4),
        (scaled("1.0e-20"), scaled("1.1e-20"), [], 4),
        (scaled(1.0), scaled(1.01), ["--check-tolerance=0.02"], 0),
        (scaled(1.0), scaled(1.00001), ["--check-tolerance=0"], 4),
        (scaled(1.0, "?xf16"), scaled(1.004, "?xf16"), [], 0),
        (scaled(1.0, "?xf16"), scaled(1.03, "?xf16"), [], 4),
        (scaled(100000, "?xi32"), scaled(100001, "?xi32"), [], 4),
        (scaled(1.0), scaled("0x7FC00000"), [], 4),
        (scaled(1.0), scaled(1.0, "?xf64"), [], 4),
        (scaled(1.0), scaled(1.0, "5xf32"), [], 0),
    ],
    ids=lambda value: "" if isinstance(value, str) else str(value),
)
def test_the_tolerance(original, result, flags, status):
    assert against(original, result, *flags)[0] == status


def test_a_large_answer_hides_no_error_in_a_small_one():
    shifted = function("main(x: ?xf32)", "k = 0.01 : f32", "y = AddV2(x, k) : ?xf32", "return y")
    for name, value in {"a": 1, "b": 2, "large": 1e6}.items():
        numpy.save(name, numpy.float32([value]))
    assert against(scaled(1.0), shifted, "--check-with=large.npy")[0] == 0
    status, said = against(scaled(1.0), shifted, *[f"--check-with={n}.npy" for n in ("a", "large", "b")])
    assert (status, "on a.npy" in said) == (4, True)


def test_two_sets_of_sizes_are_tried():
    def sized(*lines):
        return function("main(x: ?xf32)", *lines, "return y")

    assert against(sized("y = Size(x) : i32"), sized("y = 2 : i32"))[0] == 4
    assert against(sized("y = Size(x) : i32"), sized("y = 3 : i32"))[0] == 4


def test_a_wrong_guess_of_sizes_is_no_difference():
    idle = function(
        "main(x: ?xf32)",
        "three = [3] : 1xi32",
        "y = Reshape(x, three) : ?xf32",
        "z = Neg(y) : ?xf32",
        "return z",
    )
    assert against(idle, scaled(-1.0))[0] == 0


def test_an_assertion_on_sizes_must_stay():
    def sized(*check):
        lines = ["n = Size(x) : i32", "two = 2 : i32", "holds = Greater(n, two) : i1"]
        return function("main(x: ?xf32)", *lines, *check, "return x")

    assert against(sized("Assert(holds, n)"), sized())[0] == 4


def test_a_shape_counts_where_the_elements_agree():
    column = function("main(x: ?xf32)", "one = 1 : i32", "y = ExpandDims(x, one) : ?x1xf32", "return y")
    status, said = against(scaled(1.0), column)
    assert (status, "is float32[2, 1], not float32[2]" in said) == (4, True)


TABLE = "t = MutableHashTableV2() {key_dtype = i32, value_dtype = i32} : handle"


def test_each_request_is_sent_twice():
    def counting(*write):
        lines = [
            TABLE,
            "one = 1 : i32",
            "y = LookupTableFindV2(t, one, one) : i32",
            "z = AddV2(y, one) : i32",
        ]
        return function("main()", *lines, *write, "return y")

    assert against(counting("LookupTableInsertV2(t, one, z)"), counting())[0] == 4


@pytest.mark.parametrize("writer", range(4))
def test_what_one_small_integer_writes_another_reads(writer):
    def passing(reader, *write):
        lines = [TABLE, "yes = true : i1", "Assert(yes, n)", f"gap = {writer - reader} : i32"]
        lines += [f"w = {writer} : i32", "key = AddV2(n, gap) : i32", "none = 9 : i32"]
        lines += ["is = Equal(n, w) : i1", "slot = SelectV2(is, w, none) : i32"]
        return function(
            "main(n: i32)", *lines, "y = LookupTableFindV2(t, key, none) : i32", *write, "return y"
        )

    for reader in {*range(4)} - {writer}:
        assert against(passing(reader, "LookupTableInsertV2(t, slot, n)"), passing(reader))[0] == 4


def test_one_integer_among_many_counts():
    def counted(stop):
        lines = ["zero = 0 : i32", "one = 1 : i32", "n = 30000 : i32", f"stop = {stop} : i32"]
        return function(
            "main()", *lines, "r = Range(zero, n, one) : ?xi32", "y = Minimum(r, stop) : ?xi32", "return y"
        )

    assert "differs in 1 of 30000 elements" in against(counted(29999), counted(29998))[1]


def test_a_second_call_draws_anew():
    def noise(*lines):
        return function("main()", "shape = [1] : 1xi32", *lines, "return y")

    drawing = noise("y = RandomUniform(shape) {seed = 1 : i64} : 1xf32")
    [first] = tfcall_opt.parse(drawing).call({})["output_0"].tolist()
    assert against(drawing, noise(f"y = {first} : 1xf32"))[0] == 4


def test_the_result_fails_where_the_original_does():
    strict, lax = guarded(asserts=True), guarded(asserts=False)
    assert "of which both refuse" in against(strict, strict)[1]
    for pair, words in (
        ((strict, lax), "on which the original fails"),
        ((lax, strict), "and the original does not"),
    ):
        status, said = against(*pair)
        assert (status, words in said) == (4, True)
    Path("m.mlir").write_text(strict)
    assert command("m.mlir", "--tf-strip-assertions", "--check", "-o", "lax.mlir")[0] == 0


def test_random_ops_draw_alike():
    def noise(*lines):
        draw = ["shape = [4] : 1xi32", *[f"{name} = RandomUniform(shape) : 4xf32" for name in "ab"]]
        return function("main()", *draw, *lines, "return y")

    Path("m.mlir").write_text(noise("y = AddV2(a, b) : 4xf32"))
    assert command("m.mlir", "--simplify", "--check", "--emit=graphdef", "-o", "m.pb")[0] == 0
    assert against(noise("y = AddV2(a, b) : 4xf32"), noise("y = Mul(a, b) : 4xf32"))[0] == 4
    assert against(noise("y = AddV2(a, b) : 4xf32"), noise("y = AddV2(a, a) : 4xf32"))[0] != 0


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        (function("main(x: f32)", "y = Custom(x) : f32", "return y"), [], "cannot be run: tf.Custom"),
        (function("main(x: f32)", "no = false : i1", "Assert(no, x)", "return x"), [], "--check-with"),
        (function("main(x: f32)", "y = 0x7FC00000 : f32", "return y"), [], "gives no numbers"),
        (function("main(x: f32)", "return"), [], "no output to compare"),
        (function("main(x: handle)", "return"), [], "which no array can hold"),
        (function("hidden(x: f32)", "return x"), [], "no public function"),
        (endless(), [], "a loop has not ended"),
        (
            "func.func @main() -> tensor<f32> {\n cf.br ^again\n ^again: cf.br ^again\n}",
            [],
            "a loop has not ended",
        ),
        (
            function(
                "main()",
                f'v = VarHandleOp() {{shared_name = "v"}} : {HANDLE}',
                "y = ReadVariableOp(v) : f32",
                "return y",
            ),
            ["--tf-promote-resources-to-args"],
            "the variable 'v' has no value",
        ),
        (guarded(asserts=True), ["--check-with=five.npy"], "on every request that was given"),
        (scaled(1.0), ["--check-with=five.npy"], "takes 'input_0' as float32[?]"),
        (scaled(1.0), ["--check-with=absent.npy"], "cannot read absent.npy"),
        (
            scaled([1.0, 2.0], "2xf32").replace("<f32>", "<2xf32>"),
            ["--mlir-elide-elementsattrs-if-larger=1"],
            "elided",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_checked_is_not_written(monkeypatch, text, flags, reason):
    monkeypatch.setattr("tfcall_opt.running.recording.MOST_ROUNDS", 50)
    Path("m.mlir").write_text(text)
    numpy.save("five.npy", numpy.float32(5))
    status, said = command("m.mlir", "--check", *flags, "-o", "out.mlir")
    assert (status, Path("out.mlir").exists()) == (1, False)
    assert reason in said


def test_each_request_of_the_user_counts():
    capped = function("main(x: ?xf32)", "k = 50.0 : f32", "y = Minimum(x, k) : ?xf32", "return y")
    numpy.save("small.npy", numpy.float32([1]))
    numpy.savez("large.npz", input_0=numpy.float32([99]))
    assert against(scaled(1.0), capped, "--check-with=small.npy")[0] == 0
    assert against(scaled(1.0), capped, "--check-with=small.npy", "--check-with=large.npz")[0] == 4


@pytest.mark.parametrize(
    "line",
    [
        "affine --outputs=MatMul --freeze -o m.pb",
        "affine --inputs=MatMul --outputs=y -o m/",
        "affine --set-input x=[[1,-2]] --freeze --simplify -o m.pb",
        "affine --rename x=u --rename y=v -o m.onnx",
        "affine -o m.onnx",
        "affine --convert-tf-to-onnx -o m.mlir",
        "affine --freeze --simplify=input-shapes=x:7x2 -o m.pbtxt",
        "counter --freeze --tf-promote-resources-to-args -o m/",
        "version_one --signature=from_inner --freeze -o m.pb",
    ],
)
def test_choices_are_checked(line):
    name, *flags = line.split()
    status, said = command(MODELS / name, *flags, "--check")
    assert (status, "remark: checked" in said) == (0, True), said


def test_the_values_of_a_checkpoint_are_checked():
    nodes = placeholder("x"), node("w", "VariableV2", dtype=FLOAT, shape=SCALAR), typed("y", "Mul", "x", "w")
    Path("graph.pb").write_bytes(graph(*nodes).SerializeToString())
    for weight in (3, 4):
        checkpoint(Path(f"run/{weight}"), w=weight)
    assert (
        command("graph.pb", "--checkpoint=run/3", "--outputs=y", "--freeze", "--check", "-o", "frozen.pb")[0]
        == 0
    )
    against = ["frozen.pb", "--check-against=graph.pb", "--outputs=y", "-o", os.devnull]
    assert [command(*against, f"--checkpoint=run/{weight}")[0] for weight in (3, 4)] == [0, 4]


def test_a_set_input_is_held_to_its_value(monkeypatch):
    from tfcall_opt.formats import choosing

    def fix_wrongly(root, context, constants, fix=choosing.fix_inputs):
        fix(root, context, [("x", [[9, 9]])])

    monkeypatch.setattr(choosing, "fix_inputs", fix_wrongly)
    assert command(AFFINE, "--set-input=x=[[1,2]]", "--check", "-o", "m.mlir")[0] == 4


def test_channels_first_is_checked():
    image = "?x3x3x3xf32"
    lines = ["k = [1.0, 2.0, 3.0] : 3xf32", f"y = Mul(x, k) : {image}", "return y"]
    Path("m.mlir").write_text(function(f"main(x: {image})", *lines))
    for ends in ("input_0", "output_0"):
        assert (
            command("m.mlir", f"--convert-tf-to-onnx=channels-first={ends}", "--check", "-o", "m.onnx")[0]
            == 0
        )


def test_onnx_runtime_is_an_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    status, said = command(AFFINE, "--check", "-o", "m.onnx")
    assert (status, files()) == (1, {})
    assert "pip install '.[onnx]'" in said


def test_external_data_is_checked_and_written(monkeypatch):
    monkeypatch.setattr("tfcall_opt.formats.onnx.writer.MOST_BYTES", 2000)
    Path("m.mlir").write_text(dense())
    assert command("m.mlir", "--check", "-o", "m.onnx")[0] == 0
    assert sorted(map(str, files())) == ["m.mlir", "m.onnx", "m.onnx.data"]
    assert b"m.onnx.data" in Path("m.onnx").read_bytes()


def dense_steps():
    weights = numpy.random.default_rng(0).normal(size=(128, 128)).astype("<f4").tobytes().hex()
    return f'w = "0x{weights}" : 128x128xf32', "y = MatMul(x, w) : ?x128xf32"


def dense():
    return function("main(x: ?x128xf32)", *dense_steps(), "return y")


@pytest.mark.parametrize(
    ("factor", "flags", "status"),
    [(20.000004, [], 0), (20.000004, ["--check-tolerance=1e-4"], 4), (20.0001, [], 4)],
)
def test_a_model_that_amplifies_rounding_is_held_to_its_own_noise(factor, flags, status):
    def wave(factor):
        steps = f"k = {factor} : f32", "z = Mul(y, k) : ?x128xf32", "s = Sin(z) : ?x128xf32", "return s"
        return function("main(x: ?x128xf32)", *dense_steps(), *steps)

    found, said = against(wave(20.0), wave(factor), *flags)
    assert (found, "rounding alone moves the original" in said) == (status, not status)


def test_after_quantizing_each_error_is_a_share_of_the_norm():
    Path("m.mlir").write_text(dense())
    status, said = command("m.mlir", "--quantize", "--check", "--report=r.json", "-o", "q.mlir")
    [check] = json.loads(Path("r.json").read_text())["checks"]
    assert (status, check["tolerance"], check["measure"]) == (0, 0.05, "norm")
    assert 0.003 < check["largest_difference"] < 0.01
    assert f"'output_0' is off by {check['largest_difference']:.2%} of its norm" in said
    assert command("m.mlir", "--quantize", "--check-tolerance=0.003", "-o", "q.mlir")[0] == 4


@pytest.mark.parametrize("flags", [["-o", "other.pb"], ["--report", "other.pb"], ["-o", "x.npy"]])
def test_what_a_check_reads_is_not_replaced(flags):
    assert command(AFFINE, "--freeze", "-o", "other.pb")[0] == 0
    numpy.save("x.npy", numpy.float32([[1, 2]]))
    before = files()
    status, said = command(AFFINE, "--freeze", "--check-against=other.pb", "--check-with=x.npy", *flags)
    assert (status, files()) == (1, before)
    assert "would overwrite the input" in said


def test_one_bad_input_among_many():
    Path("good.mlir").write_text(scaled(1.0))
    Path("bad.mlir").write_text(scaled(2.0))
    Path("original.mlir").write_text(scaled(1.0))
    assert command("good.mlir", "bad.mlir", "--check-against=original.mlir", "--out-dir=out")[0] == 4
    assert os.listdir("out") == ["good.mlir"]
