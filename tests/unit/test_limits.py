import pytest

import tfcall_opt
from support import function
from tfcall_opt.passes import new_registry


def nested_regions(depth):
    opening, closing = '"tf_device.cluster"() ({\n', "tf_device.return\n}) : () -> ()\n"
    return f"func.func @main() {{\n{opening * depth}{closing * depth}return\n}}"


def with_attribute(text):
    return f'"any.op"() {{value = {text}}} : () -> ()'


@pytest.mark.parametrize(
    "text",
    [
        nested_regions(5000),
        with_attribute("[" * 5000 + "]" * 5000),
        with_attribute("tuple<" * 5000 + ">" * 5000),
        with_attribute("dense<" + "[" * 5000 + "1" + "]" * 5000 + "> : tensor<1xi8>"),
        with_attribute("affine_map<(i) -> (" + "(" * 5000 + "i" + ")" * 5000 + ")>"),
        "#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(5000)) + with_attribute("#a5000"),
    ],
    ids=["regions", "arrays", "types", "elements", "affine", "aliases"],
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(tfcall_opt.OptError, match="nest"):
        tfcall_opt.optimize(text, "")


@pytest.mark.parametrize(
    "name",
    [name for name in new_registry().names() if name not in ("print-op-stats", "quant-insert-main-function")],
)
def test_every_pass_copes_with_regions_near_the_limit(name):
    tfcall_opt.parse(tfcall_opt.optimize(nested_regions(120), name))


def levels(depth, calls_per_level):
    callers = [function(f"private @f{n + 1}", *[f"f{n}"] * calls_per_level) for n in range(depth)]
    return "".join([function("private @f0"), *callers, function("@main", f"f{depth}")])


def test_a_long_chain_of_calls_and_its_locations_are_not_nesting():
    module = tfcall_opt.parse(levels(1200, 1))
    module.run("inline")
    assert module.print().count("tf.Sin") == 1202


def test_a_long_chain_of_locations_reads_back():
    chain = 'callsite("a" at ' * 5000 + '"b"' + ")" * 5000
    for local_scope in (False, True):
        printed = tfcall_opt.parse(f'"any.op"() : () -> () loc({chain})').print(
            debuginfo=True, local_scope=local_scope
        )
        assert tfcall_opt.parse(printed).print(debuginfo=True, local_scope=True).count("callsite") == 5000


@pytest.mark.parametrize("name", ["inline", "flatten", "tf-guarantee-all-funcs-one-use"])
def test_exponential_growth_is_refused(name):
    with pytest.raises(tfcall_opt.OptError, match=r"@f\d+.*max-ops"):
        tfcall_opt.optimize(levels(40, 2), name)


def test_max_ops_is_the_limit():
    assert tfcall_opt.optimize(levels(5, 2), "inline{max-ops=70}").count("tf.Sin") == 64
    with pytest.raises(tfcall_opt.OptError, match="max-ops=60"):
        tfcall_opt.optimize(levels(5, 2), "inline{max-ops=60}")
