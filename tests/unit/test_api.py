import gc
import sys

import pytest

import tfcall_opt
from support import INLINABLE, ROOT


class CountOps(tfcall_opt.Pass):
    """Record the number of ops."""

    label: str = tfcall_opt.option("ops", "The attribute to set.")

    def run(self, module):
        module.set(f"test.{self.label}", tfcall_opt.StringAttr(str(len(module.walk()))))


def test_optimize_prints_what_the_command_prints(tool):
    assert tfcall_opt.optimize(INLINABLE, "inline") == tool("--inline", input=INLINABLE).stdout


def test_reading_ahead_of_flatten_changes_nothing():
    text = (ROOT / "docs/examples/graph.mlir").read_text()
    for pipeline in ("flatten", "flatten{lift-graphs=false}", "cse,flatten"):
        module = tfcall_opt.parse(text)
        module.run(pipeline)
        assert tfcall_opt.optimize(text, pipeline) == str(module)


def test_parse_run_and_print_separately():
    module = tfcall_opt.parse(INLINABLE, "model.mlir")
    module.run("inline{only=leaf,absent}")
    assert [op.name for op in module.op.find("tf.Sin", "tf.PartitionedCall")] == ["tf.Sin", "tf.Sin"]
    assert module.warnings == ["warning: only=absent matches no function"]
    assert '"model.mlir":2:' in module.print(debuginfo=True)


@pytest.mark.parametrize(
    ("text", "pipeline", "start"),
    [
        ("func.func @", "", "<input>:1:"),
        (INLINABLE, "inlin", "<pipeline>:1:1: error: there is no pass"),
        ('\n"a.b"() {s = "\ud800"} : () -> ()', "", "<input>:2:15: error: U+D800 is a lone surrogate"),
        (INLINABLE, "inline{only=\udfff}", "<pipeline>:1:13: error: U+DFFF is a lone surrogate"),
    ],
    ids=["text", "pipeline", "surrogate-in-text", "surrogate-in-pipeline"],
)
def test_every_failure_is_an_opt_error(text, pipeline, start):
    with pytest.raises(tfcall_opt.OptError) as caught:
        tfcall_opt.optimize(text, pipeline)
    assert str(caught.value).startswith(start)


def test_a_pass_of_ones_own_is_known_to_that_run_only():
    module = tfcall_opt.parse(INLINABLE)
    module.run("inline,count-ops{label=size}", passes=[CountOps])
    assert 'test.size = "5"' in str(module)
    with pytest.raises(tfcall_opt.OptError, match="no pass 'count-ops'"):
        module.run("count-ops")


def test_the_interpreter_is_left_as_it_was(capfd):
    def state():
        return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), sys.getrecursionlimit()

    before = state()
    tfcall_opt.optimize(INLINABLE, "flatten{only=absent}")
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_the_public_names():
    assert sorted(tfcall_opt.__all__) == sorted(
        [
            "Builder",
            "Module",
            "Operation",
            "OptError",
            "Pass",
            "StringAttr",
            "__version__",
            "load",
            "optimize",
            "option",
            "parse",
        ]
    )
