"""What a lowering is written with: types, regions and functions from the builder, forms, and the conversion."""

import numpy
import pytest

import tfcall_opt
from support import ROOT
from tfcall_opt import Builder
from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.rewrite.conversion import Rules, Target, convert, refusal
from tfcall_opt.rewrite.expressions import need
from tfcall_opt.rewrite.match import Form, constant, near, once

X = numpy.float32([-1, 2, 3])


def main(*lines, result="%y"):
    """Each line is `name = Op(operands)`, on vectors of three floats, or a constant's `name = literal`."""
    body = []
    for line in lines:
        name, _, rest = line.partition(" = ")
        op, bracket, operands = rest.partition("(")
        types = ", ".join(["tensor<3xf32>"] * operands.count("%"))
        made = (
            f'"tf.{op}"({operands} : ({types})'
            if bracket
            else f'"tf.Const"() {{value = dense<{op}> : tensor<3xf32>}} : ()'
        )
        body.append(f'{name} = {made} -> tensor<3xf32> loc("{name[1:]}")')
    return tfcall_opt.parse(
        f"func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {{\n{chr(10).join(body)}\nreturn {result} : tensor<3xf32>\n}}"
    )


def returned(module):
    return module.op.find("func.return")[0].operands[0]


def names(module):
    return [op.name.removeprefix("tf.") for op in module.op.walk() if op.name.startswith("tf.")]


def answer(module, **more):
    return [array.tolist() for array in module.call({"input_0": X, **more}).values()]


@pytest.mark.parametrize(
    ("expression", "lines", "fits"),
    [
        (lambda tf, x: tf.Mul(x, tf.Sigmoid(x)), ["%s = Sigmoid(%x)", "%y = Mul(%s, %x)"], True),
        (lambda tf, x: tf.Sub(x, tf.Sigmoid(x)), ["%s = Sigmoid(%x)", "%y = Sub(%s, %x)"], False),
        (lambda tf, x: tf.Mul(x, tf.Sigmoid(x)), ["%n = Neg(%x)", "%s = Sigmoid(%n)", "%y = Mul(%x, %s)"], False),
        (lambda tf, x: tf["Sin Cos"](x) | tf.Tan(x), ["%y = Tan(%x)"], True),
        (lambda tf, x, c: tf.Mul(x, constant(c)), ["%c = 2.0", "%y = Mul(%c, %x)"], True),
        (lambda tf, x, c: tf.Mul(x, constant(c)), ["%y = Mul(%x, %x)"], False),
        (lambda tf, x, y: tf.Mul(once(tf.Sin(x)), y), ["%s = Sin(%x)", "%y = Mul(%s, %s)"], False),
        (lambda tf, x: tf.LeakyRelu(x, alpha=0.5), ["%y = LeakyRelu(%x)"], False),
        # A vector may widen the result, and so is no plain number.
        (lambda tf, x: tf.Mul(x, near(2)), ["%c = 2.0", "%y = Mul(%x, %c)"], False),
    ],
)  # fmt: skip
def test_a_form_matches_its_expression_alone(expression, lines, fits):
    module = main(*lines)
    found = Form(expression).match(returned(module))
    assert bool(found) == fits
    assert not found or found.x.op is None


def converted(module, rules, legal):
    target = Target(
        "Small", lambda op: not op.name.startswith("tf.") or op.name[3:] in legal.split(), [rules]
    )
    return convert(module.op, module._program.context, target)


def test_what_a_rule_makes_is_converted_in_turn():
    module, rules = main("%y = Square(%x)", "%unused = Sin(%x)"), Rules(Tf)
    rules("Square")(lambda tf, x: tf.Pow(x, 2))
    rules("Pow")(lambda tf, x, _: tf.Mul(x, x))
    assert converted(module, rules, "Mul Const") == []
    assert (names(module), answer(module)) == (["Mul"], [[1, 4, 9]])


def test_a_fusion_goes_before_the_plain_rule():
    module, rules = main("%n = Neg(%x)", "%y = AddV2(%n, %x)"), Rules(Tf)
    rules("AddV2")(lambda tf, x, y: tf.Add(x, y))
    rules.fuse(lambda tf, x, y: tf.AddV2(x, tf.Neg(y)))(lambda tf, x, y: tf.Sub(x, y))
    assert (converted(module, rules, "Add Sub"), names(module)) == ([], ["Sub"])


def test_a_rule_that_gives_up_leaves_nothing_and_the_error_has_every_reason():
    module, rules = main("%a = Sin(%x)", "%b = Sin(%a)", "%c = Cos(%b)", "%y = Tan(%c)"), Rules(Tf)
    rules("Sin")(lambda tf, x: (tf.Neg(x), need(False, "it is periodic")))
    rules("Cos")(lambda tf, x: tf.Neg(tf.Exp(x)))
    before = str(module)
    error = str(refusal(converted(module, rules, "Neg"), "Small", module.op.location))
    assert str(module) == before
    assert "4 ops cannot be converted to Small: tf.Sin, tf.Cos, tf.Tan" in error
    assert "tf.Sin (2 ops): it is periodic" in error
    assert "tf.Cos (1 op): it needs tf.Exp, and there is no rule for it" in error


def test_rules_that_lead_back_to_themselves_end():
    module, rules = main("%y = Neg(%x)"), Rules(Tf)
    rules("Neg")(lambda tf, x: tf.Neg(tf.Neg(tf.Neg(x))))
    assert [leftover.op.name for leftover in converted(module, rules, "")] == ["tf.Neg"]
    assert names(module) == ["Neg"]


def test_a_plugin_builds_regions_and_functions_and_changes_a_signature():
    module = main("%y = Square(%x)")
    [function], y = module.op.find("func.func"), returned(module)
    inside, build = Builder.inside(function), Builder.after(y.op)
    flag = inside.add_argument(build.tensor_type((), "bool"))
    negate = build.function("main", y.type)
    negate.returns(*negate.op("tf.Neg", *negate.arguments))
    then, otherwise = build.region(), build.region()
    then.op("tf.Yield", *then.op("func.call", y, callee=negate.name, types=[y.type]))
    otherwise.op("tf.Yield", y)
    inside.returns(
        y, *build.op("tf.IfRegion", flag, regions=[then, otherwise], types=[y.type], is_stateless=True)
    )
    module = tfcall_opt.parse(str(module))
    assert answer(module, input_1=True) == [[1, 4, 9], [-1, -4, -9]]
    assert answer(module, input_1=False) == [[1, 4, 9], [1, 4, 9]]


def test_attributes_are_listed_copied_and_removed():
    module = main("%y = LeakyRelu(%x)")
    old = returned(module).op
    old.set("alpha", 0.5)
    old.set("note", Builder.before(old).parse("#tf_type.shape<2x?>"))
    old.replace_with(Builder.before(old).op("tf.LeakyRelu", *old.operands, **old.attributes()))
    new = returned(module).op
    assert (new.attribute("note"), answer(module)) == ((2, None), [[-0.5, 2, 3]])
    new.remove("note")
    assert [*new.attributes()] == ["alpha"]


def test_a_replacement_of_a_narrower_type_keeps_the_module_valid(tool):
    text = """func.func @main(%x: tensor<4xf32>) -> tensor<*xf32> {
      %0 = "tf.Relu6"(%x) : (tensor<4xf32>) -> tensor<*xf32>
      return %0 : tensor<*xf32>
    }"""
    result = tool("--load-pass-plugin", ROOT / "docs/examples/expand_relu6.py", "--expand-relu6", input=text)
    assert (result.returncode, result.stderr) == (0, "")
    assert "tf.Relu6" not in result.stdout


@pytest.mark.parametrize("numbers", ["[1] x [0]", 3, {"lhs_contracting": [1]}])
def test_an_attribute_of_the_wrong_kind_is_an_error(numbers):
    y = returned(main("%y = Neg(%x)"))
    with pytest.raises((TypeError, ValueError), match=r"dot_dimension_numbers|lhs_contracting"):
        Builder.after(y.op).op("stablehlo.dot_general", y, y, types=[y.type], dot_dimension_numbers=numbers)
