"""Each rule of the verifier, with the least input that breaks it."""

import re

import pytest

import tfcall_opt

TYPES = {
    "F": "tensor<f32>",
    "I": "tensor<i32>",
    "P": "tensor<i1>",
    "V": "tensor<2xf32>",
    "W": "tensor<3xf32>",
    "C": "!tf_executor.control",
    "R": "tensor<!tf_type.resource<tensor<f32>>>",
}
FUNCTIONS = """
func.func private @ff($F) -> $F
func.func private @fi($F) -> $I
func.func private @if($I) -> $F
func.func private @fp($F) -> $P
func.func private @f($F)
func.func private @v($V)
func.func private @w($W)
"""
CONFIG = 'config = "", config_proto = "", executor_type = ""'
YIELD, RETURN = '"tf.Yield"() : () -> ()', "tf_device.return"
PATH, EXPORTED = "tf_saved_model.index_path = []", "tf_saved_model.exported_names"
GLOBAL = '"tf_saved_model.global_tensor"() {sym_name = "g", type = $F, value = dense<1.0> : $F} : () -> ()\n'
BOUND = "$R {tf_saved_model.bound_input = @g}"


def body(text):
    arguments = "%f: $F, %i: $I, %p: $P, %v: $V, %any: tensor<*xf32>, %bit: i1, %n: i32"
    return f"func.func @main({arguments}) {{\n{text}\nreturn\n}}{FUNCTIONS}"


def graph(text, results="", fetched="tf_executor.fetch"):
    start = '%c = tf_executor.island wraps "tf.NoOp"() : () -> ()'
    return body(f'"tf_executor.graph"() ({{\n{start}\n{text}\n{fetched}\n}}) : () -> ({results})')


def node(name, operands, signature, attributes=""):
    return graph(f'"tf_executor.{name}"({operands}) {{{attributes}}} : {signature}')


def island(text, signature="() -> $C", operands=""):
    return graph(f'"tf_executor.island"({operands}) ({{\n{text}\n}}) : {signature}')


def branch(then, otherwise, operand="%f", signature="$F) -> $F"):
    attributes = f"then_branch = @{then}, else_branch = @{otherwise}, is_stateless = true"
    return body(f'"tf.If"(%p, {operand}) {{{attributes}}} : ($P, {signature}')


def loop(condition, step, result="$F"):
    return body(
        f'"tf.While"(%f) {{cond = @{condition}, body = @{step}, is_stateless = true}} : ($F) -> {result}'
    )


def region_loop(verdict, handed_on='"tf.Yield"(%b) : ($F) -> ()'):
    regions = f"{{^bb0(%a: $F):\n{verdict}}}, {{^bb0(%b: $F):\n{handed_on}}}"
    return body(f'"tf.WhileRegion"(%f) ({regions}) {{is_stateless = true}} : ($F) -> $F')


def replicate(operands, types, attributes="n = 2 : i32", arguments="", results=""):
    sizes = f"operandSegmentSizes = array<i32: {operands.count('%')}, 0>"
    region = f"{{^bb0({arguments}):\n{RETURN}}}"
    return body(
        f'"tf_device.replicate"({operands}) ({region}) {{{attributes}, {sizes}}} : ({types}) -> ({results})'
    )


def switch(flag, attributes):
    sizes = "operandSegmentSizes = array<i32: 1, 0, 0>"
    return body(f'"cf.switch"({flag[0]})[^end] {{{attributes}, {sizes}}} : ({flag[1]}) -> ()\n^end:')


def model(text):
    return f"module attributes {{tf_saved_model.semantics}} {{\n{text}\n}}"


def exported(signature="()", name="a", attributes="", end="return", visibility=""):
    names = f'{EXPORTED} = ["{name}"]'
    return f"func.func {visibility} @{name}{signature} attributes {{{names}{attributes}}} {{\n{end}\n}}\n"


def initializer(*names):
    return f'"tf_saved_model.session_initializer"() {{initializers = [{", ".join(names)}]}} : () -> ()\n'


RETURNS_ITS_ARGUMENT = {"signature": f"(%x: $F {{{PATH}}}) -> ($F {{{PATH}}})", "end": "return %x : $F"}
INIT_OP = ', tf_saved_model.initializer_type = "init_op"'

CASES = [
    # Any op
    ("needs attribute 'value'", body('"tf.Const"() : () -> $F')),
    ("needs attribute 'transpose_a' to be", body('"tf.MatMul"(%f, %f) {transpose_a = "a"} : ($F, $F) -> $F')),
    ("has 2 operands, but needs 1", body('"tf.Sin"(%f, %f) : ($F, $F) -> $F')),
    ("has 0 results, but needs 1", body('"tf.Sin"(%f) : ($F) -> ()')),
    ("needs at least 1", body('"tf.ConcatV2"() : () -> $F')),
    ("'operandSegmentSizes' does not describe", body('"tf.XlaLaunch"(%f) {function = @f} : ($F) -> ()')),
    ("must be directly inside func.func", '"func.return"() : () -> ()'),
    ("is a terminator, so it must be the last", body("return")),
    ("has 0 successors, but needs 1", 'func.func @main() {\n"cf.br"() : () -> ()\n}'),
    ("has 1 regions, but needs 0", body('"tf.NoOp"() ({}) : () -> ()')),
    ("needs exactly one block", body('"tf_device.cluster"() ({}) : () -> ()')),
    (
        "may not have region arguments",
        body(f'"tf.CaseRegion"(%i) ({{^bb0(%a: $F):\n{YIELD}}}) {{is_stateless = true}} : ($I) -> ()'),
    ),
    ("has an empty block", "func.func @main() {\n^bb0:\n}"),
    ("ends a block, but is not a terminator", 'func.func @main() {\n"tf.NoOp"() : () -> ()\n}'),
    ("does not dominate", body('%a = "tf.Sin"(%b) : ($F) -> $F\n%b = "tf.Sin"(%f) : ($F) -> $F')),
    ("which is isolated", body('"builtin.module"() ({\n"tf.Sin"(%f) : ($F) -> $F\n}) : () -> ()')),
    ("has successors, so it must be the last", body('"any.jump"()[^end] : () -> ()\nreturn\n^end:')),
    ("may not branch to the entry", '"any.op"() ({\n^top:\ncf.br ^top\n}) : () -> ()'),
    ("to a block that takes", body("cf.br ^end(%f : $F)\n^end(%a: $I):")),
    (
        "needs visibility",
        '"func.func"() ({}) {sym_name = "a", sym_visibility = "b", function_type = () -> ()} : () -> ()',
    ),
    ("must be directly inside a module", body("func.func private @inner()")),
    ("defined twice", FUNCTIONS + FUNCTIONS),
    # builtin, func, cf and arith
    ("only have attributes with a dialect's prefix", "module attributes {plain} {}"),
    ("needs at least one result", body('"builtin.unrealized_conversion_cast"() : () -> ()')),
    ("only give its arguments and results attributes", "func.func private @a($F {plain})"),
    (
        "has block argument types",
        '"func.func"() ({\n^bb0(%a: $I):\n"func.return"() : () -> ()\n}) {sym_name = "a", function_type = ($F) -> ()} : () -> ()',
    ),
    ("has no body, so it cannot be public", "func.func @a()"),
    ("but the function declares", "func.func @a() -> $F {\nreturn\n}"),
    ("has argument types", body("func.call @f(%i) : ($I) -> ()")),
    ("has argument types", body("func.call @f() : () -> ()")),
    ("has result types", body("func.call @ff(%f) : ($F) -> $I")),
    ("names @missing, which is not defined", body("func.call @missing() : () -> ()")),
    ("names @g, which is not a function", GLOBAL + body("func.call @g() : () -> ()")),
    ("cannot call a value", body('"func.call_indirect"(%f) : ($F) -> ()')),
    ("but its function has", body("func.constant @f : () -> ()")),
    ("needs a condition of type i1", body('"cf.assert"(%n) {msg = ""} : (i32) -> ()')),
    ("one value and one list", switch(("%n", "i32"), "case_operand_segments = array<i32: 0>")),
    ("needs an integer flag", switch(("%f", "$F"), "case_operand_segments = array<i32>")),
    ("has a value of type", body('"arith.constant"() {value = 1 : i32} : () -> i64')),
    # tf
    (
        "takes and returns only tensors",
        body('"tf.StatelessWhile"(%bit) {cond = @f, body = @f} : (i1) -> i1'),
    ),
    ("must be a tensor of one of", body('"tf.LegacyCall"(%bit) {f = @f} : (i1) -> ()')),
    ("passes 2 arguments, but @f takes 1", body('"tf.PartitionedCall"(%f, %f) {f = @f} : ($F, $F) -> ()')),
    (
        "passes 0 arguments, but @f takes 1",
        body(f'"tf.StatefulPartitionedCall"() {{f = @f, {CONFIG}}} : () -> ()'),
    ),
    ("passes 0 arguments, but @f takes 1", body('"tf.LegacyCall"() {f = @f} : () -> ()')),
    ("passes 0 arguments, but @f takes 1", body('"tf.TPUPartitionedCall"(%i) {f = @f} : ($I) -> ()')),
    (
        "names @missing",
        body(
            '"tf.XlaCallModule"() {Sout = [], module = "", version = 9, function_list = [@missing]} : () -> ()'
        ),
    ),
    (
        "selects by a scalar",
        body('"tf.StatelessCase"(%f, %f) {branches = [@f]} : ($F, $F) -> ()'),
    ),
    ("needs at least one branch", body('"tf.StatelessCase"(%i) {branches = []} : ($I) -> ()')),
    ("needs a symbol", body('"tf.Case"(%i) {branches = [1], is_stateless = true} : ($I) -> ()')),
    ("has 1 results, but 0 results of @f", branch("ff", "f")),
    ("of its results, but tensor<i32>", branch("ff", "fi")),
    ("of its inputs, but tensor<i32>", branch("ff", "if")),
    ("of its arguments of @v", branch("v", "w", "%any", "tensor<*xf32>) -> ()")),
    ("needs at least one region", body('"tf.CaseRegion"(%i) {is_stateless = true} : ($I) -> ()')),
    (
        "must end with tf.Yield",
        body(f'"tf.CaseRegion"(%i) ({{{RETURN}}}) {{is_stateless = true}} : ($I) -> ()'),
    ),
    (
        "0 values from region #0",
        body(f'"tf.CaseRegion"(%i) ({{{YIELD}}}) {{is_stateless = true}} : ($I) -> $F'),
    ),
    ("to return exactly one value", loop("f", "ff")),
    ("in its results", loop("fp", "ff", "$I")),
    ("in its body arguments", loop("fp", "if")),
    ("in its body results", loop("fp", "fi")),
    ("to yield a tensor<i1> first", region_loop(YIELD)),
    ("to yield all its arguments", region_loop('"tf.Yield"(%p, %f) : ($P, $F) -> ()')),
    ("but 0 body results", region_loop('"tf.Yield"(%p) : ($P) -> ()', YIELD)),
    # tf_device
    ("must end with tf_device.return", body(f'"tf_device.cluster"() ({{{YIELD}}}) : () -> ()')),
    ("names @missing", body('"tf_device.cluster_func"() {func = @missing} : () -> ()')),
    ("needs at least one region", body('"tf_device.parallel_execute"() : () -> ()')),
    ("but its regions return", body(f'"tf_device.parallel_execute"() ({{{RETURN}}}) : () -> $F')),
    ("an i32 of at least 2", replicate("", "", "n = 1 : i32")),
    ("needs 2 device names", replicate("", "", 'n = 2 : i32, devices = {alias = ["a"]}')),
    ("needs 2 operands for each", replicate("%f", "$F", arguments="%a: $F")),
    ("needs 2 results for each", replicate("", "", results="$F")),
    ("binds a value of type", replicate("%f, %i", "$F, $I", arguments="%a: $F")),
    # tf_executor
    ("put it in an island", graph('"tf.NoOp"() : () -> ()')),
    ("needs a tf_executor.fetch", graph("", fetched="")),
    ("needs operand #0 to be a control token", graph("", fetched="tf_executor.fetch %f : $F")),
    ("passes 0 values, but its graph has 1", graph("", "$F")),
    ("passes a control token as result #0", graph("", "$F", "tf_executor.fetch %c : $C")),
    ("passes tensor<i32>, but result #0", graph("", "$F", "tf_executor.fetch %i : $I")),
    ("needs operand #0 to be a control token", island("tf_executor.yield", "($F) -> $C", "%f")),
    ("and no block arguments", island("tf_executor.yield", "() -> $F")),
    ("needs a tf_executor.yield", island(YIELD)),
    ("passes 1 values, but its island has 0", island("tf_executor.yield %f : $F")),
    ("needs a control token as its last result", node("ControlTrigger", "", "() -> $F")),
    ("needs operand #1 to be a control token", node("Exit", "%f, %f", "($F, $F) -> ($F, $C)")),
    ("needs operand #1 to be a tensor of i1", node("Switch", "%f, %i", "($F, $I) -> ($F, $F, $C)")),
    ("only forward a tensor", node("Switch", "%n, %p", "(i32, $P) -> ($F, $F, $C)")),
    ("cannot forward", node("Switch", "%f, %p", "($F, $P) -> ($F, $I, $C)")),
    ("cannot forward", node("Switch", "%f, %p", "($F, $P) -> (tensor<!tf_type.f32ref>, $F, $C)")),
    ("not what 'num_outs' says", node("_SwitchN", "%f, %i", "($F, $I) -> ($F, $C)", "num_outs = 2")),
    ("cannot forward", node("_SwitchN", "%f, %i", "($F, $I) -> ($I, $C)", "num_outs = 1")),
    ("needs at least one operand that is not", node("Merge", "%c", "($C) -> ($F, $I, $C)")),
    ("cannot forward", node("Merge", "%f, %i", "($F, $I) -> ($F, $I, $C)")),
    ("cannot forward", node("Enter", "%f", "($F) -> ($I, $C)", 'frame_name = "a"')),
    ("cannot forward", node("Exit", "%v", "($V) -> ($W, $C)")),
    ("needs a scalar tensor of i1", node("LoopCond", "%f", "($F) -> ($F, $C)")),
    ("needs its token to be used once", graph("tf_executor.NextIteration.Source : $F")),
    ("needs a token straight from", node("NextIteration.Sink", "%f, %f", "($F, $F) -> ()")),
    (
        "to a source of",
        graph("%s:3 = tf_executor.NextIteration.Source : $F\ntf_executor.NextIteration.Sink[%s#1] %i : $I"),
    ),
    # tf_saved_model
    ("with a static shape unless", GLOBAL.replace("type = $F", "type = tensor<?xf32>")),
    ("has a value that does not fit", GLOBAL.replace("type = $F", "type = $V")),
    ("names @a, which is not a function", model(initializer("@a"))),
    ("to return nothing", model(initializer("@a") + exported(**RETURNS_ITS_ARGUMENT))),
    ("under exactly one name", model(initializer("@f") + FUNCTIONS)),
    ("may occur only once", model(initializer() * 2)),
    (
        "is a second initializer",
        model(
            initializer("@a", "@b") + exported(attributes=INIT_OP) + exported(name="b", attributes=INIT_OP)
        ),
    ),
    ('as "init_op" or "restore_op"', model(exported(attributes=INIT_OP.replace("init_op", "other")))),
    ("has unknown attribute 'tf_saved_model.a'", model(exported(attributes=", tf_saved_model.a"))),
    ("in its signature", "func.func private @a($F {tf_saved_model.a})"),
    ("an array of strings and i64", "func.func private @a($F {tf_saved_model.index_path = [1.0]})"),
    ("to be a defined symbol", model(exported(f"(%a: {BOUND})"))),
    ("to an argument of type", model(GLOBAL + exported(f"(%a: {BOUND.replace('$R', '$F')})"))),
    ("binds @g twice", model(GLOBAL + exported(f"(%a: {BOUND}, %b: {BOUND})"))),
    ("arguments before its", model(GLOBAL + exported(f"(%a: {BOUND}, %b: $F {{{PATH}}})"))),
    ("on each argument", model(exported("(%a: $F)"))),
    ("only in a module with", model(exported('(%a: $F {tf.resource_name = "a"})'))),
    ("on each result", model(exported(f"(%x: $F {{{PATH}}}) -> $F", end="return %x : $F"))),
    ("cannot be exported", f'"any.op"() {{{EXPORTED} = []}} : () -> ()'),
    ("to be an array of strings", f"func.func private @a() attributes {{{EXPORTED} = [1]}}"),
    ("so its module needs", exported()),
    ("which is for a module", '"any.op"() {tf_saved_model.semantics} : () -> ()'),
    ("which is taken", model(exported() + exported().replace("@a", "@b"))),
    (
        "nothing in the module may use it",
        model(exported() + exported(name="b", end="call @a() : () -> ()\nreturn")),
    ),
    ("so it must be public", model(exported(visibility="private"))),
    ("so it must be private", model("func.func @a() {\nreturn\n}")),
    ("its arguments cannot have", model(f"func.func private @a($F {{{PATH}}})")),
]


def parse(text):
    return tfcall_opt.parse(re.sub(r"\$(\w)", lambda found: TYPES[found[1]], text))


@pytest.mark.parametrize(("message", "text"), CASES, ids=[message for message, _ in CASES])
def test_a_malformed_op_is_refused(message, text):
    with pytest.raises(tfcall_opt.OptError, match=r"^<input>:\d+:\d+: error: .*" + re.escape(message)):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        branch("ff", "ff"),
        loop("fp", "ff"),
        region_loop('"tf.Yield"(%p) : ($P) -> ()'),
        replicate("%f, %f", "$F, $F", arguments="%a: $F"),
        island("tf_executor.yield"),
        node("Enter", "%any", "(tensor<*xf32>) -> ($V, $C)", 'frame_name = "a"'),
        model(GLOBAL + initializer("@a") + exported(f"(%a: {BOUND})", attributes=INIT_OP)),
    ],
)
def test_its_sound_neighbour_is_accepted(text):
    assert parse(text).print()
