"""Closed pipes, descriptors and signals: none changes the verdict, and none leaves anything behind."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import tfcall_opt
from support import INLINABLE, PINNED, environment

INLINED = tfcall_opt.optimize(INLINABLE, "inline")


@pytest.fixture
def into_closed_pipe(tool):
    def run(*arguments, input=INLINABLE):
        reader, writer = os.pipe()
        os.close(reader)
        result = tool(*arguments, input=input, capture_output=False, stdout=writer, stderr=writer)
        os.close(writer)
        return result.returncode

    return run


@pytest.mark.parametrize(
    ("flags", "text", "status"),
    [
        (["--inline"], INLINABLE, 0),
        (["--fail-on-calls"], PINNED, 3),
        (["--fail-on-calls", "--report=-", "--print-call-graph"], PINNED, 3),
        (["--mlir-timing"], "nonsense", 1),
        (["--no-such-flag"], "", 1),
        (["--help"], "", 0),
    ],
)
def test_a_closed_pipe_keeps_the_verdict(into_closed_pipe, flags, text, status):
    assert into_closed_pipe(*flags, input=text) == status


@pytest.mark.parametrize(
    "flag",
    [
        "--explain",
        "--print-op-stats",
        "--mlir-print-ir-after-all",
        "--print-call-graph",
        "--dump-pass-pipeline",
    ],
)
def test_a_closed_pipe_skips_no_output(into_closed_pipe, tmp_path, flag):
    (tmp_path / "out").write_text("old")
    assert into_closed_pipe("--inline", flag, "-o", "out") == 0
    assert (tmp_path / "out").read_text() == INLINED


def test_a_closed_pipe_skips_no_report_and_no_later_input(into_closed_pipe, tmp_path):
    for name, text in {"a": INLINABLE, "b": INLINABLE, "c": "nonsense"}.items():
        (tmp_path / name).write_text(text)
    assert into_closed_pipe("--inline", "--diff", "--report", "report", "a", "b", "c") == 1
    assert len(json.loads((tmp_path / "report").read_text())["calls"]) == 2


@pytest.mark.parametrize(
    "redirected",
    [
        "/dev/stdout >> log",
        "/dev/stderr 2>> log",
        "/dev/fd/5 5>> log",
        "link >> log",
        ">(cat >> log); wait $!",
    ],
)
def test_a_descriptor_is_appended_to(shell, tmp_path, redirected):
    (tmp_path / "log").write_text("old\n")
    (tmp_path / "link").symlink_to("/dev/stdout")
    assert shell(f"tfcall-opt --inline -o {redirected}", input=INLINABLE).returncode == 0
    assert (tmp_path / "log").read_text() == "old\n" + INLINED


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (">&-", 1, "error: cannot write standard output: Bad file descriptor\n"),
        ("--version >&-", 1, "error: cannot write standard output: Bad file descriptor\n"),
        ("> /dev/full", 1, "error: cannot write standard output: No space left on device\n"),
        ("<&-", 1, "error: cannot read standard input: Bad file descriptor\n"),
        ("-o out >&-", 0, ""),
        ("--explain -o out >&- 2>&-", 0, ""),
        ("--explain -o out 2> /dev/full", 0, ""),
        ("--inline=only=none --fail-on-calls 2>&-", 3, ""),
    ],
)
def test_closed_and_full_streams(shell, tmp_path, line, status, message):
    result = shell(f"tfcall-opt {line}" + " --inline" * (status != 3), input=INLINABLE)
    assert (result.returncode, result.stderr) == (status, message)
    assert [path.read_text() for path in tmp_path.iterdir()] == [INLINED] * (status == 0)


# Holds each process in the middle of its write, where it leaves a file named after its id.
STALLING_PLUGIN = """import os, time
from tfcall_opt import Pass

def stall(descriptor):
    open(f"../{os.getpid()}.pid", "w").close()
    time.sleep(60)

class Stall(Pass):
    def run(self, module):
        os.fsync = stall
"""


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("number", "jobs"),
    [
        *[(number, jobs) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) for jobs in (1, 2)],
        (signal.SIGKILL, 2),
    ],
)
def test_a_signal_leaves_no_worker_and_no_scratch_file(tmp_path, number, jobs):
    (folder := tmp_path / "work").mkdir()
    (tmp_path / "plugin.py").write_text(STALLING_PLUGIN)
    for name in "abc":
        (folder / name).write_text(INLINABLE)
    flags = ["--load-pass-plugin=../plugin.py", "--stall", "--in-place", f"-j{jobs}", *"abc"]
    process = subprocess.Popen(
        [sys.executable, "-m", "tfcall_opt", *flags],
        cwd=folder,
        env=environment(),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGHUP)],
    )
    wait_until(lambda: len([*tmp_path.glob("*.pid")]) == jobs)
    assert len([*folder.iterdir()]) == 3 + jobs
    process.send_signal(number)
    # The pipe ends only when the workers have gone too.
    assert process.communicate(timeout=30)[1] == b""
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    assert {path.name: path.read_text() for path in folder.iterdir()} == dict.fromkeys("abc", INLINABLE)


INTERRUPTED_START = """import os, signal, sys
module = sys.argv.pop()
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0].startswith(module):
        os.kill(os.getpid(), signal.SIGINT)
sys.addaudithook(interrupt)
from tfcall_opt.cli import main
main()
"""


@pytest.mark.parametrize("module", ["tfcall_opt.driver.process", "tfcall_opt.ir"])
def test_ctrl_c_while_the_package_loads_is_quiet(module):
    command = [sys.executable, "-c", INTERRUPTED_START, module]
    result = subprocess.run(command, input=b"", capture_output=True, env=environment())
    assert (result.returncode, result.stderr) == (130, b"")
