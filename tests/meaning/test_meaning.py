import random
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings, strategies

import tfcall_opt
from meaning.behaviour import assert_same, behaviour
from meaning.programs import Program, programs
from support import ROOT
from tfcall_opt.analysis import effects
from tfcall_opt.dialects.tf.executor import deadness
from tfcall_opt.interpreter.tasks import Order
from tfcall_opt.passes import new_registry
from tools.pass_reference import cases_in

# These programs give them nothing to do.
IDLE = (
    "prepare-tpu-computation-for-tf-export",
    "quant-lift-quantizable-spots-as-functions",
    "quant-lift-quantizable-spots-as-functions-drq",
    "quant-quantize-weights",
    "tf-canonicalize-compile-and-replicate-attributes",
    "tf-materialize-passthrough-op",
    "tf-saved-model-freeze-global-tensors",
    "tf-saved-model-optimize-global-tensors",
    "tf-stack-ops-decomposition",
    "tf-tensor-array-ops-decomposition",
    "tfrt-sink-in-invariant-ops",
)
# These change no op, or change on purpose how a program is called or when it fails. See test_formats.py.
APART = (
    *("print-op-stats", "strip-debuginfo", "symbol-privatize", "tf-strip-assertions"),
    *(
        "quant-insert-main-function",
        "tf-promote-resources-to-args",
        "convert-tf-to-onnx",
        "convert-tf-to-stablehlo",
    ),
)
PASSES = [
    *[name for name in new_registry().names() if name not in (*IDLE, *APART)],
    "symbol-privatize{exclude=main,peek,restore}",
    "inline{default-pipeline=}",
    "inline{default-pipeline=cse}",
    "flatten{default-pipeline=}",
    "canonicalize{top-down=false region-simplify=aggressive}",
    "tf-functional-control-flow-to-regions{allow-passthrough-args=true}",
    "tf-launch-to-device-attribute{legacy-graph-export=false}",
]
# The documented refusals: recursion, an op on another device than its launch, and v1 control flow.
REFUSALS = ("is recursive", "but its launch is on", "is v1 control flow")
CHANGED_PROGRAMS = 6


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
    if (after := module.print()) != before:
        assert_same(behaviour(module, Order.BACKWARD), expected)
        assert_same(behaviour(tfcall_opt.parse(after)), expected)
    return after != before


@pytest.mark.parametrize("name", PASSES)
def test_each_pass_changes_programs_but_not_their_meaning(name):
    changed, first = 0, PASSES.index(name)
    for seed in range(first, first + 25):
        changed += changed < CHANGED_PROGRAMS and check(sample(seed % 40), [name])
    assert changed


def test_programs_answer_and_fail_alike_in_both_orders():
    outcomes = set()
    for text in map(sample, range(20)):
        assert_same(seen := behaviour(tfcall_opt.parse(text), Order.BACKWARD), original(text)[1])
        outcomes |= {each is None for each in seen}
    assert outcomes == {True, False}


def test_freezing_reaches_variables():
    def reads(text, name):
        return tfcall_opt.optimize(text, name).count("tf.ReadVariableOp")

    assert any(reads(sample(seed), "freeze") < reads(sample(seed), "flatten") for seed in range(25))


@pytest.mark.parametrize("name", IDLE)
def test_an_idle_pass_has_work_in_its_own_test(name):
    def is_changed(text):
        with suppress(tfcall_opt.OptError):
            return tfcall_opt.optimize(text, name) != tfcall_opt.optimize(text, "")

    assert any(map(is_changed, cases_in(ROOT / f"tests/lit/{name}.mlir")))


@settings(max_examples=60)
@given(programs(), strategies.lists(strategies.sampled_from(PASSES), min_size=2, max_size=6))
def test_sequences_of_passes_keep_results_and_state(text, passes):
    check(text, passes)


def test_flatten_changes_nothing_the_second_time():
    for seed in range(30):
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
