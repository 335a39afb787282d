"""Branches, loops, calls and the lists that pass through them."""

import re

import numpy
import pytest
from in_xla import answers, assert_runs_alike, converted, floats

import tfcall_opt
from tfcall_opt.interpreter.values import RequestError

TYPES = {
    "N": "tensor<i32>",
    "B": "tensor<i1>",
    "S": "tensor<2xi32>",
    "V": "tensor<?xf32>",
    "M": "tensor<?x?xf32>",
    "L": "tensor<!tf_type.variant<tensor<?xf32>>>",
}


def spelled(text):
    """With a capital letter for each type, and `%3` for a constant in any function that names it."""
    functions = []
    for function in re.split(r"(?m)^(?=func\.func)", text):
        head, brace, body = function.partition("{\n")
        constants = [
            f'  %{n} = "tf.Const"() {{value = dense<{n.replace("m", "-")}> : N}} : () -> N\n'
            for n in sorted({*re.findall(r"%(m?\d+)\b", body)})
        ]
        functions.append(head + brace + "".join(constants) + body)
    return re.sub(r"\b[A-Z]\b", lambda found: TYPES[found[0]], "".join(functions))


def loop(make, write='"tf.TensorListSetItem"(%out, %i, %next)', carry="%next", test="%below"):
    """Running totals of the rows of %x, as Keras's recurrent layers spell them."""
    return spelled(f"""
func.func @main(%x: M) -> (M, V) {{
  %shape = "tf.Shape"(%x) : (M) -> S
  %count = "tf.GatherV2"(%shape, %0, %0) : (S, N, N) -> N
  %rows = "tf.TensorListFromTensor"(%x, %m1) : (M, N) -> L
  %first = "tf.Sum"(%x, %0) : (M, N) -> V
  %blank = {make} : (N, N) -> L
  %r:5 = "tf.While"(%0, %first, %blank, %rows, %count) {{cond = @test, body = @body, is_stateless = true, shape_invariant}} : (N, V, L, L, N) -> (N, V, L, L, N)
  %known = "tf.Shape"(%first) : (V) -> tensor<1xi32>
  %all = "tf.TensorListStack"(%r#2, %known) : (L, tensor<1xi32>) -> M
  return %all, %r#1 : M, V
}}
func.func private @test(%i: N, %total: V, %out: L, %rows: L, %count: N) -> B {{
  %below = "tf.Less"(%i, %count) : (N, N) -> B
  %most = "tf.ArgMax"(%total, %0) : (V, N) -> N
  %wanted = "tf.NotEqual"(%most, %1) : (N, N) -> B
  %both = "tf.LogicalAnd"(%below, %wanted) : (B, B) -> B
  return {test} : B
}}
func.func private @body(%i: N, %total: V, %out: L, %rows: L, %count: N) -> (N, V, L, L, N) {{
  %row = "tf.TensorListGetItem"(%rows, %i, %m1) : (L, N, N) -> V
  %next = "tf.AddV2"(%total, %row) : (V, V) -> V
  %longer = "tf.ConcatV2"(%total, %row, %0) : (V, V, N) -> V
  %written = {write} : (L, N, V) -> L
  %j = "tf.AddV2"(%i, %1) : (N, N) -> N
  return %j, {carry}, %written, %rows, %count : N, V, L, L, N
}}""")


RESERVED, EMPTY = '"tf.TensorListReserve"(%m1, %count)', '"tf.TensorListReserve"(%m1, %0)'
GROWING = '"tf.TensorListSetItem"(%out, %i, %next) {resize_if_index_out_of_bounds = true}'
ROWS = [[floats(4, 3)], [floats(0, 2)]]


@pytest.mark.parametrize(
    "text", [loop(RESERVED), loop(EMPTY, GROWING), loop(RESERVED, GROWING, test="%both")]
)
def test_a_list_takes_its_items_sizes_from_the_loop_that_fills_it(text):
    assert_runs_alike(text, *ROWS)


@pytest.mark.parametrize(
    "text", [loop(RESERVED, carry="%longer"), loop(EMPTY, GROWING, test="%both")], ids=["tensor", "list"]
)
def test_a_loop_that_changes_a_size_is_refused_or_left(text):
    with pytest.raises(tfcall_opt.OptError, match="changes its shape from round to round"):
        converted(text)
    module = tfcall_opt.parse(text)
    module.run("convert-tf-to-stablehlo{partial=true}")
    assert {"tf.While", "tf.TensorListStack", "stablehlo.reduce"} <= {op.name for op in module.op.walk()}


def test_an_item_that_turns_out_smaller_than_its_row_is_rejected():
    text = spelled("""
func.func @main(%x: M, %y: V, %i: N) -> (V, M) {
  %rows = "tf.TensorListFromTensor"(%x, %m1) : (M, N) -> L
  %sum = "tf.AddV2"(%x, %y) : (M, V) -> M
  %written = "tf.TensorListSetItem"(%rows, %i, %y) : (L, N, V) -> L
  %first = "tf.TensorListGetItem"(%written, %0, %m1) : (L, N, N) -> V
  return %first, %sum : V, M
}""")
    assert_runs_alike(text, [floats(2, 3), floats(3), numpy.int32(0)])
    with pytest.raises(RequestError):
        answers(converted(text), floats(2, 3), floats(1), numpy.int32(0))


def branch(test):
    return spelled(f"""
func.func @main(%x: V, %n: N) -> (V, V) {{
  %size = "tf.Size"(%x) : (V) -> N
  %test = "tf.Greater"({test}, %2) : (N, N) -> B
  %a = "tf.If"(%test, %x) {{then_branch = @negated, else_branch = @doubled, is_stateless = true}} : (B, V) -> V
  %b = "tf.Case"(%n, %a) {{branches = [@negated, @sine, @squared], is_stateless = true}} : (N, V) -> V
  return %a, %b : V, V
}}
func.func private @doubled(%x: V) -> V {{
  %y = "tf.ConcatV2"(%x, %x, %0) : (V, V, N) -> V
  return %y : V
}}
""") + "".join(
        spelled(
            f'func.func private @{name}(%x: V) -> V {{\n %y = "tf.{op}"(%x) : (V) -> V\n return %y : V\n}}\n'
        )
        for name, op in {"negated": "Neg", "sine": "Sin", "squared": "Square"}.items()
    )


def test_branches_may_differ_in_size_if_sizes_choose():
    assert_runs_alike(branch("%size"), [floats(2), numpy.int32(1)], [floats(5), numpy.int32(-1)])
    with pytest.raises(tfcall_opt.OptError, match="its branches give tensors of different shapes"):
        converted(branch("%n"))


CALLS = spelled("""
func.func @main(%x: V) -> (V, V) {
  %a = "tf.PartitionedCall"(%x) {f = @doubled} : (V) -> V
  %b = "tf.PartitionedCall"(%a) {f = @doubled} : (V) -> V
  %size = "tf.Size"(%b) : (V) -> N
  %c = "tf.PartitionedCall"(%size) {f = @ramp} : (N) -> V
  return %b, %c : V, V
}
func.func private @doubled(%x: V) -> V attributes {tf._noinline = true} {
  %y = "tf.ConcatV2"(%x, %x, %0) : (V, V, N) -> V
  return %y : V
}
func.func private @ramp(%count: N) -> V attributes {tf._noinline = true} {
  %r = "tf.Range"(%0, %count, %1) : (N, N, N) -> tensor<?xi32>
  %y = "tf.Cast"(%r) : (tensor<?xi32>) -> V
  return %y : V
}""")


def test_a_call_stays_unless_it_is_given_a_size():
    text = assert_runs_alike(CALLS, [floats(3)])
    assert text.count("call @doubled") == 2
    assert "@ramp" not in text


def test_recursion_is_refused():
    text = CALLS.replace(
        '"tf.ConcatV2"(%x, %x, %0) : (tensor<?xf32>, tensor<?xf32>, tensor<i32>)',
        '"tf.PartitionedCall"(%x) {f = @doubled} : (tensor<?xf32>)',
    )
    with pytest.raises(tfcall_opt.OptError, match="it is recursive"):
        converted(text)
