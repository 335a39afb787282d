"""Short ways to write the programs of these tests."""

import re

from support import ROOT

MODELS = ROOT / "tests/formats/models"
_LINE = re.compile(r"(?:([\w, ]+) = )?(\w+)\((.*?)\)(?: (\{.*\}))?(?: : (.*))?")
_ELEMENTS = {
    "list": "!tf_type.variant<tensor<2xf32>>",
    "handle": "!tf_type.resource",
    "string": "!tf_type.string",
}


def tensor(short):
    return f"tensor<{_ELEMENTS.get(short, short)}>"


def function(head, *lines, attributes=""):
    """`head` is as `main(x: 2xf32)`. A line is as `y = Sin(x) {attrs} : 2xf32`, `c = 1.5 : f32` or `return y`."""
    name, _, listed = head.removesuffix(")").partition("(")
    types = {key: tensor(short) for key, short in re.findall(r"(\w+): ([^,]+)", listed)}
    parameters, body = ", ".join(f"%{key}: {type}" for key, type in types.items()), []

    def spelled(text):
        keys = re.findall(r"\w+", text)
        return ", ".join(f"%{key}" for key in keys), ", ".join(types[key] for key in keys)

    for line in lines[:-1]:
        if not _LINE.fullmatch(line):
            key, value, short = re.fullmatch(r"(\w+) = (.*) : (.*)", line).groups()
            line = f"{key} = Const() {{value = dense<{value}> : {tensor(short)}}} : {short}"
        results, op, operands, attrs, shorts = _LINE.fullmatch(line).groups("")
        taken = spelled(operands)
        types |= zip(re.findall(r"\w+", results), map(tensor, shorts.split(", ")), strict=False)
        given = spelled(results)
        body.append(
            f'{given[0]}{" = " * bool(results)}"tf.{op}"({taken[0]}) {attrs} : ({taken[1]}) -> ({given[1]})'
        )
    values, returned = spelled(lines[-1].removeprefix("return"))
    body.append(f'"func.return"({values}) : ({returned}) -> ()')
    visibility = "" if name == "main" else "private"
    return "\n".join(
        [f"func.func {visibility} @{name}({parameters}) -> ({returned}) {attributes} {{", *body, "}\n"]
    )


def endless():
    return (
        function(
            "main(x: f32)",
            "y = While(x) {cond = @always, body = @same, is_stateless = true} : f32",
            "return y",
        )
        + function("always(x: f32)", "yes = true : i1", "return yes")
        + function("same(x: f32)", "return x")
    )


def guarded(*, asserts):
    """It fails unless its input is less than 1."""
    check = ["one = 1.0 : f32", "holds = Less(x, one) : i1", "Assert(holds, x)"]
    return function("main(x: f32)", *check * asserts, "y = Neg(x) : f32", "return y")
