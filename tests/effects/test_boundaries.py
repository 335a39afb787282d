"""Functions that mean something else once they are inlined or edited."""

import json

import pytest
from spelling import constant, parse, spelled

from oracle import command
from tfcall_opt.transforms.boundaries import open_boundaries

VOLUME, IMAGE = "tensor<1x4x4x4x4xf32>", "tensor<1x4x4x4xf32>"


def convolution(name, image, weights, attrs=""):
    strides = [1] * image.count("x")
    op = f'@{name}(%a, %b) {{padding = "SAME", strides = {strides}{attrs}}}'
    return op, image, f"tensor<{weights}xf32>", image


# An op on `%a` and `%b`, their types and its result's, and why it keeps the boundary.
OPS = {
    "plain": (("@AddV2(%a, %b)", "$F", "$F", "$F"), None),
    "3-D": (convolution("Conv3D", VOLUME, "1x1x1x4x4"), None),
    "2-D groups": (convolution("Conv2D", IMAGE, "1x1x2x4"), None),
    "3-D groups": (convolution("Conv3D", VOLUME, "1x1x1x2x4"), "with groups"),
    "3-D dilations": (
        convolution("Conv3D", VOLUME, "1x1x1x4x4", ", dilations = [1, 2, 2, 2, 1]"),
        "with dilations",
    ),
    "channels first": (convolution("Conv2D", IMAGE, "1x1x4x4", ', data_format = "NCHW"'), "channels first"),
    "a dtype without a kernel": (("@RealDiv(%a, %b)", "$I", "$I", "$I"), "only under XLA on int32"),
    "an op without a kernel": (("@XlaSetBound(%a, %b)", "$I", "$I", "$I"), "only under XLA"),
    "seeded": (("@StatelessRandomNormal(%a, %b)", "tensor<0xi32>", "tensor<2xi32>", "$F"), "other numbers"),
}


def compiled(op, first, second, result, before=""):
    head = f"(%a: {first}, %b: {second}) -> {result}"
    signature = f"({first}, {second}) -> {result}"
    return f"""
      func.func @main{head} {{
        %y = @PartitionedCall(%a, %b) {{f = @compiled, _XlaMustCompile = true}} : {signature}
        return %y : {result}
      }}
      func.func private @compiled{head} attributes {{tf._XlaMustCompile = true, tf._noinline = true}} {{
        {before}
        %y = {op} : {signature}
        return %y : {result}
      }}"""


def kept_calls(folder, text, flag="--flatten"):
    (folder / "in.mlir").write_text(spelled(text))
    status, said = command(
        folder / "in.mlir", flag, "--report", folder / "calls.json", "-o", folder / "out.mlir"
    )
    assert status == 0, said
    calls = json.loads((folder / "calls.json").read_text())["calls"]
    return [(call["reason"], call["message"]) for call in calls if call["status"] == "kept"]


@pytest.mark.parametrize("flag", ["--flatten", "--inline"])
@pytest.mark.parametrize("name", OPS)
def test_a_boundary_goes_only_if_its_ops_do_the_same_outside(tmp_path, name, flag):
    op, cause = OPS[name]
    kept = kept_calls(tmp_path, compiled(*op), flag)
    assert [(code, cause in message) for code, message in kept] == [("needs-xla", True)] * bool(cause)


def test_an_assertion_that_xla_ignores_keeps_the_boundary_from_inside_a_branch(tmp_path):
    branch = "@If(%a, %a) {then_branch = @check, else_branch = @check, is_stateless = false} : ($B, $B) -> ()"
    check = "func.func private @check(%a: $B) { @Assert(%a, %a) : ($B, $B) -> ()\n return }"
    text = compiled("@LogicalOr(%a, %b)", "$B", "$B", "$B", branch) + check
    [(_, message)] = kept_calls(tmp_path, text.replace("@PartitionedCall", "@LegacyCall"))
    assert "tf.Assert does nothing under XLA" in message


@pytest.mark.parametrize(("name", "stays"), [("3-D groups", False), ("seeded", True)])
def test_a_lowering_opens_all_boundaries_but_those_around_a_seed(name, stays):
    module = parse(compiled(*OPS[name][0]))
    open_boundaries(module.op, module._program.context)
    module.run("flatten")
    assert bool(module.op.find("tf.PartitionedCall")) == stays


def test_a_call_that_needs_xla_does_not_become_a_plain_one():
    module = parse(compiled(*OPS["seeded"][0]))
    module.run("tf-legalize-calls,inline")
    assert module.op.find("tf.PartitionedCall")


DIFFERENTIATED = f"""
  func.func @main(%x: $F) -> ($F, $F) {{
    %y = @LegacyCall(%x) {{f = @outer}} : ($F) -> $F
    %slope = @SymbolicGradient(%x, %y) {{f = @outer}} : ($F, $F) -> $F
    return %y, %slope : $F, $F
  }}
  func.func private @outer(%x: $F) -> $F {{
    %y = @LegacyCall(%x) {{f = @inner}} : ($F) -> $F
    return %y : $F
  }}
  func.func private @inner(%x: $F) -> $F {{
    %one = {constant(1.0)}
    %same = @Mul(%x, %one) : ($F, $F) -> $F
    %fixed = @StopGradient(%same) : ($F) -> $F
    %y = @Mul(%fixed, %x) : ($F, $F) -> $F
    return %y : $F
  }}"""


@pytest.mark.parametrize(
    "pipeline", ["inline", "simplify", "func.func(canonicalize)", "tf-standard-pipeline"]
)
def test_a_differentiated_function_stays_as_it_is(pipeline):
    module = parse(DIFFERENTIATED)
    before = str(module)
    module.run(pipeline)
    assert (
        str(module)[str(module).index("func.func private") :] == before[before.index("func.func private") :]
    )


def test_a_copy_of_a_differentiated_function_is_whole():
    module = parse(DIFFERENTIATED)
    module.run("tf-guarantee-all-funcs-one-use")
    assert len(module.op.find("func.return")) == len(module.op.find("func.func")) > 3


def test_the_report_says_that_a_callee_is_differentiated(tmp_path):
    assert kept_calls(tmp_path, DIFFERENTIATED)[0][0] == "differentiated"


def test_a_variable_that_a_differentiated_function_names_is_not_frozen():
    handle = '"tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> tensor<!tf_type.resource<$F>>'
    module = parse(f"""module attributes {{tf_saved_model.semantics}} {{
      "tf_saved_model.session_initializer"() {{initializers = [@restore]}} : () -> ()
      func.func @restore() attributes {{tf_saved_model.exported_names = ["restore"]}} {{
        %v = {handle}
        %two = {constant(2.0)}
        @AssignVariableOp(%v, %two) : (tensor<!tf_type.resource<$F>>, $F) -> ()
        return
      }}
      func.func @main(%x: $F {{tf_saved_model.index_path = ["x"]}}) -> ($F {{tf_saved_model.index_path = ["y"]}})
          attributes {{tf_saved_model.exported_names = ["serving_default"]}} {{
        %slope = @SymbolicGradient(%x, %x) {{f = @scaled}} : ($F, $F) -> $F
        return %slope : $F
      }}
      func.func private @scaled(%x: $F) -> $F {{
        %v = {handle}
        %factor = @ReadVariableOp(%v) : (tensor<!tf_type.resource<$F>>) -> $F
        %y = @Mul(%x, %factor) : ($F, $F) -> $F
        return %y : $F
      }}
    }}""")
    module.run("freeze,simplify")
    assert module.op.find("tf.AssignVariableOp")
