import json
import os
import pty
import re
import subprocess
import termios

import pytest

from support import INLINABLE, PINNED, TENSOR, environment, function

SINE = f'"tf.Sin"(%0) : ({TENSOR})'
TWICE = function("private @leaf") + function("@main", "leaf", "leaf")
GRAPH = """func.func private @leaf(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf_executor.graph {
    NODE
    tf_executor.fetch %x : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}
""" + function("@main", "leaf")
CALL = '"tf.PartitionedCall"(%0) <{f = @leaf}>'
REASONS = [
    ("noinline", "--inline", PINNED),
    ("recursive", "--inline", function("@leaf", "leaf")),
    ("not-duplicable", "--inline", TWICE.replace("tf.Sin", "tf.Counter")),
    ("never-inlined", "--inline", INLINABLE.replace(CALL, '"tf_device.cluster_func"(%0) <{func = @leaf}>')),
    (
        "launch",
        "--inline",
        INLINABLE.replace(CALL, '"tf_device.launch_func"(%0) <{device = "", func = @leaf}>'),
    ),
    (
        "declaration",
        "--inline",
        f"func.func private @leaf({TENSOR}) -> {TENSOR}\n" + function("@main", "leaf"),
    ),
    ("signature-mismatch", "--inline", "func.func @leaf(%x: i1) {\n return\n}\n" + function("@main", "leaf")),
    ("kept-as-text", "--inline", INLINABLE.replace(SINE, "house.sin %0 : ()")),
    ("foreign-op", "--inline", INLINABLE.replace("tf.Sin", "house.sin")),
    ("executor-graph", "--inline=lift-graphs=false", GRAPH.replace("NODE", "")),
    (
        "v1-control-flow",
        "--inline",
        GRAPH.replace("NODE", f'%1:2 = tf_executor.Enter %x frame "f" : {TENSOR}'),
    ),
    ("threshold", "--inline=inlining-threshold=0", INLINABLE),
    ("not-selected", "--inline=only=main", INLINABLE),
    ("excluded", "--inline=except=l*", INLINABLE),
    ("keep-attr", "--inline=keep-attr=_noinline", PINNED.replace("true", "false")),
    ("keep-jit", "--inline=keep-jit", PINNED.replace("_noinline", "_XlaMustCompile")),
    ("not-attempted", "--cse", INLINABLE),
]


@pytest.mark.parametrize(("code", "flag", "text"), REASONS, ids=[code for code, _, _ in REASONS])
def test_the_gate_fails_with_a_reason(tool, tmp_path, code, flag, text):
    flags = [flag + " default-pipeline="] if flag.startswith("--inline=") else [flag]
    result = tool(*flags, "--fail-on-calls", "--report", "report.json", input=text)
    assert (result.returncode, result.stdout) == (3, "")
    assert f"[{code}]" in result.stderr
    assert {call["reason"] for call in json.loads((tmp_path / "report.json").read_text())["calls"]} == {code}


def test_the_report_in_full(tool):
    result = tool("--inline", "--report", "-", "-o", os.devnull, input=PINNED)
    assert json.loads(result.stdout) == {
        "version": 1,
        "before": {"ops": 7, "calls": 1, "functions": 2},
        "after": {"ops": 7, "calls": 1, "functions": 2},
        "calls": [
            {
                "status": "kept",
                "op": "tf.PartitionedCall",
                "caller": "main",
                "callee": "leaf",
                "location": {"file": "<stdin>", "line": 6, "column": 8},
                "reason": "noinline",
                "message": "the callee is marked tf._noinline",
                "blame": {
                    "op": "func.func",
                    "attribute": "tf._noinline",
                    "location": {"file": "<stdin>", "line": 1, "column": 1},
                },
                "flag": "--tf-strip-noinline-attribute",
                "notes": [],
            }
        ],
    }


def test_control_flow_passes_the_gate(tool):
    loop = '"tf.While"(%0) <{body = @leaf, cond = @leaf, is_stateless = true}>'
    assert tool("--inline", "--fail-on-calls", input=INLINABLE.replace(CALL, loop)).returncode == 0


@pytest.fixture
def on_terminal(tool):
    """What the command draws on a terminal's standard error."""

    def run(*arguments, columns=80, input="", **variables):
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, columns))
        env = environment(TERM="xterm", **variables)
        tool(
            *arguments, input=input, env=env, capture_output=False, stdout=subprocess.DEVNULL, stderr=terminal
        )
        os.write(terminal, b"\0")
        drawn = b""
        while not drawn.endswith(b"\0"):
            drawn += os.read(screen, 4096)
        os.close(screen)
        os.close(terminal)
        return drawn[:-1].decode()

    return run


def plain(drawn):
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", drawn)


def test_a_thousand_calls_fit_on_a_screen(on_terminal):
    text = function("private @leaf", attributes="attributes {tf._noinline = true}") + function(
        "@main", *["leaf"] * 1000
    )
    lines = plain(on_terminal("--inline", "--explain", input=text, columns=50)).splitlines()
    assert "Kept: noinline  1,000 calls" in lines
    assert len(lines) < 24
    assert max(map(len, lines)) <= 50


def test_no_color_is_honoured(on_terminal):
    colour = r"\x1b\[(?:\d+;)*3\dm"
    assert re.search(colour, on_terminal("--inline", "--explain", input=PINNED))
    assert not re.search(colour, on_terminal("--inline", "--explain", input=PINNED, NO_COLOR="1"))


def test_many_files_get_a_progress_bar(on_terminal, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(INLINABLE)
    assert "2/2" in plain(on_terminal("--in-place", "a", "b"))


def test_names_stay_text(tool, on_terminal):
    text = PINNED.replace("@leaf", r'@"[red]a\22b\\N\1B[0m"')
    drawn = on_terminal("--inline", "--explain", "--print-call-graph", input=text)
    assert plain(drawn).count('@[red]a"b\\N?[0m') == 3
    dot = tool("--call-graph", "-", "-o", os.devnull, input=text).stdout
    assert r'label=" @[red]a\"b\\N?[0m \n' in dot
