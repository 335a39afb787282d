"""Reading and editing branches, loops and calls."""

import pytest

import tfcall_opt
from tfcall_opt.dialects.tf import control_flow as flow
from tfcall_opt.ir.context import context_of

F, I, B = "tensor<2xf32>", "tensor<i32>", "tensor<i1>"  # noqa: E741
SHAPES = "output_shapes = [#tf_type.shape<2>, #tf_type.shape<>]"
LOOP = f"""
func.func @main(%x: {F}, %n: {I}, %p: {B}) -> {I} {{
  %0:2 = "tf.StatelessWhile"(%x, %n) {{cond = @c, body = @b, T = [f32, i32], {SHAPES},
    _read_only_resource_inputs = [1]}} : ({F}, {I}) -> ({F}, {I})
  return %0#1 : {I}
}}
func.func private @c(%x: {F}, %n: {I} {{tf.a}}) -> {I} {{ return %n : {I} }}
func.func private @b(%x: {F}, %n: {I}) -> ({F}, {I} {{tf.r}}) attributes {{
  tf._input_shapes = [#tf_type.shape<2>, #tf_type.shape<>]}} {{ return %x, %n : {F}, {I} }}
"""
REGION_LOOP = f"""
func.func @main(%x: {F}, %n: {I}, %p: {B}) -> {I} {{
  %0:2 = "tf.WhileRegion"(%x, %n) <{{is_stateless = true}}> ({{
  ^c(%a: {F}, %b: {I}):
    "tf.Yield"(%p, %a, %b) : ({B}, {F}, {I}) -> ()
  }}, {{
  ^b(%a: {F}, %b: {I}):
    "tf.Yield"(%a, %b) : ({F}, {I}) -> ()
  }}) : ({F}, {I}) -> ({F}, {I})
  return %0#1 : {I}
}}
"""
BRANCH = f"""
func.func @main(%x: {F}, %n: {I}, %p: {B}) -> {I} {{
  %0:2 = "tf.StatelessCase"(%n, %x, %n) {{branches = [@a, @b, @a], Tin = [f32, i32], Tout = [f32, i32]}}
    : ({I}, {F}, {I}) -> ({F}, {I})
  return %0#1 : {I}
}}
func.func private @a(%x: {F}, %n: {I}) -> ({F}, {I}) {{ return %x, %n : {F}, {I} }}
func.func private @b(%x: {F}, %n: {I}) -> ({F}, {I}) {{ return %x, %n : {F}, {I} }}
"""


def read(text):
    module = tfcall_opt.parse(text)
    [op] = module.op.find(*flow.CONTROL_FLOW)
    return module, op, flow.bodies_of(op, context_of(op.block).symbols)


def reread(module):
    return str(tfcall_opt.parse(str(module)))


@pytest.mark.parametrize("text", [LOOP, REGION_LOOP, BRANCH], ids=["loop", "region loop", "branch"])
def test_a_dropped_value_leaves_the_op_and_all_its_bodies(text):
    module, op, bodies = read(text)
    flow.keep_carried([op], bodies, [1], [1])
    assert [str(value.type) for value in flow.passed_values(op) + op.results] == [I, I]
    assert [len(body.blocks[0].arguments) for body in bodies] == [1] * len(bodies)
    assert reread(module).count("f32") == 1


def test_attributes_follow_the_values_that_they_describe():
    module, op, bodies = read(LOOP)
    flow.keep_carried([op], bodies, [1], [1])
    flow.add_arguments(op, bodies, [op.block.arguments[2]])
    text = reread(module)
    assert "T = [i32, i1]" in text and "_read_only" not in text
    assert text.count("_shapes = [#tf_type.shape<>, #tf_type.shape<>]") == 2
    assert f"@c(%arg0: {I} {{tf.a}}, %arg1: {B}) -> {I} " in text
    assert f"-> ({I} {{tf.r}}, {B})" in text and "return %arg0, %arg1 :" in text


def test_a_condition_that_yields_its_arguments_yields_a_new_one_too():
    module, op, bodies = read(REGION_LOOP)
    [[taken], _] = flow.add_arguments(op, bodies, [op.block.arguments[2]])
    assert op.body.terminator.operands[3] is taken and len(op.results) == 3
    reread(module)


def test_a_function_that_is_two_branches_is_edited_once():
    module, op, bodies = read(BRANCH)
    added = flow.add_arguments(op, bodies, [op.block.arguments[2]])
    [result] = flow.add_results(op, bodies, added)
    assert result is op.results[2]
    text = reread(module)
    assert "Tin = [f32, i32, i1], Tout = [f32, i32, i1]" in text
    assert text.count("return %arg0, %arg1, %arg2 :") == 2


def test_a_case_takes_its_last_branch_for_an_index_out_of_range():
    _, op, _ = read(BRANCH)
    assert [flow.chosen_body(op, index) for index in (-1, 0, 1, 2, 3)] == [2, 0, 1, 2, 2]
    assert flow.is_stateless(op)
