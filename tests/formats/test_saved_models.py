import random
import shutil

import numpy
import pytest
from graphs import (
    FLOAT,
    INT,
    MODELS,
    ancestors,
    as_graphdef,
    by_name,
    edited,
    files_of,
    function,
    graph,
    load_graph,
    meta_graph,
    node,
    ops_run_by,
    placeholder,
    saved,
    shapes,
    typed,
)

import tfcall_opt
from oracle import assert_same_answers
from tfcall_opt import OptError
from tfcall_opt.formats.tensorflow.checkpoint.bundle import Checkpoint
from tfcall_opt.formats.tensorflow.proto.schema import SavedModel
from tfcall_opt.formats.tensorflow.proto.tensors import tensor_from_proto

NAMES = sorted(path.name for path in MODELS.iterdir())


def signatures(model):
    return {key: value for key, value in meta_graph(model).signature_def.items() if not key.startswith("__")}


def restored(model):
    """What loading stores, by variable or table."""
    stores = tfcall_opt.load(model).op.find("tf.AssignVariableOp", "tf.Assign", "tf.LookupTableImportV2")
    return {
        op.operands[0].op.attribute("shared_name"): [value.constant().tolist() for value in op.operands[1:]]
        for op in stores
        if op.parent.attribute("tf_saved_model.initializer_type") and op.operands[1].constant() is not None
    }


def test_restoring_gives_the_checkpoints_values():
    assert restored(MODELS / "affine") == {"weight": [[[1, 2], [3, 4]]], "bias": [[0.5, -0.5]]}
    assert restored(MODELS / "version_one") == {"scale": [2]}
    assert [[b"cat"], [3]] in restored(MODELS / "lookups").values()


@pytest.mark.parametrize("pipeline", ["", "flatten"])
@pytest.mark.parametrize("name", NAMES)
def test_signatures_and_values_are_kept_through_text(tmp_path, name, pipeline):
    written = saved(tfcall_opt.parse(str(tfcall_opt.load(MODELS / name))), tmp_path, pipeline)
    old, new = signatures(MODELS / name), signatures(written)
    # Two signatures of this model compute `y`, each from another input, so only one node can have the name.
    if name == "version_one":
        new["from_inner"].outputs["y"].name = "y:0"
    assert new == old
    assert meta_graph(written).meta_info_def.tags == ["serve"]
    assert restored(written) == restored(MODELS / name)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_input_gives_the_same_bytes(tool, tmp_path, name):
    for folder in "ab":
        assert tool(MODELS / name, "--flatten", "--emit=saved-model", "-o", folder).returncode == 0
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b")
    assert_same_answers(MODELS / name, tmp_path / "a")


def test_writing_leaves_the_module_as_it_was(tmp_path):
    module = tfcall_opt.load(MODELS / "lookups")
    before = str(module)
    saved(module, tmp_path)
    as_graphdef(module, tmp_path)
    assert str(module) == before


def test_only_the_functions_that_a_signature_reaches_are_read():
    text = str(tfcall_opt.load(MODELS / "counter", signature="peek"))
    assert "_peek_" in text
    assert "_add_" not in text
    assert "traced_save" not in text


def test_signatures_share_a_variable_and_an_output_waits_for_a_write(tmp_path):
    model = saved(tfcall_opt.load(MODELS / "counter"), tmp_path, "flatten")
    meta = meta_graph(model)
    assert [node.op for node in meta.graph_def.node].count("VarHandleOp") == 1
    assert "AssignAddVariableOp" in ops_run_by(
        meta.graph_def, meta.signature_def["add"].outputs["twice"].name
    )
    peek = meta.signature_def["peek"].outputs["count"].name
    assert "AssignAddVariableOp" not in ops_run_by(meta.graph_def, peek)
    assert Checkpoint(str(model / "variables/variables")).tensor("count").as_python() == 7


def test_an_inner_tensor_that_is_fed_becomes_a_placeholder(tmp_path):
    meta = meta_graph(saved(tfcall_opt.load(MODELS / "version_one"), tmp_path))
    assert by_name(meta.graph_def)["inner"].op == "Placeholder"
    assert "Abs" in ops_run_by(meta.graph_def, meta.signature_def["serving_default"].outputs["y"].name)
    assert "Abs" not in ops_run_by(meta.graph_def, meta.signature_def["from_inner"].outputs["y"].name)


def test_tags_choose_a_graph(tmp_path):
    written = saved(tfcall_opt.load(MODELS / "version_one", tags="train"), tmp_path)
    assert (meta_graph(written).meta_info_def.tags, [*signatures(written)]) == (["train"], ["only"])


def test_assets_and_extra_files_are_copied_and_fed(tmp_path):
    model = edited(tmp_path, "lookups")
    (model / "assets.extra").mkdir()
    (model / "assets.extra/warmup").write_text("requests")
    written = saved(tfcall_opt.load(model), tmp_path, "flatten")
    assert {name: data for name, data in files_of(written).items() if name.startswith("assets")} == {
        "assets/words.txt": b"the\ncat\nsat\n",
        "assets.extra/warmup": b"requests",
    }
    meta = meta_graph(written)
    [asset], [init] = meta.asset_file_def, meta.collection_def["saved_model_main_op"].node_list.value
    assert asset.filename == "words.txt"
    assert asset.tensor_info.name.removesuffix(":0") in ancestors(meta.graph_def, init)


def test_a_model_without_a_saver_is_restored_by_its_variables_names(tmp_path):
    assert restored(edited(tmp_path, "version_one", lambda meta: meta.ClearField("saver_def"))) == {
        "scale": [2]
    }


def test_a_custom_op_is_typed_by_the_model_and_keeps_its_definition(tmp_path):
    definition = {
        "name": "Fancy",
        "input_arg": [{"name": "features", "type_attr": "T"}],
        "output_arg": [{"name": "activations", "type_attr": "T"}],
        "attr": [{"name": "T", "type": "type"}],
    }

    def rename_relu(meta):
        meta.meta_info_def.stripped_op_list.op.add(**definition)
        for library_function in meta.graph_def.library.function:
            for relu in [other for other in library_function.node_def if other.op == "Relu"]:
                relu.op = "Fancy"

    module = tfcall_opt.load(edited(tmp_path, "affine", rename_relu))
    meta = meta_graph(saved(module, tmp_path, "flatten", runs=False))
    assert [op.name for op in meta.meta_info_def.stripped_op_list.op] == ["Fancy"]
    assert [node.attr["T"].type for node in meta.graph_def.node if node.op == "Fancy"] == [1]


def test_shapes_are_not_believed_once_a_placeholder_was_edited(tmp_path):
    def fix_batch(meta):
        for other in meta.graph_def.node:
            if other.name in ("raw", "inner"):
                other.attr["_output_shapes"].CopyFrom(node("", "", noted=shapes(1)).attr["noted"])

    module = tfcall_opt.load(edited(tmp_path, "version_one", fix_batch), signature="serving_default")
    assert module.op.find("tf.Abs")[0].result.type.shape is None


def test_a_graph_from_a_signature_is_named_by_its_keys(tmp_path):
    nodes = by_name(as_graphdef(tfcall_opt.load(MODELS / "affine"), tmp_path, "freeze,simplify"))
    assert [nodes[name].op for name in ("x", "y", "x_output")] == ["Placeholder", "Relu", "Identity"]
    assert [dim.size for dim in nodes["x"].attr["shape"].shape.dim] == [-1, 2]
    assert not any(name.startswith("^") for node in nodes.values() for name in node.input)


def table_contents(proto):
    nodes = ancestors(proto, "init_all_tables")
    columns = [node.input[1:3] for node in nodes.values() if node.op == "LookupTableImportV2"]
    values = [
        [tensor_from_proto(nodes[name].attr["value"].tensor).as_python().tolist() for name in pair]
        for pair in columns
    ]
    return sorted(values)


def test_a_graph_holds_the_tables_that_its_signature_uses(tmp_path):
    module = tfcall_opt.load(MODELS / "lookups")
    proto = as_graphdef(module, tmp_path, "freeze")
    assert table_contents(proto) == [[[b"cat"], [3]], [[b"the", b"cat", b"sat"], [0, 1, 2]]]
    assert "LookupTableImportV2" not in ops_run_by(proto, "id")
    other = tfcall_opt.load(MODELS / "lookups", signature="size")
    assert table_contents(as_graphdef(other, tmp_path)) == [[[b"big"], [9]]]


def test_the_table_initializer_outlives_another_pass_over_the_graph(tmp_path):
    proto = as_graphdef(tfcall_opt.load(MODELS / "lookups"), tmp_path, "freeze")
    again = as_graphdef(load_graph(tmp_path, proto, outputs="id"), tmp_path, "simplify")
    assert [[b"the", b"cat", b"sat"], [0, 1, 2]] in table_contents(again)
    assert "LookupTableImportV2" not in ops_run_by(again, "id")


def test_a_vocabulary_may_have_windows_line_ends_but_no_empty_line(tmp_path):
    model = edited(tmp_path, "lookups")
    (model / "assets/words.txt").write_bytes(b"a\r\nb")
    assert [[b"a", b"b"], [0, 1]] in table_contents(as_graphdef(tfcall_opt.load(model), tmp_path))
    (model / "assets/words.txt").write_bytes(b"a\n\nb\n")
    with pytest.raises(OptError, match=r"words\.txt: error: .*line 2 is empty"):
        as_graphdef(tfcall_opt.load(model), tmp_path)


def test_a_graph_cannot_hold_a_written_variable_or_two_signatures(tmp_path):
    module = tfcall_opt.load(MODELS / "counter")
    with pytest.raises(OptError, match="choose among 'add', 'peek' with --signature"):
        as_graphdef(module, tmp_path, "freeze")
    with pytest.raises(OptError, match=r"variable 'count'.*--emit=saved-model"):
        module.save(tmp_path / "out.pb", signature="add")


def test_a_frozen_graph_becomes_a_saved_model(tmp_path):
    module = load_graph(tmp_path, graph(placeholder("x"), typed("y", "Neg", "x")))
    [(key, signature)] = signatures(saved(module, tmp_path)).items()
    assert (key, signature.inputs["x"].name, signature.outputs["y"].name) == ("serving_default", "x:0", "y:0")


def test_a_graph_whose_variables_have_no_values_does_not(tmp_path):
    variable = node("v", "VariableV2", dtype=FLOAT, shape={"shape": {}})
    with pytest.raises(OptError, match="nothing gives the variable 'v' a value"):
        saved(load_graph(tmp_path, graph(variable, typed("y", "Neg", "v"))), tmp_path)


def test_nor_does_one_whose_table_nothing_fills(tmp_path):
    table = node("t", "HashTableV2", key_dtype=INT, value_dtype=INT)
    with pytest.raises(OptError, match="node 't': error: nothing fills this table"):
        saved(load_graph(tmp_path, graph(table, node("y", "LookupTableSizeV2", "t"))), tmp_path)


def test_global_tensors_go_to_the_checkpoint(tmp_path):
    handle = "tensor<!tf_type.resource<tensor<2xf32>>>"
    module = tfcall_opt.parse(f"""module attributes {{tf_saved_model.semantics}} {{
      "tf_saved_model.global_tensor"() {{is_mutable, sym_name = "w", type = tensor<2xf32>, value = dense<[1.0, 2.0]> : tensor<2xf32>}} : () -> ()
      func.func @f(%w: {handle} {{tf_saved_model.bound_input = @w}}) -> (tensor<2xf32> {{tf_saved_model.index_path = []}})
          attributes {{tf_saved_model.exported_names = ["read"]}} {{
        %0 = "tf.ReadVariableOp"(%w) : ({handle}) -> tensor<2xf32>
        return %0 : tensor<2xf32>
      }}
    }}""")
    written = saved(module, tmp_path)
    assert [*signatures(written)["read"].outputs] == ["output_0"]
    assert numpy.array_equal([*restored(written).values()], [[[1, 2]]])


def name_asset(filename):
    return lambda meta: setattr(meta.asset_file_def[0], "filename", filename)


@pytest.mark.parametrize(
    ("edit", "choice", "message"),
    [
        (None, {"signature": "sum"}, "no signature 'sum'; the model has 'serving_default', 'size'"),
        (None, {"tags": "gpu"}, "no graph has the tags 'gpu'; --tags can be 'serve'"),
        (lambda meta: meta.ClearField("signature_def"), {}, "has no signatures"),
        (lambda meta: meta.graph_def.ClearField("library"), {}, "is not in the graph's library"),
        (name_asset("other.txt"), {}, r"the asset '.*other\.txt' is missing"),
        (name_asset("../../secret"), {}, "leads outside the model's folder"),
        (name_asset("/secret"), {}, "leads outside the model's folder"),
    ],
)
def test_a_bad_model_or_choice_is_refused(tmp_path, edit, choice, message):
    with pytest.raises(OptError, match=f"saved_model.pb.*{message}"):
        tfcall_opt.load(edited(tmp_path, "lookups", edit), **choice)


def test_links_may_lead_only_where_the_graph_is_kept(tmp_path):
    model, store = edited(tmp_path, "lookups"), tmp_path / "store"
    store.mkdir()
    words, proto = model / "assets/words.txt", model / "saved_model.pb"
    words.symlink_to(words.rename(store / "1"))
    with pytest.raises(OptError, match="leads outside"):
        tfcall_opt.load(model)
    proto.symlink_to(proto.rename(store / "2"))
    assert (saved(tfcall_opt.load(model), tmp_path) / "assets/words.txt").read_text() == "the\ncat\nsat\n"


def test_missing_variables_and_a_cut_graph_are_refused(tmp_path):
    model = edited(tmp_path, "affine")
    shutil.rmtree(model / "variables")
    with pytest.raises(OptError, match=r"variables\.index: error: cannot read"):
        tfcall_opt.load(model)
    (model / "saved_model.pb").write_bytes((model / "saved_model.pb").read_bytes()[:999])
    with pytest.raises(OptError, match="cut short or corrupt"):
        tfcall_opt.load(model)


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_graph_is_read_or_refused_but_never_crashes(tmp_path, name):
    model, choose, refused = edited(tmp_path, name), random.Random(0), 0
    whole = (model / "saved_model.pb").read_bytes()
    for _ in range(40):
        data = bytearray(whole)
        data[choose.randrange(len(data))] ^= 1 << choose.randrange(7)
        (model / "saved_model.pb").write_bytes(data)
        try:
            saved(tfcall_opt.load(model), tmp_path, runs=False)
        except OptError:
            refused += 1
    assert 0 < refused < 40


@pytest.mark.parametrize(("inside_a_call", "generators"), [(False, 1), (True, 2)])
def test_signatures_share_a_random_generator_only_if_they_did(tmp_path, inside_a_call, generators):
    tensor = {"dtype": 3, "tensor_shape": {"dim": [{"size": 0}]}}
    size = node("size", "Const", dtype=INT, value={"tensor": tensor})
    source = "size:output:0" if inside_a_call else "size"
    draw = node("draw", "RandomUniform", source, T=INT, dtype=FLOAT, seed={"i": 1}, seed2={"i": 2})
    if inside_a_call:
        nodes = [placeholder("x"), node("a", "Draw", "x"), node("b", "Draw", "x")]
    else:
        nodes = [placeholder("x"), size, draw, typed("a", "Identity", "draw"), typed("b", "Identity", "draw")]
    nodes += [typed(f"{key}_out", "Mul", key, "x") for key in "ab"]
    served = {
        key: {"inputs": {"x": {"name": "x:0"}}, "outputs": {"y": {"name": f"{key}_out:0"}}} for key in "ab"
    }
    proto = graph(*nodes, functions=[function("Draw", size, draw, result="draw:output:0")])
    (tmp_path / "saved_model.pb").write_bytes(
        SavedModel(meta_graphs=[{"graph_def": proto, "signature_def": served}]).SerializeToString()
    )
    module = tfcall_opt.load(tmp_path)
    module.run("flatten")
    for candidate in (module, tfcall_opt.parse(str(module))):
        written = meta_graph(saved(candidate, tmp_path)).graph_def
        assert [other.op for other in written.node].count("RandomUniform") == generators


def test_the_keys_of_a_dense_table_have_their_shape_hidden(tmp_path):
    module = tfcall_opt.load(MODELS / "lookups", signature="size")
    for store in module.op.find("tf.LookupTableImportV2"):
        store.set_operand(1, tfcall_opt.Builder.before(store).constant(numpy.array([[b"big"]], object)))
    nodes = by_name(as_graphdef(module, tmp_path))
    [keys] = [nodes[other.input[1]] for other in nodes.values() if other.op == "LookupTableImportV2"]
    assert (keys.op, keys.attr["shape"].shape.unknown_rank) == ("PlaceholderWithDefault", True)
