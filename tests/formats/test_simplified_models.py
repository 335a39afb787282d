"""--freeze --simplify, from a model's files to the files that are written."""

import pytest
from graphs import (
    MODELS,
    ancestors,
    as_graphdef,
    by_name,
    graph,
    load_graph,
    meta_graph,
    ops_run_by,
    placeholder,
    saved,
    shape,
    typed,
)

import tfcall_opt
from tfcall_opt.formats.tensorflow.proto.tensors import tensor_from_proto

SMALL = "freeze,simplify"


def frozen(name, folder, pipeline=SMALL, **choice):
    return as_graphdef(tfcall_opt.load(MODELS / name, **choice), folder, pipeline)


def test_a_dense_layer_is_three_ops_on_its_weights(tmp_path):
    written = frozen("affine", tmp_path)
    assert ops_run_by(written, "y") == ["BiasAdd", "Const", "Const", "MatMul", "Placeholder", "Relu"]
    weights = [
        tensor_from_proto(n.attr["value"].tensor).array().tolist() for n in written.node if n.op == "Const"
    ]
    assert sorted(weights, key=str) == [[0.5, -0.5], [[1, 2], [3, 4]]]


def test_input_shapes_reach_the_placeholder(tmp_path):
    written = frozen("affine", tmp_path, "freeze,simplify{input-shapes=x:5x2}")
    assert [axis.size for axis in by_name(written)["x"].attr["shape"].shape.dim] == [5, 2]


def test_a_counter_goes_on_counting(tmp_path):
    meta = meta_graph(saved(tfcall_opt.load(MODELS / "counter"), tmp_path, SMALL))
    twice, count = meta.signature_def["add"].outputs["twice"], meta.signature_def["peek"].outputs["count"]
    assert "AssignAddVariableOp" in ops_run_by(meta.graph_def, twice.name)
    assert "ReadVariableOp" in ops_run_by(meta.graph_def, count.name)


def test_tables_are_still_filled(tmp_path):
    written = frozen("lookups", tmp_path)
    assert "LookupTableFindV2" in ops_run_by(written, "id")
    assert ops_run_by(written, "init_all_tables").count("LookupTableImportV2") == 2


def test_a_v1_loop_stays_and_its_variable_goes(tmp_path):
    ops = ops_run_by(frozen("version_one", tmp_path), "y")
    assert {"LoopCond", "Mul"} <= {*ops}
    assert "VariableV2" not in ops


@pytest.mark.parametrize("name", sorted(path.name for path in MODELS.iterdir()))
def test_a_second_run_on_what_was_written_changes_nothing(tmp_path, name):
    source, results = MODELS / name, []
    for turn in ("first", "second"):
        source = saved(tfcall_opt.load(source), tmp_path / turn, SMALL)
        meta = meta_graph(source)
        outputs = [
            info.name for _, s in sorted(meta.signature_def.items()) for _, info in sorted(s.outputs.items())
        ]
        results.append([ops_run_by(meta.graph_def, output) for output in outputs])
    assert results[0] == results[1]


def convolution(channels):
    def image(name, *sizes):
        return placeholder(name, shape=shape(*sizes))

    options = {"strides": {"list": {"i": [1] * 4}}, "padding": {"s": b"SAME"}}
    return graph(
        image("x", 1, 8, 8, channels),
        image("weights", 1, 1, 2, 4),
        image("bias", 4),
        typed("conv", "Conv2D", "x", "weights", **options),
        typed("y", "BiasAdd", "conv", "bias"),
    )


@pytest.mark.parametrize(
    ("channels", "pipeline", "is_guarded"), [(4, "flatten", True), (2, "flatten", False), (4, "", False)]
)
def test_tensorflow_may_not_fuse_a_grouped_convolution(tmp_path, channels, pipeline, is_guarded):
    written = as_graphdef(load_graph(tmp_path, convolution(channels)), tmp_path, pipeline)
    assert ("_grappler_do_not_remove" in by_name(written)["conv"].attr) == is_guarded


LOOP = """
module attributes {tf_saved_model.semantics} {
  func.func @serve(%x: tensor<i1> {tf_saved_model.index_path = ["x"]}) -> (tensor<i1> {tf_saved_model.index_path = ["y"]})
      attributes {tf_saved_model.exported_names = ["serving_default"]} {
    %0 = "tf.While"(%x) <{cond = @again, body = @step, is_stateless = false}> {_lower_using_switch_merge = true}
      : (tensor<i1>) -> tensor<i1>
    return %0 : tensor<i1>
  }
  func.func private @again(%x: tensor<i1>) -> tensor<i1> {
    return %x : tensor<i1>
  }
  func.func private @step(%x: tensor<i1>) -> tensor<i1> {
    EFFECT
    %0 = "tf.LogicalNot"(%x) : (tensor<i1>) -> tensor<i1>
    return %0 : tensor<i1>
  }
}
"""


@pytest.mark.parametrize("effect", ["", '"tf.Assert"(%x, %x) : (tensor<i1>, tensor<i1>) -> ()'])
def test_a_frozen_loop_is_lowered_only_for_its_effects(tmp_path, effect):
    written = as_graphdef(tfcall_opt.parse(LOOP.replace("EFFECT", effect)), tmp_path)
    [loop] = [node for node in written.node if node.op == "While"]
    assert ("_lower_using_switch_merge" in loop.attr) == bool(effect)


SHARED_CONSTANT = """
func.func @main(%x: tensor<f32>) -> tensor<f32> attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %two = "tf.Const"() <{value = dense<2.0> : tensor<f32>}> : () -> tensor<f32>
  %0 = tf_executor.graph {
    %inside, %entered = tf_executor.Enter %x frame "loop" : tensor<f32>
    %sum, %added = tf_executor.island {
      %1 = "tf.Sin"(%two) : (tensor<f32>) -> tensor<f32>
      %2 = "tf.AddV2"(%inside, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      tf_executor.yield %2 : tensor<f32>
    }
    %outside, %left = tf_executor.Exit %sum : tensor<f32>
    tf_executor.fetch %outside : tensor<f32>
  }
  return %0 : tensor<f32>
}
"""


def test_a_constant_that_a_v1_loop_shares_is_copied_into_its_frame(tmp_path):
    written = as_graphdef(tfcall_opt.parse(SHARED_CONSTANT), tmp_path)
    [sine] = [node for node in written.node if node.op == "Sin"]
    for source in ancestors(written, sine.name).values():
        assert source.op == "Placeholder" or "Enter" in ops_run_by(written, source.name)
