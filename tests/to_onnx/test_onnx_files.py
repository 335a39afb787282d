import os

import numpy
import onnx
import onnxruntime
import pytest

import tfcall_opt
from oracle import command
from support import ROOT
from tfcall_opt.formats.onnx import writer
from tfcall_opt.formats.output import files
from to_onnx.converted import converted, module_of, numbers
from tools.onnx_ops import PAGE, with_current_ops

MODELS = ROOT / "tests/formats/models"


def ends(listed):
    return {end.name: [d.dim_param or d.dim_value for d in end.type.tensor_type.shape.dim] for end in listed}


def test_ends_have_the_signatures_names_and_equal_sizes_share_one(path):
    status, _ = command(MODELS / "affine", "-o", path, "--check")
    model = onnx.load(path)
    assert (status, [(each.domain, each.version) for each in model.opset_import]) == (0, [("", 18)])
    assert ends(model.graph.input) == {"x": ["x_0", 2]}
    assert ends(model.graph.output) == {"x": ["x_0", 2], "y": ["x_0", 2]}


def test_a_written_variable_is_refused_or_handed_on(path):
    status, said = command(MODELS / "counter", "--signature=add", "-o", path)
    assert (status, "state=ends" in said, path.exists()) == (1, True, False)
    assert (
        command(MODELS / "counter", "--signature=add", "--convert-tf-to-onnx=state=ends", "-o", path)[0] == 0
    )
    request = {"step": numpy.array(2, "int32"), "count": numpy.array(5, "int32")}
    assert onnxruntime.InferenceSession(path).run(["twice", "count_out"], request) == [4, 7]


def test_one_error_lists_all_that_cannot_be_converted(path):
    def model(tf, texts, x):
        hashes = [tf.StringToHashBucketFast(texts, num_buckets=count) for count in (3, 5)]
        return [*hashes, tf.ArgMax(x, tf.cast(tf.Sum(hashes[0], [0]), "int32"))]

    path.write_text("old")
    with pytest.raises(tfcall_opt.OptError) as raised:
        module_of(model, "2x!tf_type.string", "2x2xf32").save(path)
    assert "tf.StringToHashBucketFast (2 ops): ONNX cannot hash a string" in str(raised.value)
    assert "tf.ArgMax (1 op): its axis is not a constant" in str(raised.value)
    assert path.read_text() == "old"


def test_the_parts_of_a_graph_are_one_model(path):
    part = """func.func @{0}(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32>
        attributes {{tf.entry_function = {{inputs = "{1}", outputs = "{0}_y"}}}} {{
      %0 = "tf.Sub"(%x, %y) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      return %0 : tensor<f32>
    }}"""
    tfcall_opt.parse(part.format("main", "a,b") + part.format("other", "c,a")).save(path)
    request = {name: numpy.array(number, "float32") for name, number in zip("abc", (1, 10, 100), strict=True)}
    assert onnxruntime.InferenceSession(path).run(["main_y", "other_y"], request) == [-9, 99]


def test_printed_onnx_ops_are_written_as_they_were(path):
    module = tfcall_opt.load(MODELS / "affine")
    module.run("convert-tf-to-onnx")
    path.with_suffix(".mlir").write_text(str(module))
    assert command(path.with_suffix(".mlir"), "-o", path, "--check-against", MODELS / "affine")[0] == 0


def test_a_large_constant_of_one_number_takes_no_room(path):
    converted(
        module_of(lambda tf, x: tf.Sub(x, numpy.full((300, 300), 2, "float32")), "?xf32"), path, [numbers(1)]
    )
    assert path.stat().st_size < 1000


@pytest.fixture
def large(monkeypatch):
    """A model that counts as too large for one file."""
    monkeypatch.setattr(writer, "MOST_BYTES", 5000)
    return lambda scale: module_of(
        lambda tf, x: tf.MatMul(tf.Relu(tf.MatMul(x, numbers(30, 50) * scale)), numbers(50, 40)), "?x30xf32"
    )


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_large_weights_go_beside_the_file(path, large):
    for scale in (1, 2):
        converted(large(scale), path)
        assert sorted(contents(path.parent)) == ["model.onnx", "model.onnx.data"]


@pytest.mark.parametrize("is_there", [False, True])
def test_a_failure_leaves_both_files_as_they_were(path, large, monkeypatch, is_there):
    if is_there:
        large(1).save(path)
    before, replace = contents(path.parent), os.replace

    def fail_for_the_model(source, target):
        if os.fspath(target) == os.path.realpath(path):
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(files.os, "replace", fail_for_the_model)
    with pytest.raises(tfcall_opt.OptError, match="No space"):
        large(2).save(path)
    assert contents(path.parent) == before


def test_the_list_of_ops_is_current():
    page = PAGE.read_text("utf-8")
    assert page == with_current_ops(page), "run python -m tools.onnx_ops"
