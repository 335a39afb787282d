"""What other passes ask of shape inference."""

import pytest

import tfcall_opt
from tfcall_opt import OptError
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes, infer_shapes
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, AxisSize
from tfcall_opt.ir.context import context_of

NETWORK = """
func.func @serve(%x: tensor<?x?x8xf32>, %y: tensor<?x8xf32>, %w: tensor<8x3xf32>) -> tensor<*xf32> {
  %0 = "tf.Cast"(%x) : (tensor<?x?x8xf32>) -> tensor<*xf32>
  %1 = "tf.BatchMatMulV2"(%0, %w) : (tensor<*xf32>, tensor<8x3xf32>) -> tensor<*xf32>
  %2 = "tf.Shape"(%1) : (tensor<*xf32>) -> tensor<*xi32>
  %3:3 = "tf.Unpack"(%2) : (tensor<*xi32>) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>)
  %4 = "tf.Mul"(%3#0, %3#1) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
  %5 = "tf.Pack"(%4, %3#2) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
  %6 = "tf.Reshape"(%1, %5) : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
  %7 = "tf.AddV2"(%x, %y) : (tensor<?x?x8xf32>, tensor<?x8xf32>) -> tensor<*xf32>
  return %6 : tensor<*xf32>
}
"""

BRANCHES = """
func.func @main(%p: tensor<i1>, %x: tensor<2x3xf32>, %y: tensor<4x3xf32>) -> tensor<*xf32> {
  %0 = "tf.IfRegion"(%p) <{is_stateless = true}> ({
    "tf.Yield"(%x) : (tensor<2x3xf32>) -> ()
  }, {
    "tf.Yield"(%y) : (tensor<4x3xf32>) -> ()
  }) : (tensor<i1>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
"""


def read(text):
    module = tfcall_opt.parse(text)
    return module, module.op.body.first, context_of(module.op.body)


def test_sizes_are_traced_to_the_first_value_that_has_them():
    module, function, context = read(NETWORK)
    before, x, sizes = str(module), function.body.arguments[0], KnownSizes(context)
    [shape], [pack], [add] = map(function.find, ("tf.Shape", "tf.Pack", "tf.AddV2"))
    assert sizes.elements(shape.result) == (AxisSize(x, 0), AxisSize(x, 1), 3)
    assert sizes.elements(pack.result) == (UNKNOWN, 3)
    # Either operand's size may be 1, so the sum's is its own.
    assert sizes.shape(add.result) == (AxisSize(x, 0), AxisSize(add.result, 1), 8)
    assert str(module) == before


def test_given_shapes_reach_the_results_and_leave_no_cast():
    module, function, context = read(NETWORK)
    assert infer_shapes(module.op, context, {function.body.arguments[0]: (2, 5, None)})
    assert (
        "(%arg0: tensor<2x5x8xf32>, %arg1: tensor<?x8xf32>, %arg2: tensor<8x3xf32>) -> tensor<10x3xf32>"
        in str(module)
    )
    assert function.find("tf.Cast") == []
    assert infer_shapes(module.op, context) == 0


def test_a_given_shape_must_fit_the_argument():
    module, function, context = read(NETWORK)
    with pytest.raises(OptError, match=r"argument #0, which cannot have the shape \[2, 5, 9\]"):
        infer_shapes(module.op, context, {function.body.arguments[0]: (2, 5, 9)})


def test_a_stated_type_that_the_operands_contradict_is_an_error():
    module, _, context = read("""
func.func @main(%x: tensor<?x3xf32>) -> tensor<?x4xf32> {
  %0 = "tf.Sin"(%x) : (tensor<?x3xf32>) -> tensor<*xf32>
  %1 = "tf.Sin"(%0) : (tensor<*xf32>) -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}""")
    with pytest.raises(
        OptError, match=r"'tf.Sin' op gives a result of shape \[\?, 3\], but its type is tensor<\?x4xf32>"
    ):
        infer_shapes(module.op, context)


def test_branches_that_differ_give_what_they_share():
    module, _, context = read(BRANCHES)
    infer_shapes(module.op, context)
    assert "-> tensor<?x3xf32> {" in str(module)


def test_input_shapes_go_to_the_only_entry_function():
    text = f"module attributes {{tf.versions = {{}}}} {{{NETWORK}}}"
    assert "-> tensor<10x3xf32> {" in tfcall_opt.optimize(
        text, "tf-shape-inference{input-arg-shapes=2,5,8:?,8:8,3}"
    )
    two = text.replace("func.func", NETWORK.replace("@serve", "@other") + "func.func")
    with pytest.raises(OptError, match="only one entry function; the module has @other, @serve"):
        tfcall_opt.optimize(two, "tf-shape-inference{input-arg-shapes=2,5,8:?,8:8,3}")
