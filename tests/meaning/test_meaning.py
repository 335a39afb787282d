import pytest
from hypothesis import Phase, given, settings, strategies

import tfcall_opt
from meaning.evaluator import evaluate
from meaning.programs import programs
from tfcall_opt.analysis import effects
from tfcall_opt.dialects.tf import calls
from tfcall_opt.passes import new_registry

PASSES = [
    *[name for name in new_registry().names() if name not in ("print-op-stats", "symbol-privatize")],
    "symbol-privatize{exclude=main}",
    "inline{default-pipeline=}",
    "inline{default-pipeline=cse}",
    "canonicalize{top-down=false region-simplify=aggressive}",
    "tf-functional-control-flow-to-regions{allow-passthrough-args=true}",
]
INPUTS = [(0, 0), (1, 3), (2, -1)]
# The documented refusals: recursion, and an op on another device than its launch.
REFUSALS = ("is recursive", "but its launch is on")


def behaviour(module):
    return [evaluate(module, *arguments) for arguments in INPUTS]


def check(text, passes):
    module = tfcall_opt.parse(text)
    expected = behaviour(module)
    for name in passes:
        try:
            module.run(name)
        except tfcall_opt.OptError as error:
            assert any(refusal in str(error) for refusal in REFUSALS), name
            return
        assert behaviour(module) == expected, name
    assert behaviour(tfcall_opt.parse(module.print())) == expected


@pytest.mark.parametrize("name", PASSES)
@settings(max_examples=25)
@given(programs())
def test_each_pass_keeps_results_and_variables(name, text):
    check(text, [name])


@settings(max_examples=250)
@given(programs(), strategies.lists(strategies.sampled_from(PASSES), min_size=2, max_size=6))
def test_sequences_of_passes_keep_results_and_variables(text, passes):
    check(text, passes)


@given(programs())
def test_flatten_changes_nothing_the_second_time(text):
    flat = tfcall_opt.optimize(text, "flatten")
    assert tfcall_opt.optimize(flat, "flatten") == flat


@pytest.mark.parametrize("name", ["tf-device-convert-launch-func-to-tf-call", "tf-case-to-call"])
def test_a_broken_effect_rule_is_caught(monkeypatch, name):
    monkeypatch.setattr(calls, "has_effects", lambda function, context: False)
    monkeypatch.setattr(effects, "function_effects", lambda function, context: effects.NONE)

    @settings(max_examples=300, phases=[Phase.generate])
    @given(programs())
    def keeps_meaning(text):
        check(text, [name, "canonicalize"])

    with pytest.raises(AssertionError, match="canonicalize"):
        keeps_meaning()
