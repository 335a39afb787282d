import pytest

from support import INLINABLE, environment
from tfcall_opt.pipeline.text import parse_options


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("a=x,y b=1", ("x", "y")),
        ("a={x, y}", ("x", "y")),
        ("a='x y',\"z,w\"", ("x y", "z,w")),
        ("a=f(x,y),z", ("f(x,y)", "z")),
        ("a=", ()),
    ],
)
def test_lists_and_quoting(text, items):
    assert parse_options(text)["a"].items == items


def test_passes_run_in_order_with_repeats(tool):
    result = tool("--print-op-stats", "--inline", "--print-op-stats", input=INLINABLE)
    _, before, after = result.stderr.split("Operations encountered")
    assert "PartitionedCall" in before
    assert "PartitionedCall" not in after


def test_a_dumped_pipeline_can_be_run(tool):
    flags = [
        "--inline=only=leaf,main default-pipeline=cse,canonicalize",
        "--tf-case-to-call",
        "--dump-pass-pipeline",
    ]
    first = tool(*flags, input=INLINABLE)
    second = tool("--pass-pipeline", first.stderr.partition("\n")[2], "--dump-pass-pipeline", input=INLINABLE)
    assert (second.returncode, second.stdout, second.stderr) == (0, first.stdout, first.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--inline=max-iterations=many"], "needs an integer"),
        (["--pass-pipeline=func.func(inline)"], "cannot be inside func.func"),
        (["--pass-pipeline=cse", "--inline"], "cannot be mixed"),
        (["--mlir-print-ir-after=inlin"], "did you mean 'inline'"),
        (["--load-pass-plugin=absent.py"], "cannot load plugin"),
        (["-j0"], "range"),
        (["-o"], "needs a value"),
        (["--output="], "is empty"),
        (["--emit=tflite"], "one of mlir, bytecode, saved-model, graphdef, onnx"),
        (["--emit=graphdef", "--emit-bytecode"], "cannot be used together"),
        (["--emit=saved-model"], "needs a folder's name"),
        (["--from=saved-model"], "is read from its folder"),
        (["--emit=graphdef", "--diff"], "--diff writes MLIR text"),
        (["--emit-bytecode", "--split-input-file"], "--split-input-file writes MLIR text"),
        (["--emit-bytecode", "--report=-"], "cannot share standard output"),
        (["--tags=serve"], "--tags chooses a MetaGraph of a SavedModel, and this is MLIR text"),
        (["--signature=f"], "--signature chooses"),
        (["--outputs=y"], "--outputs names 'y', which is no tensor"),
        (["--inputs=,"], "--inputs needs a name"),
        (["--signatures=f"], "did you mean '--signature'"),
    ],
)
def test_bad_arguments(tool, arguments, message):
    result = tool(*arguments, input=INLINABLE)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_an_unmet_expectation_fails(tool):
    result = tool("--verify-diagnostics", input="// expected-error @+1 {{broken}}\nmodule {}")
    assert result.returncode == 1
    assert 'expected error "broken" was not produced' in result.stderr


PLUGIN = """from tfcall_opt import Pass

class Crash(Pass):
    def run(self, module):
        1 / 0

class DropReturns(Pass):
    def run(self, module):
        for op in module.find("func.return"):
            op.erase()
"""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--crash"], "plugin.py:5: ZeroDivisionError"),
        (["--drop-returns"], "this fault comes from the passes"),
        (["--drop-returns", "--symbol-dce", "--verify-each"], "this fault comes from --drop-returns"),
    ],
)
def test_a_faulty_plugin_is_blamed(tool, tmp_path, flags, message):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    result = tool("--load-pass-plugin", "plugin.py", *flags, input=INLINABLE)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "flags", [[], ["-o", "out"], ["--explain", "--report", "r"], ["--emit=mlir"]], ids=" ".join
)
def test_a_plain_run_imports_no_package_that_it_does_not_need(tool, flags):
    result = tool("--inline", *flags, input=INLINABLE, env=environment(PYTHONPROFILEIMPORTTIME="1"))
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "tfcall_opt.cli" in imported
    assert not imported & {"click", "lark", "rich", "numpy", "google.protobuf"}


def test_the_good_pieces_are_printed_beside_one_that_mismatches(tool, tmp_path):
    text = f"// expected-error @+1 {{{{broken}}}}\nnonsense\n// -----\n{INLINABLE}"
    flags = "--split-input-file", "--verify-diagnostics"
    result = tool(*flags, input=text)
    assert result.returncode == 1
    assert "func.func @main" in result.stdout
    assert tool(*flags, "-o", "out", input=text).returncode == 1
    assert not (tmp_path / "out").exists()
