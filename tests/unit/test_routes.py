"""Devices, markers and states on each way from an op that names a function to that function's ops."""

import pytest

import tfcall_opt

F = "tensor<f32>"
WAVE = f"""
func.func private @wave(%x: {F}) -> {F} {{
  %0 = "tf.Sin"(%x) : ({F}) -> {F}
  return %0 : {F}
}}"""
GPU = 'device = "/device:GPU:0"'
REGIONS = "tf-functional-control-flow-to-regions"
EARLIER_PASSES = [
    "",
    "canonicalize,",
    "tf-case-to-call,tf-device-convert-launch-func-to-tf-call,tf-legalize-calls,",
    f"{REGIONS},",
    f"{REGIONS},canonicalize,",
    f"{REGIONS},tf-region-control-flow-to-functional,",
]


def function(head, *ops):
    lines = [f"%v{index + 1} = {op.replace('%x', f'%v{index}')}" for index, op in enumerate(ops)]
    constants = [
        '%yes = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>',
        '%zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>',
    ]
    used = [line for line in constants if line.split()[0] in "".join(ops)]
    return "\n".join(
        [f"func.func {head}(%v0: {F}) -> {F} {{", *used, *lines, f"return %v{len(ops)} : {F}\n}}\n"]
    )


def call(callee, attributes="a", kind="tf.PartitionedCall"):
    return f'"{kind}"(%x) {{{"callee" if kind == "func.call" else "f"} = @{callee}, {attributes}}} : ({F}) -> {F}'


def launch(callee, attributes):
    device = "" if GPU in attributes else ', device = ""'
    return f'"tf_device.launch_func"(%x) {{func = @{callee}, {attributes}{device}}} : ({F}) -> {F}'


def constant_if(callee, attributes):
    sides = f"then_branch = @{callee}, else_branch = @{callee}, is_stateless = true"
    return f'"tf.If"(%yes, %x) {{{sides}, {attributes}}} : (tensor<i1>, {F}) -> {F}'


def constant_case(callee, attributes):
    branches = f"branches = [@{callee}], is_stateless = true"
    return f'"tf.Case"(%zero, %x) {{{branches}, {attributes}}} : (tensor<i32>, {F}) -> {F}'


def found(text, pipeline, *names):
    module = tfcall_opt.parse(text)
    module.run(pipeline)
    return module.op.find(*names)


def devices(text, pipeline):
    return [op.attribute("device") for op in found(text, pipeline, "tf.Sin")]


@pytest.mark.parametrize("route", [call, launch, constant_if, constant_case])
@pytest.mark.parametrize("before", [*EARLIER_PASSES, f"{REGIONS},inline{{default-pipeline=}},"])
def test_a_device_reaches_the_callees_ops(route, before):
    assert devices(function("@main", route("wave", GPU)) + WAVE, f"{before}flatten") == ["/device:GPU:0"]


@pytest.mark.parametrize("kind", ["tf.LegacyCall", "func.call", "tf.PartitionedCall"])
def test_a_constant_regions_device_and_marker_reach_any_call(kind):
    side = f'{{%0 = {call("wave", kind=kind)}\n"tf.Yield"(%0) : ({F}) -> ()}}'
    branch = (
        f'"tf.IfRegion"(%yes) ({side}, {side}) {{is_stateless = true, mine, {GPU}}} : (tensor<i1>) -> {F}'
    )
    text = function("@main", branch) + WAVE
    assert devices(text, "flatten") == ["/device:GPU:0"]
    [kept] = found(text, "flatten{keep-attr=mine}", "tf.IfRegion", "tf.LegacyCall", "tf.PartitionedCall")
    assert ("mine" in kept.attrs, kept.attribute("f")) == (True, "wave")


@pytest.mark.parametrize("kind", ["tf.LegacyCall", "func.call"])
def test_a_launchs_device_reaches_a_plain_call(kind):
    inside = f"%0 = {call('wave', kind=kind)}\ntf_device.return %0 : {F}"
    text = function("@main", f'"tf_device.launch"() ({{{inside}}}) {{{GPU}}} : () -> {F}') + WAVE
    assert devices(text, "tf-launch-to-device-attribute,inline") == ["/device:GPU:0"]


@pytest.mark.parametrize(("value", "device"), [("true", "/device:GPU:0"), ("false", None)])
def test_only_a_multi_device_legacy_call_passes_its_device_on(value, device):
    legacy = call("wave", f"{GPU}, _lower_as_multi_device_function = {value}", "tf.LegacyCall")
    assert devices(function("@main", legacy) + WAVE, "inline") == [device]


@pytest.mark.parametrize("kind", ["tf.LegacyCall", "func.call", "tf.PartitionedCall"])
@pytest.mark.parametrize("depth", [3, 14, 40])
def test_devices_merge_down_a_chain_of_any_depth(kind, depth):
    links = [call(f"f{n + 1}", kind=kind) for n in range(depth)] + [call("wave", kind=kind)]
    links[1] = call("f2", 'device = "/task:1"')
    chain = "".join(function(f"private @f{n}", link) for n, link in enumerate(links))
    assert devices(function("@main", call("f0", GPU)) + chain + WAVE, "inline") == ["/task:1/device:GPU:0"]


@pytest.mark.parametrize("route", [call, launch, constant_if, constant_case])
@pytest.mark.parametrize(
    ("marker", "option"),
    [("_XlaMustCompile", "keep-jit=true"), ("_mine", "keep-attr=_mine"), ("mine", "keep-attr=mine")],
)
def test_a_marker_keeps_the_call(route, marker, option):
    text = function("@main", route("wave", f"{marker} = true")) + WAVE
    for before in EARLIER_PASSES:
        [kept] = found(text, f"{before}flatten{{{option}}}", "tf.PartitionedCall")
        assert kept.attribute(marker) is True
    assert not found(text, "flatten", "tf.PartitionedCall")


@pytest.mark.parametrize("kind", ["func.call", "tf.PartitionedCall"])
@pytest.mark.parametrize("before", ["tf-launch-to-device-attribute", "tf-device-launch-outlining"])
def test_a_launchs_marker_keeps_a_call(kind, before):
    inside = f"%0 = {call('wave', kind=kind)}\ntf_device.return %0 : {F}"
    text = function("@main", f'"tf_device.launch"() ({{{inside}}}) {{{GPU}, mine}} : () -> {F}') + WAVE
    [kept] = found(text, f"{before},flatten{{keep-attr=mine}}", "tf.PartitionedCall")
    assert "mine" in kept.attrs


def test_legalizing_leaves_a_compiled_callee_to_keep_jit():
    text = function("@main", call("wave")) + WAVE.replace("{\n", "attributes {tf._XlaMustCompile = true} {\n")
    assert found(text, "tf-legalize-calls,inline{keep-jit=true}", "tf.PartitionedCall")
    assert found(text, "tf-legalize-calls", "func.call")


@pytest.mark.parametrize(("limit", "is_refused"), [(5, True), (6, False)])
def test_one_use_counts_the_ops_that_it_would_add(limit, is_refused):
    text = function("@main", call("wave"), call("wave")) + function("@other", call("wave")) + WAVE
    pipeline = f"tf-guarantee-all-funcs-one-use{{max-ops={limit}}}"
    if is_refused:
        with pytest.raises(tfcall_opt.OptError, match="than max-ops=5"):
            found(text, pipeline)
    else:
        assert len(found(text, pipeline, "tf.Sin")) == 3


@pytest.mark.parametrize(("compiled", "calls"), [("true", 0), ("false", 1)])
def test_only_a_true_must_compile_overrides_noinline(compiled, calls):
    markers = f"attributes {{tf._noinline = true, tf._XlaMustCompile = {compiled}}} {{\n"
    text = function("@main", call("wave")) + WAVE.replace("{\n", markers)
    assert len(found(text, "inline", "tf.PartitionedCall")) == calls


@pytest.mark.parametrize(
    ("step", "is_copied"),
    [
        (f'"tf.Sin"(%x) : ({F}) -> {F}', True),
        (f'"tf.Print"(%x) : ({F}) -> {F}', True),
        (f'"tf.RandomShuffle"(%x) : ({F}) -> {F}', False),
        (f'"tf.Custom"(%x) : ({F}) -> {F}', False),
    ],
)
def test_a_shared_loop_is_copied_unless_it_has_a_state_of_its_own(step, is_copied):
    loop = f'"tf.While"(%x) {{cond = @wave, body = @body, is_stateless = false}} : ({F}) -> {F}'
    text = function("@main", call("shared"), call("shared")) + function("private @shared", loop)
    text += function("private @body", call("step")) + function("private @step", step) + WAVE
    assert len(found(text, "flatten", "tf.While")) == (2 if is_copied else 1)
    assert len(found(text, "inline", "tf.While")) == 1
    assert not found(text, "tf-guarantee-all-funcs-one-use,flatten", "tf.PartitionedCall")


def test_a_branch_that_claims_to_be_stateless_still_draws_twice():
    branch = constant_case("draw", "_lower_using_switch_merge = true").replace("%x", "%v0")
    text = function("@main", branch, branch) + function(
        "private @draw", f'"tf.RandomShuffle"(%x) : ({F}) -> {F}'
    )
    assert len(found(text, "canonicalize,cse", "tf.StatefulPartitionedCall")) == 2
    assert len(found(text, "flatten,cse", "tf.RandomShuffle")) == 2


@pytest.mark.parametrize("count", [3, 5, 8, 30])
def test_functions_that_call_one_another_do_not_multiply(count):
    sine = f'"tf.Sin"(%x) : ({F}) -> {F}'
    ring = [
        function(f"private @f{n}", sine, *[call(f"f{(n + ahead) % count}") for ahead in (1, 2)])
        for n in range(count)
    ]
    assert len(found(function("@main", call("f0")) + "".join(ring), "inline", "tf.Sin")) <= 16 * count


def test_a_long_cycle_folds_into_its_entry():
    sine = f'"tf.Sin"(%x) : ({F}) -> {F}'
    ring = "".join(function(f"private @f{n}", sine, call(f"f{(n + 1) % 50}")) for n in range(50))
    text = function("@main", call("f20")) + ring
    assert (len(found(text, "inline", "tf.Sin")), len(found(text, "inline", "func.func"))) == (50, 2)


class CountCleanUps(tfcall_opt.Pass, anchor="func.func"):
    runs = 0

    def run(self, function):
        CountCleanUps.runs += function.attribute("sym_name") == "main"


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_chain_of_constant_cases_takes_one_round(is_nested, monkeypatch):
    def case(callee):
        return f'"tf.Case"(%x, %x) {{branches = [@{callee}], is_stateless = true}} : ({F}, {F}) -> {F}'

    start = f'"tf.Const"() {{value = dense<0> : {F}}} : () -> {F}'
    if is_nested:
        text = function("@main", start, case("f0")) + function("private @f40")
        text += "".join(
            function(f"private @f{n}", f'"tf.Neg"(%x) : ({F}) -> {F}', case(f"f{n + 1}")) for n in range(40)
        )
    else:
        text = function("@main", start, *[case("same")] * 40) + function("private @same")
    monkeypatch.setattr(CountCleanUps, "runs", 0)
    module = tfcall_opt.parse(text.replace("f32", "i32"))
    module.run("flatten{default-pipeline={canonicalize,count-clean-ups}}", passes=[CountCleanUps])
    assert not module.op.find("tf.Case")
    assert CountCleanUps.runs == 2
