"""The corrected command is pasted into a shell, and must leave no call."""

import re

import pytest

from support import INLINABLE, PINNED, function, plain

CALL = '"tf.PartitionedCall"(%0) <{f = @leaf}>'
LAUNCH = INLINABLE.replace(CALL, '"tf_device.launch_func"(%0) <{device = "", func = @leaf}>')
MAIN_TWICE = function("@main", "leaf", "leaf")
STATEFUL = function("private @leaf").replace("tf.Sin", "tf.Counter") + MAIN_TWICE
NOINLINE = "attributes {tf._noinline = true}"
PINNED_STATEFUL = function("private @leaf", attributes=NOINLINE).replace("tf.Sin", "tf.Counter") + MAIN_TWICE
CASES = [
    ("--flatten", PINNED),
    ("--flatten", STATEFUL),
    ("--freeze --simplify", PINNED_STATEFUL),
    ("--simplify=except=leaf", INLINABLE),
    ("--flatten", PINNED_STATEFUL),
    ("--cse --inline='default-pipeline=cse,canonicalize only=leaf,main' --symbol-dce", PINNED_STATEFUL),
    ("-p 'builtin.module(func.func(cse),flatten{max-iterations=2})'", PINNED_STATEFUL),
    ("--pass-pipeline=inline", STATEFUL),
    ("", INLINABLE),
    ("--cse", STATEFUL),
    ("", PINNED),
    ("", LAUNCH),
    ("--inline=max-iterations=2", LAUNCH),
    ("--inline='only=main default-pipeline='", INLINABLE),
    ("--flatten=except=l*", INLINABLE),
    ("--inline=inlining-threshold=0", INLINABLE),
    ("-p 'inline{keep-jit}'", PINNED.replace("_noinline", "_XlaMustCompile")),
]


@pytest.mark.parametrize(("flags", "text"), CASES, ids=[flags for flags, _ in CASES])
def test_the_advice_works_when_pasted(shell, tmp_path, flags, text):
    (tmp_path / "my model's.mlir").write_text(text)
    first = shell(f'tfcall-opt {flags} --fail-on-calls -o "a b" -- "my model\'s.mlir"')
    assert first.returncode == 3
    [command] = re.findall(r"(?m)^note: try: (.*)", first.stderr)
    assert "--fail-on-calls" in command
    assert shell(command).returncode == 0
    assert "@main" in (tmp_path / "a b").read_text()


def test_other_options_and_the_order_of_passes_are_kept(tool):
    result = tool("--cse", "--inline=max-iterations=2 except=a,b", "--symbol-dce", "--explain", input=PINNED)
    passes = "--cse --tf-strip-noinline-attribute '--inline=max-iterations=2 except=a,b' --symbol-dce"
    assert result.stderr.endswith(f"note: try: tfcall-opt {passes} --explain\n")


def test_the_advice_on_a_narrow_terminal_works_when_pasted(on_terminal, shell):
    drawn = on_terminal("--flatten", "--explain", input=PINNED_STATEFUL, columns=40)
    command = plain(drawn).replace("\r", "").partition("Try\n")[2]
    assert "\\\n" in command
    assert "Call" not in shell(command, input=PINNED_STATEFUL).stdout != ""


def test_there_is_no_command_where_none_would_help(tool):
    result = tool("--flatten", "--fail-on-calls", input=function("@leaf", "leaf"))
    assert result.returncode == 3
    assert "try:" not in result.stderr
