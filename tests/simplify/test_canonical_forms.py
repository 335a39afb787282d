"""The patterns that give an op's later version, or one op for several, keep the answer."""

import numpy
import pytest
from layers import normal, simplified

import tfcall_opt


def columns(tf, x, name, count):
    """The op meets the first `count` of three columns."""
    parts = tf.op("Split", 1, x, num_split=3)
    return tf.ConcatV2(
        *[tf.op(name, part, at + 2.0)[0] if at < count else part for at, part in enumerate(parts)], 1
    )


def bitcast(tf, x, *types):
    for type in types:
        x = tf.Bitcast(x, type=type)
    return x


def normalized(tf, x):
    return tf.FusedBatchNorm(
        x, normal(3), normal(3), normal(3), abs(normal(3)), is_training=False, epsilon=0.5
    )


CASES = {
    "diagonal": ("3", lambda tf, x: tf.MatrixDiag(x), "MatrixDiagV3"),
    "set diagonal": ("2x3", lambda tf, x: tf.MatrixSetDiag(x, normal(2)), "MatrixSetDiagV3"),
    "set band": ("3x3", lambda tf, x: tf.MatrixSetDiagV2(x, normal(3, 3), [-1, 1]), "MatrixSetDiagV3"),
    "batch to space": ("4x1x1x2", lambda tf, x: tf.BatchToSpace(x, [[0, 0], [0, 1]], block_size=2), "BatchToSpaceND"),
    "batch norm": ("1x2x2x3", normalized, "FusedBatchNormV3"),
    "capped at six": ("50", lambda tf, x: tf.Relu(tf.Minimum(tf.Mul(x, 9), 6)), "Mul Relu6"),
    "capped at five": ("50", lambda tf, x: tf.Relu(tf.Minimum(tf.Mul(x, 9), 5)), "Mul Minimum Relu"),
    "cap that widens": ("1", lambda tf, x: tf.Relu(tf.Minimum(x, [6, 6])), "Minimum Relu"),
    "negated parts": ("3", lambda tf, x: tf.ConcatV2(tf.Neg(x), tf.Neg(tf.Sin(x)), 0), "Sin ConcatV2 Neg"),
    "one negated part": ("3", lambda tf, x: tf.ConcatV2(tf.Neg(x), x, 0), "Neg ConcatV2"),
    "negated rows": ("2x3", lambda tf, x: tf.Mul(*map(tf.Neg, tf.op("Unpack", x, num=2))), "Neg Unpack Mul"),
    "all columns": ("2x3", lambda tf, x: columns(tf, x, "AddV2", 3), "Split ConcatV2 AddV2"),
    "most columns": ("2x3", lambda tf, x: columns(tf, x, "Sub", 2), "Split ConcatV2 Sub"),
    "most columns scaled": ("2x3", lambda tf, x: columns(tf, x, "Mul", 2), "Split ConcatV2 Mul"),
    "wide columns": ("2x6", lambda tf, x: columns(tf, x, "Mul", 3), "Split Mul Mul Mul ConcatV2"),
    "two bitcasts": ("2", lambda tf, x: bitcast(tf, x, "int32", "uint8"), "Bitcast"),
    "two changes of width": ("2", lambda tf, x: bitcast(tf, x, "int16", "uint8"), "Bitcast Bitcast"),
    "zero that guards": ("2", lambda tf, x: tf.DivNoNan(x, [0, 0]), ""),
    "zero that is divided": ("2", lambda tf, x: tf.MulNoNan(numpy.zeros(2, "f"), x), "MulNoNan"),
    "power of zero": ("2", lambda tf, x: tf.Pow(x, 0), ""),
    "no elements": ("0x2", lambda tf, x: tf.Mul(x, x), ""),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_the_answer_stays_and_these_ops_are_left(case):
    shape, layers, left = CASES[case]
    assert simplified(shape, layers, "canonicalize")[1] == left


@pytest.mark.parametrize(("name", "is_renewed"), [("words", True), ("", False)])
def test_only_a_named_table_can_be_made_anew(name, is_renewed):
    text = f"""func.func @f() -> tensor<i64> {{
      %t = "tf.HashTable"() {{key_dtype = i64, value_dtype = i64, shared_name = "{name}"}} : () -> tensor<*x!tf_type.stringref>
      %n = "tf.LookupTableSize"(%t) : (tensor<*x!tf_type.stringref>) -> tensor<i64>
      return %n : tensor<i64>
    }}"""
    assert ("tf.LookupTableSizeV2" in tfcall_opt.optimize(text, "canonicalize")) == is_renewed


@pytest.mark.parametrize("is_assigned", [False, True])
def test_a_variable_has_its_type_s_shape_unless_it_is_assigned(is_assigned):
    handle = "tensor<!tf_type.resource<tensor<2xf32>>>"
    assignment = f'"tf.AssignVariableOp"(%v, %x) : ({handle}, tensor<?xf32>) -> ()' * is_assigned
    text = f"""func.func @f(%v: {handle}, %x: tensor<?xf32>) -> tensor<1xi32> {{
      {assignment}
      %s = "tf.VariableShape"(%v) : ({handle}) -> tensor<1xi32>
      return %s : tensor<1xi32>
    }}"""
    assert ("tf.VariableShape" in tfcall_opt.optimize(text, "canonicalize")) == is_assigned


def test_only_an_empty_initializer_goes():
    text = """module attributes {tf_saved_model.semantics} {
      "tf_saved_model.session_initializer"() {initializers = [@idle, @busy]} : () -> ()
      func.func @idle() attributes {tf_saved_model.exported_names = ["a"]} { return }
      func.func @busy() attributes {tf_saved_model.exported_names = ["b"]} {
        "tf.Work"() : () -> ()
        return
      }
    }"""
    result = tfcall_opt.optimize(text, "canonicalize")
    assert "initializers = [@busy]" in result and "@idle" not in result
    assert "initializer" not in tfcall_opt.optimize(
        text.replace('"tf.Work"() : () -> ()', ""), "canonicalize"
    )


def test_a_later_version_keeps_an_attribute_that_is_empty():
    scalar = "tensor<f32>"
    text = f"""func.func @f(%x: {scalar}) -> {scalar} {{
      %0 = "tf.XlaReduce"(%x, %x) {{dimensions_to_reduce = [], reducer = @first}} : ({scalar}, {scalar}) -> {scalar}
      return %0 : {scalar}
    }}
    func.func private @first(%a: {scalar}, %b: {scalar}) -> {scalar} {{ return %a : {scalar} }}"""
    result = tfcall_opt.optimize(text, "canonicalize")
    assert "tf.XlaVariadicReduceV2" in result and "dimensions_to_reduce = []" in result
