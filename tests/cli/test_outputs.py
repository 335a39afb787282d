import os
import resource

import pytest

import tfcall_opt
from support import INLINABLE, PINNED
from tfcall_opt.formats.output.files import write_text

INLINED = tfcall_opt.optimize(INLINABLE, "inline")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(("text", "status"), [("nonsense", 1), (PINNED, 3)], ids=["error", "calls-remain"])
def test_a_failure_leaves_the_output_untouched(tool, tmp_path, text, status):
    (tmp_path / "out.mlir").write_text("old")
    assert tool("--inline", "--fail-on-calls", "-o", "out.mlir", input=text).returncode == status
    assert contents(tmp_path) == {"out.mlir": "old"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_does_not_stop_the_others(tool, tmp_path, jobs):
    for name, text in {"a": INLINABLE, "b": "nonsense", "c": INLINABLE}.items():
        (tmp_path / name).write_text(text)
    result = tool("--inline", "--in-place", "-j", jobs, "a", "b", "c")
    assert result.returncode == 1
    assert result.stderr.startswith("b:1:1: error: ")
    assert contents(tmp_path) == {"a": INLINED, "b": "nonsense", "c": INLINED}


def test_in_place_keeps_the_mode_and_the_symlink(tool, tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text(INLINABLE)
    real.chmod(0o640)
    link.symlink_to("real")
    assert tool("--inline", "--in-place", "link").returncode == 0
    assert (link.is_symlink(), real.stat().st_mode & 0o777, real.read_text()) == (True, 0o640, INLINED)


def test_a_write_that_runs_out_of_room_loses_nothing(tool, tmp_path):
    (tmp_path / "a").write_text(INLINABLE)
    result = tool(
        "--inline", "--in-place", "a", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
    )
    assert (result.returncode, result.stderr) == (1, "error: cannot write a: File too large\n")
    assert contents(tmp_path) == {"a": INLINABLE}


def test_an_interrupted_write_loses_nothing(tmp_path):
    def pieces():
        yield "half"
        raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_text(str(tmp_path / "a"), pieces())
    assert contents(tmp_path) == {"a": "old"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out-dir", "out", "a", "other/a"], "would both be written"),
        (["--in-place", "a", "./a"], "would both be written"),
        (["a", "--report", "a"], "would overwrite the input"),
        (["a", "other/a"], "2 inputs need"),
        (["a", "--in-place", "-o", "b"], "cannot be used together"),
    ],
)
def test_clashing_outputs_are_refused_before_any_work(tool, tmp_path, arguments, message):
    (tmp_path / "other").mkdir()
    for name in ("a", "other/a"):
        (tmp_path / name).write_text(INLINABLE)
    result = tool("--inline", *arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert contents(tmp_path) == {"a": INLINABLE}
    assert not (tmp_path / "out").exists()


def test_diff_writes_nothing_and_is_empty_without_a_change(tool, tmp_path):
    (tmp_path / "a").write_text(INLINABLE)
    (tmp_path / "b").write_text(INLINED)
    result = tool("--inline", "--diff", "--in-place", "a", "b")
    assert [line for line in result.stdout.splitlines() if line.startswith("--- ")] == ["--- a"]
    assert contents(tmp_path) == {"a": INLINABLE, "b": INLINED}


def test_many_files_can_be_checked_without_output(tool, tmp_path):
    (tmp_path / "a").write_text(INLINABLE)
    (tmp_path / "b").write_text(PINNED)
    result = tool("--inline", "--fail-on-calls", "-o", os.devnull, "a", "b")
    assert (result.returncode, result.stdout) == (3, "")
    assert result.stderr.startswith("b:")
