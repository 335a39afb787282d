"""Short spellings of the modules in these tests."""

import re

import numpy

import tfcall_opt

TYPES = {
    "$F": "tensor<f32>",
    "$B": "tensor<i1>",
    "$I": "tensor<i32>",
    "$H": "tensor<!tf_type.resource<tensor<f32>>>",
    "$C": "!tf_executor.control",
}
LOWERED = "_lower_using_switch_merge = true, is_stateless = false"


def spelled(text):
    """`node` starts an island that wraps one op, and `@Op` is the op's name."""
    text = re.sub(r"\bnode(\([^)]*\))? ", r"tf_executor.island\1 wraps ", text)
    text = re.sub(r"@([A-Z]\w+)", r'"tf.\1"', text)
    text = re.sub(
        r"\b(graph|fetch|Switch|_SwitchN|Merge|Enter|Exit|LoopCond|NextIteration)\b", r"tf_executor.\1", text
    )
    return re.sub(r"\$[A-Z]", lambda found: TYPES[found[0]], text)


def parse(text):
    return tfcall_opt.parse(spelled(text))


def constant(value, type="$F"):
    return f"@Const() {{value = dense<{value}> : {type}}} : () -> {type}"


def served(body, rest=""):
    """A model whose signature takes the float `%x` and gives `%y`. The variable `%v` starts at zero."""
    return f"""module attributes {{tf_saved_model.semantics}} {{
      "tf_saved_model.global_tensor"() {{is_mutable, sym_name = "v", type = $F, value = dense<0.0> : $F}} : () -> ()
      func.func @serve(%x: $F {{tf_saved_model.index_path = ["x"]}}, %v: $H {{tf_saved_model.bound_input = @v}})
          -> ($F {{tf_saved_model.index_path = ["y"]}}) attributes {{tf_saved_model.exported_names = ["serve"]}} {{
        {body}
        return %y : $F
      }}
      {rest}
    }}"""


def answers(module, *requests):
    """For each value of `x` in turn. None where the request fails."""

    def answer(x):
        try:
            [y] = module.call({"x": numpy.float32(x)}).values()
        except tfcall_opt.OptError as error:
            assert "tf.Assert" in str(error)
            return None
        return y.item()

    return [answer(x) for x in requests]
