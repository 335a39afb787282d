import pytest

import tfcall_opt
from tfcall_opt.analysis.effects import ELSEWHERE, Effects, effects_of, is_pure, is_removable
from tfcall_opt.ir.context import context_of

TYPES = {
    "x": "tensor<f32>",
    "i": "tensor<i32>",
    "n": "tensor<0xi32>",
    "p": "tensor<i1>",
    "v": "tensor<!tf_type.resource>",
    "r": "tensor<!tf_type.f32ref>",
    "s": "tensor<!tf_type.f32ref>",
}
FUNCTIONS = """
func.func private @pure(%v: tensor<!tf_type.resource>) { return }
func.func private @declared(tensor<!tf_type.resource>)
func.func private @reads(%v: tensor<!tf_type.resource>) {
  %0 = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<f32>
  return
}
func.func private @writes(%v: tensor<!tf_type.resource>) {
  "tf.DestroyResourceOp"(%v) : (tensor<!tf_type.resource>) -> ()
  "tf.PartitionedCall"(%v) {f = @leads_to_a_write} : (tensor<!tf_type.resource>) -> ()
  return
}
func.func private @leads_to_a_write(%v: tensor<!tf_type.resource>) {
  "tf.PartitionedCall"(%v) {f = @writes} : (tensor<!tf_type.resource>) -> ()
  return
}
func.func private @allocates(%v: tensor<!tf_type.resource>) {
  %0 = "tf.VarHandleOp"() : () -> tensor<!tf_type.resource>
  return
}
"""


def probe(name, operands, results="", attributes=""):
    arguments = ", ".join(f"%{name}: {type}" for name, type in TYPES.items())
    inputs, outputs = (", ".join(TYPES[letter] for letter in side) for side in (operands, results))
    op = f'"{name}"({", ".join("%" + letter for letter in operands)}) {{{attributes}}}'
    text = f"func.func @main({arguments}) {{\n{op} : ({inputs}) -> ({outputs})\nreturn\n}}{FUNCTIONS}"
    op = tfcall_opt.parse(text).op.find(name)[0]
    return op, context_of(op.block)


def effects(reads=(), writes=(), **flags):
    return Effects(frozenset(reads), frozenset(writes), **flags)


UNCONFIGURED = 'config = "", config_proto = "", executor_type = ""'
BRANCHES = "then_branch = @pure, else_branch = @{}, is_stateless = true"


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (("tf.Sin", "x", "x"), effects()),
        (("tf.ReadVariableOp", "v", "x"), effects(reads=[0])),
        (("tf.AssignVariableOp", "vx"), effects(writes=[0])),
        (("tf.ResourceScatterNdMax", "vix"), effects(writes=[0])),
        (("tf.AddV2", "xr", "x"), effects(reads=[1])),
        (("tf.AssignAdd", "rs", "r"), effects(reads=[1], writes=[0])),
        (("tf.IsVariableInitialized", "r", "p"), effects(reads=[0])),
        (("tf.VarHandleOp", "", "v"), effects(allocates=True)),
        (("tf.Placeholder", "", "x"), effects(allocates=True)),
        (("tf.RandomUniform", "n", "x"), effects(writes=[ELSEWHERE])),
        (("tf.Abort", ""), effects(is_unknown=True)),
        (("tf.IteratorGetNext", "v", "x"), effects(is_unknown=True)),
        (("tf.Custom", "x", "x"), effects(is_unknown=True)),
        (("tf.StatefulPartitionedCall", "v", "", f"f = @pure, {UNCONFIGURED}"), effects()),
        (("tf.LegacyCall", "v", "", "f = @declared"), effects(is_unknown=True)),
        (("tf.PartitionedCall", "v", "", "f = @reads"), effects(reads=[ELSEWHERE, 0])),
        (("tf.PartitionedCall", "v", "", "f = @allocates"), effects(allocates=True)),
        (("tf.PartitionedCall", "v", "", "f = @leads_to_a_write"), effects(writes=[ELSEWHERE, 0])),
        (("tf.If", "pv", "", BRANCHES.format("writes")), effects(writes=[ELSEWHERE, 0, 1])),
        (("tf.MapDefun", "v", "x", "f = #tf_type.func<@writes, {}>"), effects(writes=[ELSEWHERE, 0])),
    ],
)
def test_effects(op, expected):
    assert effects_of(*probe(*op)) == expected


def test_an_op_that_the_dialect_lacks_is_pure_but_left_alone():
    op, context = probe("tf.BesselJ0", "x", "x")
    assert effects_of(op, context).is_pure
    assert not is_pure(op, context)
    assert not is_removable(op, context)


@pytest.mark.parametrize(("stack", "calls"), [("%own", 0), ("%v", 1)])
def test_a_write_that_ends_with_its_function_keeps_no_call(stack, calls):
    v, i = TYPES["v"], TYPES["i"]
    module = tfcall_opt.parse(f"""
        func.func @main(%v: {v}, %i: {i}) {{
          "tf.PartitionedCall"(%v, %i) {{f = @push}} : ({v}, {i}) -> ()
          return
        }}
        func.func @push(%v: {v}, %i: {i}) {{
          %own = "tf.StackV2"(%i) {{elem_type = i32}} : ({i}) -> {v}
          %0 = "tf.StackPushV2"({stack}, %i) : ({v}, {i}) -> {i}
          return
        }}""")
    module.run("canonicalize")
    assert [len(module.op.find(name)) for name in ("tf.PartitionedCall", "tf.StackPushV2")] == [calls, 1]
