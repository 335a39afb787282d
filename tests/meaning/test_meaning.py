import random
from functools import cache

import pytest
from hypothesis import given, settings, strategies

import tfcall_opt
from meaning.evaluator import evaluate
from meaning.programs import Program, programs
from support import ROOT
from tfcall_opt.analysis import effects
from tfcall_opt.dialects.tf.executor import deadness
from tfcall_opt.passes import new_registry

# The passes that these programs give nothing to do, each with the test that does. Every other pass of the
# registry must change some program.
COVERED_ELSEWHERE = {
    name: f"lit/{name}.mlir"
    for name in (
        "prepare-tpu-computation-for-tf-export",
        "print-op-stats",
        "quant-lift-quantizable-spots-as-functions",
        "quant-lift-quantizable-spots-as-functions-drq",
        "quant-quantize-weights",
        "strip-debuginfo",
        "tf-fold-scales",
        "tf-fold-shape-arithmetic",
        "tf-materialize-passthrough-op",
        "tf-saved-model-freeze-global-tensors",
        "tf-saved-model-optimize-global-tensors",
        "tf-tensor-list-ops-decomposition",
        "tfrt-sink-in-invariant-ops",
    )
}
PASSES = [
    *[name for name in new_registry().names() if name not in (*COVERED_ELSEWHERE, "symbol-privatize")],
    "symbol-privatize{exclude=main,peek,restore}",
    "inline{default-pipeline=}",
    "inline{default-pipeline=cse}",
    "flatten{default-pipeline=}",
    "canonicalize{top-down=false region-simplify=aggressive}",
    "tf-functional-control-flow-to-regions{allow-passthrough-args=true}",
    "tf-launch-to-device-attribute{legacy-graph-export=false}",
]
INPUTS = [(0, 0), (1, 3), (2, -1)]
# The documented refusals: recursion, an op on another device than its launch, and v1 control flow.
REFUSALS = ("is recursive", "but its launch is on", "is v1 control flow")


def behaviour(module):
    return [evaluate(module, *arguments) for arguments in INPUTS]


@cache
def sample(seed):
    return str(Program(random.Random(seed)))


@cache
def original(text):
    module = tfcall_opt.parse(text)
    return module.print(), behaviour(module)


def check(text, passes):
    """Returns whether the passes changed the program."""
    module, (before, expected) = tfcall_opt.parse(text), original(text)
    for name in passes:
        try:
            module.run(name)
        except tfcall_opt.OptError as error:
            assert any(refusal in str(error) for refusal in REFUSALS), (name, str(error))
            return False
        assert behaviour(module) == expected, name
    after = module.print()
    assert after == before or behaviour(tfcall_opt.parse(after)) == expected
    return after != before


@pytest.mark.parametrize("name", PASSES)
def test_each_pass_changes_programs_but_not_their_meaning(name):
    assert any([check(sample(seed), [name]) for seed in range(25)])  # noqa: C419 (check them all)


def test_freezing_reaches_variables():
    def reads(text, name):
        return tfcall_opt.optimize(text, name).count("tf.ReadVariableOp")

    assert any(reads(sample(seed), "freeze") < reads(sample(seed), "flatten") for seed in range(25))


@pytest.mark.parametrize(("name", "test"), COVERED_ELSEWHERE.items())
def test_the_other_passes_have_their_own_tests(name, test):
    assert f"--{name}" in (ROOT / "tests" / test).read_text("utf-8")


@settings(max_examples=120)
@given(programs(), strategies.lists(strategies.sampled_from(PASSES), min_size=2, max_size=6))
def test_sequences_of_passes_keep_results_and_variables(text, passes):
    check(text, passes)


def test_flatten_changes_nothing_the_second_time():
    for seed in range(50):
        flat = tfcall_opt.optimize(sample(seed), "flatten")
        assert tfcall_opt.optimize(flat, "flatten") == flat, seed


@pytest.mark.parametrize(
    ("owner", "rule", "broken", "name"),
    [
        (effects, "function_effects", lambda function, context: effects.NONE, "canonicalize"),
        (deadness._IslandGuard, "restore", lambda guard: None, "canonicalize"),
        (deadness._IslandGuard, "restore", lambda guard: None, "inline{default-pipeline=}"),
    ],
)
def test_a_broken_rule_is_caught(monkeypatch, owner, rule, broken, name):
    monkeypatch.setattr(owner, rule, broken)
    with pytest.raises(AssertionError):
        for seed in range(200):
            check(sample(seed), [name])
