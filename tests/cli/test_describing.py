import json
import shutil

import pytest

from support import ROOT, plain

MODELS = ROOT / "tests/formats/models"
GRAPH = """
node { name: "[red]x\\033[2J" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
node { name: "sine" op: "Sin" input: "[red]x\\033[2J" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "y" op: "Shape" input: "sine" attr { key: "T" value { type: DT_FLOAT } } }
"""


def info_of(tool, *arguments):
    text = tool(*arguments, "--info", "-o", "info.txt", "--report", "-").stdout
    return json.loads(text)["info"][0]


def test_info_shows_signatures_tables_and_assets(tool):
    lines = [line.split() for line in tool(MODELS / "lookups", "--info").stdout.splitlines()]
    assert lines[0][1:] == ["a", "SavedModel,", "tags", "serve"]
    assert lines[1:5] == [
        ["Signature", "serving_default"],
        ["input", "word", "string", "[?]"],
        ["output", "id", "int64", "[?]"],
        ["output", "seen", "int32", "[?]"],
    ]
    assert ["Tables:", "3"] in lines
    assert ["assets/words.txt"] in lines
    assert len(lines) < 30


def test_info_describes_the_result_of_the_passes(tool):
    before, after = (
        info_of(tool, MODELS / "affine"),
        info_of(tool, MODELS / "affine", "--freeze", "--simplify"),
    )
    assert before["calls"] > 0 == after["calls"]
    assert before["variables"] > 0 == after["variables"]
    assert after["weights"] == {"float32": {"tensors": 2, "elements": 6, "bytes": 24}}
    assert after["ops"] == {"tf.Const": 2, "tf.BiasAdd": 1, "tf.MatMul": 1, "tf.Relu": 1}
    assert after["signatures"]["serving_default"]["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": [None, 2]}
    ]


def test_info_names_the_variables_that_are_written(tool):
    [written] = info_of(tool, MODELS / "counter")["written"]
    assert (written["op"], written["is_certain"]) == ("tf.AssignAddVariableOp", True)


def test_each_listed_tensor_can_be_cut_at(tool):
    rows = [line.split() for line in tool(MODELS / "affine", "--list-tensors").stdout.splitlines()]
    [name] = [row[0] for row in rows if row[1:] == ["MatMul", "float32", "[?,", "2]"]]
    cut = info_of(tool, MODELS / "affine", "--outputs", name, "--freeze", "--simplify")
    assert cut["ops"] == {"tf.Const": 1, "tf.MatMul": 1}


@pytest.mark.parametrize("flag", ["--info", "--list-tensors"])
def test_names_stay_text_and_shapes_are_inferred(tool, on_terminal, tmp_path, flag):
    (tmp_path / "g.pbtxt").write_text(GRAPH)
    for shown in (tool("g.pbtxt", flag).stdout, plain(on_terminal("g.pbtxt", flag, with_stdout=True))):
        assert "[red]x?[2J" in shown
        assert "[2]" in shown


@pytest.mark.parametrize("flags", [["--in-place"], ["-o", "g.pbtxt"], ["-o", "g.onnx"], ["--run", "x.npy"]])
def test_a_description_never_takes_the_place_of_a_model(tool, tmp_path, flags):
    (tmp_path / "g.pbtxt").write_text(GRAPH)
    result = tool("g.pbtxt", "--info", *flags)
    assert (result.returncode, result.stdout) == (1, "")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("g.pbtxt", GRAPH)]


def test_the_command_works_without_the_names_of_unix(shell, tmp_path):
    shutil.copytree(MODELS / "lookups", tmp_path / "model")
    (tmp_path / "windows.py").write_text(
        "import os, signal\n"
        "del signal.SIGHUP, signal.pthread_kill, os.geteuid, os.getegid, os.chown, os.fchown, os.O_NOCTTY\n"
        "from tfcall_opt.cli import main\n"
        "main()\n"
    )
    result = shell("python windows.py model --flatten --in-place && python windows.py model --info")
    assert "Calls: 0" in result.stdout
