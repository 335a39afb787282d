"""Which reader and writer the command and the library choose, and that no model is lost."""

import json
import os
import resource
import shutil

import pytest

import tfcall_opt
from support import ROOT, plain
from tfcall_opt.formats.output.files import read_bytes
from tfcall_opt.formats.reading import open_input
from tfcall_opt.formats.tensorflow.proto.schema import SavedModel, parse_binary


@pytest.fixture(autouse=True)
def models(tmp_path):
    for name in ("affine", "counter"):
        shutil.copytree(ROOT / "tests/formats/models" / name, tmp_path / name)
    module = tfcall_opt.load(tmp_path / "affine")
    module.run("freeze")
    for name, emit in {"g.pb": None, "g.pbtxt": None, "m.mlir": None, "m.mlirbc": "bytecode"}.items():
        module.save(tmp_path / name, emit=emit)


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def kind(path):
    found = open_input(str(path))
    return found.format + "-text" * found.is_text_graph


def is_flat(path):
    return not tfcall_opt.load(path).op.find("tf.StatefulPartitionedCall", "tf.PartitionedCall")


@pytest.mark.parametrize(
    ("line", "written", "expected"),
    [
        ("affine -o out", "out", "mlir"),
        ("affine/saved_model.pb -o out.pb", "out.pb", "graphdef"),
        ("affine -o out.pbtxt", "out.pbtxt", "graphdef-text"),
        ("affine --emit=mlir -o out.pb", "out.pb", "mlir"),
        ("affine --emit=saved-model -o out", "out", "saved-model"),
        ("affine -o out/", "out", "saved-model"),
        ("affine --emit=saved-model -o out/1/saved_model.pb", "out/1", "saved-model"),
        ("affine --emit=graphdef > out.pb", "out.pb", "graphdef"),
        ("affine --emit-bytecode -o out", "out", "bytecode"),
        ("g.pb -o out.pbtxt", "out.pbtxt", "graphdef-text"),
        ("g.pbtxt --emit=saved-model --tags=a,b -o out", "out", "saved-model"),
        ("m.mlir --emit=graphdef -o out.pbtxt", "out.pbtxt", "graphdef-text"),
        ("--from=graphdef -o out.pb < g.pb", "out.pb", "graphdef"),
        ("--from=graphdef -o out.pb <(cat g.pbtxt)", "out.pb", "graphdef"),
        ("-o out < m.mlirbc", "out", "mlir"),
    ],
)
def test_the_format_of_the_result(shell, tmp_path, line, written, expected):
    result = shell(f"tfcall-opt --freeze {line}")
    assert (result.returncode, result.stderr) == (0, "")
    assert kind(tmp_path / written) == expected
    assert len(tfcall_opt.load(tmp_path / written).op.find("tf.MatMul")) == 1


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("text.pb", lambda text, binary: text),
        ("binary.pbtxt", lambda text, binary: binary),
        ("saved_model.pb", lambda text, binary: binary),
        ("mac.pbtxt", lambda text, binary: b"# A graph.\r" + text.replace(b"\n", b"\r")),
        ("LOUD.PB", lambda text, binary: binary),
        ("windows.pbtxt", lambda text, binary: b"\xef\xbb\xbf# a = 1\r\n" + text.replace(b"\n", b"\r\n")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_graph_as_people_save_it(tmp_path, name, make):
    (tmp_path / name).write_bytes(make((tmp_path / "g.pbtxt").read_bytes(), (tmp_path / "g.pb").read_bytes()))
    assert str(tfcall_opt.load(tmp_path / name)) == str(tfcall_opt.load(tmp_path / "g.pb"))


@pytest.mark.parametrize(
    "line", ["affine -o affine", "affine/saved_model.pb --in-place", "affine/ --emit=saved-model -o affine"]
)
def test_a_model_may_replace_its_input(tool, tmp_path, line):
    assert tool("--flatten", "affine", "-o", "expected/").returncode == 0
    before = sorted(os.listdir(tmp_path))
    assert tool("--flatten", *line.split()).returncode == 0
    assert (tree(tmp_path / "affine"), sorted(os.listdir(tmp_path))) == (tree(tmp_path / "expected"), before)
    assert is_flat(tmp_path / "affine")


INPUTS = {
    "affine": "saved-model",
    "g.pb": "graphdef",
    "g.pbtxt": "graphdef-text",
    "m.mlir": "mlir",
    "m.mlirbc": "bytecode",
}


@pytest.mark.parametrize(("flags", "folder"), [(["--in-place"], "."), (["--out-dir=out", "-j2"], "out")])
def test_many_inputs_keep_their_formats(tool, tmp_path, flags, folder):
    assert tool("--flatten", *flags, *INPUTS).returncode == 0
    assert {name: kind(tmp_path / folder / name) for name in INPUTS} == INPUTS
    assert is_flat(tmp_path / folder / "affine")


def test_out_dir_names_results_by_their_format(tool, tmp_path):
    result = tool(
        "--freeze",
        "--emit=graphdef",
        "--out-dir=out",
        "affine/saved_model.pb",
        "counter",
        "g.pbtxt",
        "m.mlir",
    )
    assert (result.returncode, sorted(os.listdir(tmp_path / "out"))) == (1, ["affine.pb", "g.pbtxt", "m.pb"])
    assert result.stderr.startswith("counter")


def test_the_diff_of_a_model_is_that_of_its_text(tool, tmp_path):
    before = tree(tmp_path)
    lines = tool("--flatten", "--diff", "affine").stdout.splitlines()
    assert {line[0] for line in lines if 'PartitionedCall"(' in line} == {"-"}
    assert (tool("--diff", "affine", "g.pb", "m.mlirbc").stdout.count("+++ "), tree(tmp_path)) == (0, before)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("affine --outputs=z -o new.pb", "--outputs names 'z', which is no tensor"),
        ("affine --freeze -o new.tflite", "this tool writes no .tflite files"),
        ("m.mlir --checkpoint=affine", "--checkpoint gives values to a TensorFlow graph"),
        ("g.pb --signature=f", "g.pb: error: --signature chooses"),
        ("g.pb --tags=serve", "g.pb: error: --tags chooses"),
        ("affine --split-input-file", "cuts MLIR text"),
        ("g.pb --verify-diagnostics", "reads comments in MLIR text"),
        ("affine --from=graphdef", "this is a folder"),
        ("affine --in-place --emit=graphdef", "another format"),
        ("affine -o counter", "--emit=saved-model writes one"),
        ("affine --emit=saved-model -o g.pb", "it is a file"),
        ("affine --emit=saved-model -o .", "will not replace"),
        ("affine --freeze --emit=graphdef -o affine/saved_model.pb", "part of the SavedModel"),
        ("affine -o affine/variables/variables.index", "part of the SavedModel"),
        ("affine --report affine/saved_model.pb", "would overwrite the input"),
        ("affine affine/saved_model.pb --in-place", "would both be written"),
        ("counter --signature=add --freeze -o g.pb", "--emit=saved-model"),
        ("g.pb -o new/", "names a folder"),
    ],
)
def test_a_refusal_changes_nothing(tool, tmp_path, line, message):
    before = tree(tmp_path)
    result = tool(*line.split())
    assert (result.returncode, result.stdout, tree(tmp_path)) == (1, "", before)
    assert message in result.stderr


def test_a_full_disk_leaves_the_model_whole(tool, tmp_path):
    before = tree(tmp_path), sorted(os.listdir(tmp_path))
    result = tool(
        "--in-place", "affine", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    )
    assert (result.returncode, tree(tmp_path), sorted(os.listdir(tmp_path))) == (1, *before)
    assert "File too large" in result.stderr


def test_a_signature_is_chosen_in_mlir_before_the_passes(tool, tmp_path):
    assert tool("counter", "-o", "counter.mlir").returncode == 0
    assert (
        tool("counter.mlir", "--signature=peek", "--freeze", "--emit=graphdef", "-o", "peek.pb").returncode
        == 0
    )
    [constant] = tfcall_opt.load(tmp_path / "peek.pb").op.find("tf.Const")
    assert constant.results[0].constant() == 7


def test_a_large_file_is_mapped(tmp_path):
    (tmp_path / "large").write_bytes(bytes(2 << 20))
    assert type(read_bytes(str(tmp_path / "large")).obj).__name__ == "mmap"


def test_reports_name_nodes_and_functions(tool):
    result = tool("affine", "--fail-on-calls", "--report=-", "--print-call-graph")
    calls = json.loads(result.stdout)["calls"]
    [inner, *_] = [call["location"] for call in calls if call["location"]["function"]]
    assert (result.returncode, inner["file"], inner["line"]) == (3, "affine/saved_model.pb", None)
    assert f"node '{inner['node']}' of function '{inner['function']}': error: kept " in result.stderr
    assert f"node '{inner['node']}'  kept: not-attempted" in result.stderr


def test_a_variable_that_stays_is_reported_with_its_write(tool, on_terminal):
    result = tool("counter", "--freeze", "--explain", "--report=-", "-o", os.devnull)
    [variable] = json.loads(result.stdout)["variables"]
    found = variable["name"], variable["status"], variable["reason"], variable["blame"]["op"]
    assert found == ("count", "kept", "written", "tf.AssignAddVariableOp")
    assert "remark: variable 'count' stays: " in result.stderr
    assert f"node '{variable['blame']['location']['node']}' of function" in result.stderr
    drawn = plain(on_terminal("counter", "--freeze", "--explain"))
    assert "0 frozen, 1 kept" in drawn
    assert "blame tf.AssignAddVariableOp" in drawn


def test_the_table_after_simplifying_is_that_of_the_report(tool, on_terminal, tmp_path):
    drawn = plain(on_terminal("affine", "--freeze", "--simplify", "--report=report", "-o", "out.pb"))
    before, after = json.loads((tmp_path / "report").read_text())["simplified"].values()
    rows = [line.split() for line in drawn.splitlines()]
    assert before["ops"] > after["ops"] == sum(after["ops_by_name"].values())
    assert ["All", "ops", str(before["ops"]), str(after["ops"])] in rows
    assert ["Bytes", "of", "constants", str(before["constant_bytes"]), "24"] in rows
    assert ["tf.MatMul", "1", "1"] in rows
    assert tool("affine", "--freeze", "--simplify", "-o", "out.pb").stderr == ""


@pytest.mark.parametrize(("name", "emit"), [("out.pb", None), ("out", "saved-model"), ("out", "mlir")])
def test_the_library_writes_what_the_command_does(tool, tmp_path, name, emit):
    for folder in ("command", "library"):
        (tmp_path / folder).mkdir()
    flags = [f"--emit={emit}"] if emit else []
    assert tool("counter", "--signature=peek", "--freeze", *flags, "-o", f"command/{name}").returncode == 0
    module = tfcall_opt.load(tmp_path / "counter", signature="peek")
    module.run("freeze")
    module.save(tmp_path / "library" / name, emit=emit)
    assert tree(tmp_path / "library") == tree(tmp_path / "command") != {}


def test_the_library_can_save_over_its_input_twice(tmp_path):
    module = tfcall_opt.load(tmp_path / "counter")
    module.save(tmp_path / "counter")
    first = tree(tmp_path)
    module.save(tmp_path / "counter")
    assert tree(tmp_path) == first
    module.save(tmp_path / "one", emit="saved-model", signature=["add"])
    with pytest.raises(tfcall_opt.OptError, match=r"the model has 'add'$"):
        tfcall_opt.load(tmp_path / "one", signature="peek")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tfcall_opt.load("absent"), "cannot read absent"),
        (lambda: tfcall_opt.load("a\0b"), "not the name of a file"),
        (lambda: tfcall_opt.load("g.pb", format="onnx"), "a format is one of"),
        (lambda: tfcall_opt.load("g.pb", outputs="absent"), "absent"),
        (lambda: tfcall_opt.load("affine", inputs=["absent"]), "no tensor of this model"),
        (lambda: tfcall_opt.load("affine").save(".", emit="saved-model"), "will not replace"),
        (lambda: tfcall_opt.load("affine").save("absent/out"), "cannot write absent/out"),
        (lambda: tfcall_opt.load("affine").save("out", signature="x"), "chosen for a model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_library_refuses_with_an_opt_error(tmp_path, monkeypatch, mistake, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tfcall_opt.OptError, match=message):
        mistake()


def test_a_graph_that_stays_is_remarked_on(tool, on_terminal):
    arguments = ROOT / "tests/formats/models/version_one", "--flatten", "--explain"
    result = tool(*arguments, "--report=-", "-o", os.devnull)
    [remark, *_] = json.loads(result.stdout)["remarks"]
    assert f"node '{remark['location']['node']}': remark: {remark['message']}" in result.stderr
    assert remark["message"] in plain(on_terminal(*arguments, columns=400))


def test_meta_graphs_are_lost_only_by_choice(tool, tmp_path):
    file = tmp_path / "affine/saved_model.pb"
    model = parse_binary(SavedModel, file.read_bytes())
    model.meta_graphs.add().meta_info_def.tags.append("train")
    file.write_bytes(model.SerializeToString())
    before = tree(tmp_path / "affine")
    assert tool("affine", "-o", "other/").stderr == "warning: the result leaves out the MetaGraph 'train'\n"
    refused = tool("affine", "--in-place")
    assert (refused.returncode, tree(tmp_path / "affine")) == (1, before)
    assert "'serve', 'train'" in refused.stderr
    chosen = tool("affine", "--in-place", "--tags=serve")
    assert (chosen.returncode, tree(tmp_path / "affine")) == (0, tree(tmp_path / "other"))
    assert "leaves out the MetaGraph 'train'" in chosen.stderr


def test_no_model_is_written_among_its_own_assets(tool, tmp_path):
    assert "part of the SavedModel" in tool("affine", "-o", "affine/assets/copy/").stderr
    assert not (tmp_path / "affine/assets/copy").exists()
