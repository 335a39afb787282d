"""What a loader does with a SavedModel, it does with the result too."""

import shutil
import struct

import pytest
from graphs import (
    FLOAT,
    INT,
    MODELS,
    SCALAR,
    STRING,
    ancestors,
    answer,
    array,
    as_graphdef,
    by_name,
    checkpoint,
    edited,
    function,
    graph,
    meta_graph,
    node,
    number,
    ops_run_by,
    placeholder,
    saved,
    saved_model,
    shape,
    shapes,
    signature,
    text,
    typed,
    variable,
)

import tfcall_opt
from tfcall_opt import OptError
from tfcall_opt.formats.tensorflow.proto.schema import VariableDef

X = placeholder("x", shape=SCALAR)
NEGATING = graph(X, typed("y", "Neg", "x"))


def nodes_in(*names):
    return {"node_list": {"value": names}}


def variables_in(name, initializer=""):
    listed = VariableDef(variable_name=f"{name}:0", initializer_name=initializer)
    return {"bytes_list": {"value": [listed.SerializeToString()]}}


def with_asset(folder, proto, content, **fields):
    """The tensor `path` is fed the name of its file, which exists if it has a `content`."""
    asset = {"filename": "a.txt", "tensor_info": {"name": "path:0"}}
    model = saved_model(folder, proto, asset_file_def=[asset], **fields)
    if content is not None:
        (model / "assets").mkdir()
        (model / "assets/a.txt").write_text(content)
    return model


@pytest.mark.parametrize("pipeline", ["", "freeze,simplify"])
def test_a_default_that_is_computed_from_another_input_is_kept(tmp_path, pipeline):
    mask = node("mask", "PlaceholderWithDefault", "sine", dtype=FLOAT, shape=SCALAR)
    proto = graph(X, typed("sine", "Sin", "x"), mask, typed("y", "Mul", "x", "mask"))
    module = tfcall_opt.load(saved_model(tmp_path, proto, inputs="x mask"))
    for written in meta_graph(saved(module, tmp_path, pipeline)).graph_def, as_graphdef(module, tmp_path):
        assert ops_run_by(written, "mask") == ["Placeholder", "PlaceholderWithDefault", "Sin"]
    assert answer(tmp_path / "out.pb", x=2.0) == {"y": pytest.approx(1.8185949)}


def test_without_an_init_op_local_variables_are_initialized(tmp_path):
    nodes = (
        X,
        variable("v"),
        number("two", 2),
        typed("set", "Assign", "v", "two"),
        typed("y", "Mul", "x", "v"),
    )
    model = saved_model(tmp_path, graph(*nodes), collection_def={"local_variables": variables_in("v", "set")})
    assert answer(saved(tfcall_opt.load(model), tmp_path), x=3.0) == {"y": 6}


@pytest.mark.parametrize(("update", "held"), [("AssignAdd", 7), ("AssignSub", 3), ("Assign", 2)])
def test_a_frozen_value_is_what_the_init_op_made_of_the_saved_one(tmp_path, update, held):
    nodes = X, variable("v"), number("two", 2), typed("set", update, "v", "two"), typed("y", "Mul", "x", "v")
    collections = {"variables": variables_in("v"), "saved_model_main_op": nodes_in("set")}
    model = saved_model(tmp_path, graph(*nodes), collection_def=collections)
    checkpoint(model / "variables/variables", v=5)
    assert "VariableV2" not in ops_run_by(as_graphdef(tfcall_opt.load(model), tmp_path, "freeze"), "y")
    assert answer(tmp_path / "out.pb", x=10.0) == {"y": 10 * held}


def test_a_cut_keeps_what_the_init_op_computes_its_variable_from(tmp_path):
    proto = graph(
        *(X, variable("saved"), variable("derived")),
        typed("read", "Identity", "saved"),
        node("whole", "Cast", "read", SrcT=FLOAT, DstT=INT),
        node("rounded", "Cast", "whole", SrcT=INT, DstT=FLOAT),
        typed("set", "Assign", "derived", "rounded"),
        typed("product", "Mul", "x", "derived"),
        typed("y", "AddV2", "product", "saved"),
    )
    collections = {"variables": variables_in("saved"), "saved_model_main_op": nodes_in("set")}
    model = saved_model(tmp_path, proto, collection_def=collections)
    checkpoint(model / "variables/variables", saved=5.5)
    assert answer(saved(tfcall_opt.load(model, outputs="product"), tmp_path), x=2.0) == {"product": 10}


@pytest.mark.parametrize(("factor", "stays"), [("x", False), ("count", True)])
def test_a_seed_counter_stays_only_if_its_count_is_used(tmp_path, factor, stays):
    name = "dropout/seed_generator_state"
    proto = graph(
        *(X, number("one", 1)),
        node(name, "VarHandleOp", dtype=FLOAT, shape=SCALAR, shared_name={"s": name.encode()}),
        node("count", "ReadVariableOp", name, dtype=FLOAT),
        typed("next", "AddV2", "count", "one"),
        node("advance", "AssignVariableOp", name, "next", dtype=FLOAT),
        typed("y", "Mul", "x", factor, "^advance"),
    )
    model = saved_model(tmp_path, proto, collection_def={"variables": variables_in(name)})
    checkpoint(model / "variables/variables", **{name: 5})
    written = meta_graph(saved(tfcall_opt.load(model), tmp_path, "freeze")).graph_def
    assert ("AssignVariableOp" in ops_run_by(written, "y")) == stays


HANDLE = "tensor<!tf_type.resource<tensor<f32>>>"


def initializer(name, op, operand):
    return f"""func.func @{name}() attributes {{tf_saved_model.exported_names = ["{name}"]}} {{
      %v = "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {HANDLE}
      %c = "tf.Const"() {{value = dense<{operand}> : tensor<f32>}} : () -> tensor<f32>
      "tf.{op}"(%v, %c) : ({HANDLE}, tensor<f32>) -> () loc("{name}")
      return
    }}"""


def test_an_initializer_waits_for_the_one_before_it(tmp_path):
    module = tfcall_opt.parse(f"""module attributes {{tf_saved_model.semantics}} {{
      "tf_saved_model.session_initializer"() {{initializers = [@first, @second]}} : () -> ()
      {initializer("first", "AssignVariableOp", 5.0)}
      {initializer("second", "AssignAddVariableOp", 2.0)}
      func.func @read() -> (tensor<f32> {{tf_saved_model.index_path = ["y"]}}) attributes {{tf_saved_model.exported_names = ["read"]}} {{
        %v = "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {HANDLE}
        %0 = "tf.ReadVariableOp"(%v) : ({HANDLE}) -> tensor<f32>
        return %0 : tensor<f32>
      }}
    }}""")
    written = saved(module, tmp_path)
    assert "first" in ancestors(meta_graph(written).graph_def, "second")
    assert answer(written) == {"y": 7}


def lookup(dtype, name=b"words"):
    """Column 1 of a file by column 0, with an offset of 100."""
    columns = {"key_index": {"i": 0}, "value_index": {"i": 1}, "offset": {"i": 100}}
    return graph(
        placeholder("x", STRING),
        text("path", b"a.txt"),
        node("table", "HashTableV2", key_dtype=STRING, value_dtype=dtype, shared_name={"s": name}),
        node("init_all_tables", "InitializeTableFromTextFileV2", "table", "path", **columns),
        array("absent", -1, "int32" if dtype is INT else "int64"),
        node("y", "LookupTableFindV2", "table", "x", "absent", Tin=STRING, Tout=dtype),
    )


@pytest.mark.parametrize(("dtype", "found"), [(INT, [101, 102]), ({"type": 9}, [1, 2])])
def test_a_vocabularys_offset_is_added_to_a_column_of_int32_alone(tmp_path, dtype, found):
    as_graphdef(tfcall_opt.load(with_asset(tmp_path, lookup(dtype), "a\t1\nb\t2\n")), tmp_path)
    assert answer(tmp_path / "out.pb", x=["a", "b"]) == {"y": found}


def test_any_shared_name_gives_a_valid_node_name(tmp_path):
    model = with_asset(tmp_path, lookup(INT, b"<lambda>_table>_<x>"), "a\t1\n")
    written = saved(tfcall_opt.parse(str(tfcall_opt.load(model))), tmp_path)
    assert [name for name in by_name(meta_graph(written).graph_def) if {*name} & {*"<>"}] == []


def test_a_saved_table_is_filled_by_the_init_op_which_outlives_saving_again(tmp_path):
    meta = meta_graph(saved(tfcall_opt.load(MODELS / "lookups"), tmp_path, "flatten"))
    [init] = meta.collection_def["saved_model_main_op"].node_list.value
    assert "MutableHashTableV2" in ops_run_by(meta.graph_def, init)
    assert answer(tmp_path / "out", word=["cat"])["seen"] == [3]


def test_a_missing_asset_that_no_op_opens_is_a_warning(tmp_path):
    module = tfcall_opt.load(with_asset(tmp_path, graph(*NEGATING.node, text("path", b"a.txt")), None))
    assert answer(saved(module, tmp_path), x=1.0) == {"y": -1}
    [warning] = module.warnings
    assert warning.endswith("the asset 'assets/a.txt' is missing; no op opens it")


def test_an_asset_in_a_variable_is_refused_as_a_file(tmp_path):
    proto = graph(
        text("path", b"a.txt"),
        node("held", "VarHandleOp", dtype=STRING, shape=SCALAR, shared_name={"s": b"held"}),
        node("set", "AssignVariableOp", "held", "path", dtype=STRING),
        node("name", "ReadVariableOp", "held", dtype=STRING),
        node("y", "ReadFile", "name"),
    )
    main = {"saved_model_main_op": nodes_in("set")}
    module = tfcall_opt.load(with_asset(tmp_path, proto, "hello", inputs="", collection_def=main))
    with pytest.raises(OptError, match=r"'assets/a\.txt' is a file, which a GraphDef cannot hold"):
        as_graphdef(module, tmp_path, "freeze")
    assert answer(saved(module, tmp_path)) == {"y": b"hello"}


def test_a_checkpoint_that_no_signature_needs_may_be_missing(tmp_path):
    model = edited(tmp_path, "version_one")
    shutil.rmtree(model / "variables")
    assert "scale" not in by_name(
        meta_graph(saved(tfcall_opt.load(model, signature="total"), tmp_path)).graph_def
    )
    with pytest.raises(OptError, match=r"variables\.index: error: cannot read"):
        tfcall_opt.load(model)


def test_the_meta_graph_without_tags_can_be_chosen(tmp_path):
    training = {"meta_info_def": {"tags": ["train"]}, "graph_def": NEGATING}
    model = saved_model(tmp_path, NEGATING, tags=(), others=[training])
    assert meta_graph(saved(tfcall_opt.load(model, tags=[""]), tmp_path)).meta_info_def.tags == []


def field(number, *parts):
    content = b"".join(parts)
    return bytes([number << 3 | 2, len(content)]) + content


def warm_up(key):
    """A record of a PredictionLog, whose request names a signature and feeds `x`."""
    log = field(6, field(1, field(1, field(3, key)), field(2, field(1, b"x"))))
    return struct.pack("<Q4x", len(log)) + log + bytes(4)


def test_one_warning_says_all_that_is_left_out(tmp_path):
    def twin(device):
        marks = {"api_implements": {"s": b"lstm"}, "api_preferred_device": {"s": device.encode()}}
        return function(f"On{device}", result="a", attr=marks)

    model = saved_model(
        tmp_path,
        graph(X, node("y", "OnCPU", "x"), functions=[twin("CPU"), twin("GPU")]),
        others=[{"meta_info_def": {"tags": ["eval"]}}],
        signature_def={key: signature("x", "y") for key in ("serving_default", "other")},
        collection_def={"train_op": nodes_in("y")},
    )
    (model / "assets.extra").mkdir()
    requests = "assets.extra/tf_serving_warmup_requests"
    (model / requests).write_bytes(warm_up(b"other") + warm_up(b"serving_default"))
    module = tfcall_opt.load(model, signature="serving_default")
    assert (saved(module, tmp_path) / requests).read_bytes() == warm_up(b"serving_default")
    assert module.warnings == [
        "warning: the result leaves out the MetaGraph 'eval'; the train op; the GPU twin of 'lstm';"
        " 1 warm-up request for a signature that is gone or changed"
    ]


def diagonal(offset, noted):
    """The shape of a matrix with `x` beside its diagonal, which TensorFlow notes as if x's size were -1."""
    return graph(
        placeholder("x", shape=shape(-1)),
        array("k", offset, "int32"),
        array("any", -1, "int32"),
        number("zero", 0),
        typed("matrix", "MatrixDiagV3", "x", "k", "any", "any", "zero", _output_shapes=shapes(noted, noted)),
        typed("negated", "Neg", "matrix", _output_shapes=shapes(noted, noted)),
        typed("y", "Shape", "negated", _output_shapes=shapes(2)),
    )


@pytest.mark.parametrize("offset", [1, 3, -2])
def test_a_shape_that_tensorflow_noted_wrongly_is_not_believed(tmp_path, offset):
    module = tfcall_opt.load(saved_model(tmp_path, diagonal(offset, abs(offset) - 1)))
    assert answer(saved(module, tmp_path, "simplify"), x=[1.0, 2.0]) == {"y": [2 + abs(offset)] * 2}


def test_nor_is_one_that_an_edit_left_stale(tmp_path):
    tiled = typed("tiled", "Tile", "x", "times", _output_shapes=shapes(4))
    nodes = (
        placeholder("x", shape=shape(2)),
        array("times", [3], "int32"),
        tiled,
        typed("y", "Shape", "tiled"),
    )
    module = tfcall_opt.load(saved_model(tmp_path, graph(*nodes)))
    assert answer(saved(module, tmp_path, "flatten"), x=[1.0, 2.0]) == {"y": [6]}


def test_a_shape_that_set_shape_promised_is_believed(tmp_path):
    [matrix] = tfcall_opt.load(saved_model(tmp_path, diagonal(1, 5))).op.find("tf.MatrixDiagV3")
    assert matrix.result.type.shape == (5, 5)
