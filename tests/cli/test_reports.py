import json
import os
import re

import pytest

from support import INLINABLE, PINNED, TENSOR, function, plain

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
        "commands": [f"tfcall-opt --tf-strip-noinline-attribute --inline --report - -o {os.devnull}"],
    }


def test_control_flow_passes_the_gate(tool):
    loop = '"tf.While"(%0) <{body = @leaf, cond = @leaf, is_stateless = true}>'
    assert tool("--inline", "--fail-on-calls", input=INLINABLE.replace(CALL, loop)).returncode == 0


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


def test_a_newline_in_a_name_forges_no_line(tool):
    text = PINNED.replace("@leaf", r'@"a\0Aforged: error: b"')
    for flags in (["--inline", "--explain"], ["--print-call-graph"], ["--call-graph=/dev/stderr"]):
        said = tool(*flags, input=text).stderr
        assert r"nforged: error: b" in said
        assert "\nforged" not in said


def test_op_stats_print_no_escapes(tool):
    said = tool("--print-op-stats", input=r'"a.\1B[31mb\0Ac"() : () -> ()').stderr
    assert r"a.?[31mb\nc" in said


def test_columns_count_bytes_on_a_long_line(tool):
    text = f'"a.b"() {{s = "{"é" * 3000}"}} : () -> () {PINNED}'.replace("\n", " ")
    [call] = json.loads(tool("--report=-", "-o", os.devnull, input=text).stdout)["calls"]
    assert call["location"]["column"] == text.encode().index(b'"tf.PartitionedCall"') + 1


TENSORFLOW = "/venv/lib/python3.11/site-packages/tensorflow/python"
OUTERMOST_FIRST = [
    ("/home/export.py", 30),
    (f"{TENSORFLOW}/eager/polymorphic_function/autograph_util.py", 41),
    ("/home/net.py", 9),
    ("/home/net.py", 6),
    ("/venv/lib/python3.11/site-packages/keras/src/layers/layer.py", 900),
    (f"{TENSORFLOW}/framework/ops.py", 1278),
]


def located(frames):
    (first, *rest) = [f'"{file}":{line}:1' for file, line in frames]
    stack = (
        " at callsite(".join([f'callsite("node"({first})', *rest[:-1]]) + f" at {rest[-1]}" + ")" * len(rest)
    )
    line = f"{CALL} : ({TENSOR}) -> {TENSOR}"
    return PINNED.replace(line, f'{line} loc(fused["PartitionedCall:", {stack}])')


@pytest.mark.parametrize(
    ("frames", "file"),
    [
        (OUTERMOST_FIRST, "/home/net.py"),
        (OUTERMOST_FIRST[::-1], "/home/net.py"),
        ([frame for frame in OUTERMOST_FIRST if "/home/" in frame[0]], "/home/net.py"),
        ([(os.path.basename(file), line) for file, line in OUTERMOST_FIRST], "net.py"),
    ],
    ids=["whole", "innermost-first", "filtered", "without-folders"],
)
def test_the_users_python_line_is_given(tool, on_terminal, frames, file):
    result = tool("--inline", "--explain", "--report=-", "-o", os.devnull, input=located(frames))
    assert f"note: the call comes from {file}:6\n" in result.stderr
    assert json.loads(result.stdout)["calls"][0]["location"]["python"] == {"file": file, "line": 6}
    assert f"from  {file}:6" in plain(on_terminal("--inline", "--explain", input=located(frames)))


@pytest.mark.parametrize("form", ["--mlir-print-debuginfo", "--emit-bytecode"])
def test_the_python_line_is_found_behind_aliases(tool, form):
    tool(form, "-o", "printed", input=located(OUTERMOST_FIRST))
    assert "the call comes from /home/net.py:6\n" in tool("--flatten", "--explain", "printed").stderr


def test_tensorflows_own_line_is_not_given(tool):
    frames = [frame for frame in OUTERMOST_FIRST if "/home/" not in frame[0]]
    said = tool("--inline", "--explain", input=located(frames)).stderr
    assert "[noinline]" in said
    assert "comes from" not in said


SLOW_PLUGIN = """import sys, time
from tfcall_opt import Pass

class Dawdle(Pass):
    def run(self, module):
        time.sleep(2)
        print("a message", file=sys.stderr)
        time.sleep(0.5)
"""


def test_a_long_run_shows_progress_and_leaves_only_its_messages(on_terminal, tmp_path):
    (tmp_path / "plugin.py").write_text(SLOW_PLUGIN)
    drawn = on_terminal("--load-pass-plugin=plugin.py", "--dawdle", input=INLINABLE)
    assert " s  Running dawdle" in drawn
    screen = []
    for line in drawn.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        screen.append(shown.rstrip())
    assert screen == ["a message", ""]


@pytest.mark.parametrize(
    "flags", [["--emit-bytecode"], ["--emit=graphdef"], ["--emit-bytecode", "-o", "/dev/stderr"]]
)
def test_binary_is_not_sent_to_a_terminal(on_terminal, flags):
    drawn = on_terminal(*flags, input=INLINABLE, with_stdout=True)
    assert drawn.strip().endswith("is binary, and is not sent to a terminal; name a file with -o")
