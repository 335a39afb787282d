import pytest

import tfcall_opt

MODULE = """
ml_program.global private mutable @state : f32
ml_program.global private @fixed(1.0 : f32) : f32
func.func @f(%flag: i1, %n: index, %x: f32) {{
  {}
  return
}}"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%0 = scf.if %flag -> f32 { scf.yield %x : f32 }", "region #1 to be one block"),
        ("scf.if %flag { scf.yield %x : f32 }", r"gives \[f32\], but 'scf.if' needs \[\]"),
        ('"scf.if"(%x) ({ scf.yield }, {}) : (f32) -> ()', "condition of type i1"),
        ("scf.for %i = %x to %x step %x : f32 {}", "one integer type"),
        ("%0 = scf.for %i = %n to %n step %n iter_args() -> f32 {}", "has types for 2"),
        ('"scf.for"(%n, %n, %n) ({ scf.yield }) : (index, index, index) -> ()', "region that takes"),
        ("scf.while : () -> () { scf.yield } do { scf.yield }", "ends with 'scf.condition'"),
        ("%0 = ml_program.global_load @f : f32", "not a global"),
        ("%0 = ml_program.global_load @state : i32", "has type f32"),
        ("%0 = ml_program.global_load_const @state : f32", "is mutable"),
        ("ml_program.global_store @fixed = %x : f32", "is not mutable"),
    ],
)
def test_a_malformed_op_is_refused_on_its_line(line, message):
    with pytest.raises(tfcall_opt.OptError, match=rf":5:\d+: error: .*{message}"):
        tfcall_opt.parse(MODULE.format(line))


def test_a_dot_algorithm_prints_the_same_on_a_second_run():
    text = """func.func @f(%a: tensor<2xf32>) {
      %0 = "stablehlo.dot_general"(%a, %a) <{dot_dimension_numbers = #stablehlo.dot<>, algorithm = #stablehlo.dot_algorithm<
        rhs_precision_type=bf16, lhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1,
        rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false
      >}> : (tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
      return
    }"""
    first = str(tfcall_opt.parse(text))
    assert "algorithm = <lhs_precision_type = tf32, rhs_precision_type = bf16, accumulation_type" in first
    assert str(tfcall_opt.parse(first)) == first


def test_an_alias_is_defined_after_those_inside_it():
    inner = "affine_map<(d0) -> (d0)>"
    text = f'"house.op"() {{a = distinct[0]<[distinct[1]<loc(fused<{inner}>["a"])>]>}} : () -> ()'
    first = str(tfcall_opt.parse(text))
    assert str(tfcall_opt.parse(first)) == first


def test_a_short_reduce_is_located_after_its_name():
    text = """func.func @f(%a: tensor<2xf32>, %b: tensor<f32>) {
%0 = stablehlo.reduce(%a init: %b) applies stablehlo.add across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
return }"""
    ops = tfcall_opt.parse(text).op.find("stablehlo.reduce", "stablehlo.add", "stablehlo.return")
    assert [str(op.location.resolve()) for op in ops] == ['loc("<input>":2:22)'] * 3
