"""Whole models through the command, with --check."""

import sys

from jax.interpreters import mlir
from jaxlib.mlir import ir

import tfcall_opt
from oracle import command
from support import ROOT

MODELS = ROOT / "tests/formats/models"
PASS = "--convert-tf-to-stablehlo"


def ends(path):
    """By function, the keys of its arguments and results."""
    return {
        function.attribute("sym_name"): [
            [end["tf_saved_model.index_path"][0] for end in function.attribute(side, [])]
            for side in ("arg_attrs", "res_attrs")
        ]
        for function in tfcall_opt.load(path).op.find("func.func")
    }


def test_jax_reads_the_bytecode_as_it_does_the_text(tmp_path):
    text, code = tmp_path / "model.mlir", tmp_path / "model.mlirbc"
    assert command(MODELS / "affine", PASS, "-o", text)[0] == 0
    status, said = command(MODELS / "affine", PASS, "--emit=bytecode", "--check", "-o", code)
    assert (status, "checked" in said) == (0, True)
    with mlir.make_ir_context():
        assert str(ir.Module.parse(code.read_bytes())).strip() == text.read_text().strip()
    assert ends(text) == {"main": [["x"], ["x", "y"]]}


def test_the_ends_of_a_graphdef_are_named_after_their_nodes(tmp_path):
    graph, result = tmp_path / "model.pb", tmp_path / "model.mlir"
    assert command(MODELS / "affine", "--freeze", "-o", graph)[0] == 0
    assert command(graph, "--outputs=y", f"{PASS}=input-shapes=x:3x2", "-o", result)[0] == 0
    assert ends(result) == {"main": [["x"], ["y"]]}
    assert "?" not in result.read_text()


def test_a_graph_that_is_read_in_parts_has_all_its_outputs_in_main(tmp_path):
    floats, graph, result = (
        "attr { key: 'T' value { type: DT_FLOAT } }",
        tmp_path / "model.pbtxt",
        tmp_path / "model.mlir",
    )
    scalar = "op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'shape' value { shape {} } }"
    graph.write_text(f"""
        versions {{ producer: 1000 }}
        node {{ name: 'a' {scalar} }}
        node {{ name: 'b' {scalar} }}
        node {{ name: 'finite' op: 'IsFinite' input: 'b' {floats} }}
        node {{ name: 'check' op: 'Assert' input: ['finite', 'b'] attr {{ key: 'T' value {{ list {{ type: DT_FLOAT }} }} }} }}
        node {{ name: 'sine' op: 'Sin' input: 'a' {floats} }}
        node {{ name: 'sum' op: 'AddV2' input: ['sine', 'b', '^check'] {floats} }}""")
    assert len(tfcall_opt.load(graph, outputs=["sum", "sine"]).op.find("func.func")) == 2
    assert command(graph, "--outputs=sum,sine", PASS, "--check", "-o", result)[0] == 0
    assert ends(result) == {"main": [["a", "b"], ["sum", "sine"]]}
    assert result.read_text().count("stablehlo.sine") == 1


def test_written_variables_are_refused_or_carried(tmp_path):
    result = tmp_path / "model.mlir"
    status, said = command(MODELS / "counter", PASS, "-o", result)
    assert (status, result.exists()) == (1, False)
    assert "state=ends" in said
    assert command(MODELS / "counter", f"{PASS}=state=ends", "--check", "-o", result)[0] == 0
    assert ends(result) == {
        "add": [["step", "count"], ["twice", "count_out"]],
        "peek": [["count_"], ["count"]],
    }
    assert "tfcall.first_value = dense<7>" in result.read_text()


def test_the_default_signature_is_main_whatever_else_has_that_name():
    functions = [
        f"""func.func @{name}(%x: tensor<f32> {{tf_saved_model.index_path = ["x"]}}) -> (tensor<f32> {{tf_saved_model.index_path = ["y"]}}) attributes {{tf_saved_model.exported_names = {keys}}} {{
          %0 = "tf.{op}"(%x) : (tensor<f32>) -> tensor<f32>
          return %0 : tensor<f32>
        }}"""
        for name, keys, op in [("main", '["other"]', "Sin"), ("f", '["alias", "serving_default"]', "Cos")]
    ]
    module = tfcall_opt.parse(f"module attributes {{tf_saved_model.semantics}} {{ {' '.join(functions)} }}")
    module.run("convert-tf-to-stablehlo")
    found = {f.attribute("sym_name"): f.body.first.name for f in module.op.find("func.func")}
    assert found == {"other": "stablehlo.sine", "main": "stablehlo.cosine", "alias": "stablehlo.cosine"}


def test_check_sees_a_wrong_result(tmp_path):
    result = tmp_path / "model.mlir"
    assert command(MODELS / "affine", PASS, "-o", result)[0] == 0
    result.write_text(result.read_text().replace("stablehlo.maximum", "stablehlo.minimum"))
    status, said = command(result, "--check-against", MODELS / "affine", "-o", tmp_path / "copy.mlir")
    assert status == 4
    assert "the output 'y'" in said


def test_check_says_what_it_lacks(tmp_path, monkeypatch):
    status, said = command(
        MODELS / "lookups", f"{PASS}=partial=true", "--check", "-o", tmp_path / "model.mlir"
    )
    assert (status, "which is not converted" in said) == (1, True)
    monkeypatch.setitem(sys.modules, "jax", None)
    status, said = command(MODELS / "affine", PASS, "--check", "-o", tmp_path / "model.mlir")
    assert (status, "pip install '.[stablehlo]'" in said) == (1, True)
