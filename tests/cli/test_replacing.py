"""Owners, modes and folders that cannot be written, for the superuser and for an ordinary user."""

import os
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from support import INLINABLE
from tfcall_opt import OptError
from tfcall_opt.formats.output.files import read_bytes, write_text
from tfcall_opt.formats.output.folders import replacing_folder

USER, OTHER = 4001, 4002
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only the superuser can give files away")


@contextmanager
def ordinary_user():
    is_root = os.geteuid() == 0
    if is_root:
        os.setresuid(USER, USER, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)


@pytest.fixture
def folder():
    """One that any user can reach, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def tree(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@as_root
@pytest.mark.parametrize("writer", [nullcontext, ordinary_user], ids=["root", "user"])
def test_the_owner_is_kept(folder, writer):
    make(folder, {"a": "old and long"})
    os.chown(folder / "a", OTHER, OTHER)
    os.chmod(folder / "a", 0o666)
    with writer():
        write_text(str(folder / "a"), ["new"])
    found = (folder / "a").stat()
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (OTHER, OTHER, 0o666)
    assert tree(folder) == {"a": "new"}


@pytest.mark.parametrize("flags", [["-o", "a"], ["--in-place", "a"], ["--report", "a"]], ids=" ".join)
def test_a_read_only_file_is_refused(tool, tmp_path, flags):
    make(tmp_path, {"a": INLINABLE})
    os.chmod(tmp_path / "a", 0o444)
    result = tool("--inline", *flags)
    assert (result.returncode, result.stderr) == (1, "error: cannot write a: it is read-only\n")
    assert tree(tmp_path) == {"a": INLINABLE}


@pytest.mark.parametrize("text", ["new", "new, and longer than the old"])
def test_a_writable_file_in_a_read_only_folder(folder, text):
    def failing():
        yield "half"
        raise OptError("broken")

    make(folder, {"a": "old and long"})
    os.chmod(folder / "a", 0o666)
    os.chmod(folder, 0o555)
    with ordinary_user():
        with pytest.raises(OptError, match="broken"):
            write_text(str(folder / "a"), failing())
        assert tree(folder) == {"a": "old and long"}
        write_text(str(folder / "a"), [text])
    assert tree(folder) == {"a": text}


def test_what_was_read_outlives_a_copy_into_its_file(folder):
    make(folder, {"a": "o" * (2 << 20)})
    os.chmod(folder / "a", 0o666)
    os.chmod(folder, 0o555)
    with ordinary_user():
        data = read_bytes(str(folder / "a"))
        write_text(str(folder / "a"), ["new"])
    assert bytes(data[:3]) == b"ooo"


@pytest.mark.parametrize("flag", ["-o", "--report"])
@pytest.mark.parametrize("name", ["new/", "new/.", "."])
def test_a_folders_name_is_refused_for_a_file(tool, tmp_path, flag, name):
    result = tool(flag, name, input=INLINABLE)
    assert result.returncode == 1
    assert f"cannot write {name}: it names a folder" in result.stderr
    assert [*tmp_path.iterdir()] == []


OLD = {
    "saved_model.pb": "old",
    "fingerprint.pb": "old",
    "variables/variables.index": "old",
    "assets/a": "old",
}
NEW = {"saved_model.pb": "new", "variables/variables.index": "new", "assets/a": "new"}


def replace(path):
    with replacing_folder(str(path)) as scratch:
        make(Path(scratch), NEW)


@pytest.fixture(params=["beside", "inside"])
def model(request, folder, monkeypatch):
    """The working folder cannot be renamed away, so its entries are replaced one by one."""
    make(folder / "m", OLD)
    monkeypatch.chdir(folder / "m" if request.param == "inside" else folder)
    return folder / "m"


def test_a_model_is_replaced_whole_and_keeps_its_mode(model):
    os.chmod(model, 0o750)
    replace(model)
    assert (tree(model), os.listdir(model.parent), model.stat().st_mode & 0o777) == (NEW, ["m"], 0o750)
    assert os.getcwd()


def test_a_failure_at_any_rename_leaves_the_old_model(model, monkeypatch):
    rename, failures = os.rename, 0
    while tree(model) != NEW:
        assert (tree(model), os.listdir(model.parent)) == (OLD, ["m"])
        countdown = iter(range(failures, -100, -1))

        def failing(source, target, countdown=countdown):
            if next(countdown) == 0:
                raise KeyboardInterrupt
            rename(source, target)

        monkeypatch.setattr(os, "rename", failing)
        try:
            replace(model)
        except KeyboardInterrupt:
            failures += 1
    assert failures >= 2


def test_a_writable_model_in_a_read_only_folder(folder):
    (folder / "m").mkdir()
    os.chmod(folder / "m", 0o777)
    os.chmod(folder, 0o555)
    with ordinary_user():
        replace(folder / "m")
    assert tree(folder / "m") == NEW


@pytest.mark.parametrize(
    "files",
    [
        {"notes": "x"},
        {"assets/a": "x"},
        {**OLD, "README": "x"},
        {**OLD, "variables/mine": "x"},
        {"1/saved_model.pb": "x"},
    ],
    ids=lambda files: [*files][-1],
)
def test_a_folder_with_anything_else_is_not_replaced(folder, files):
    make(folder, files)
    with pytest.raises(OptError, match="will not replace"):
        replace(folder)
    assert tree(folder) == files


def test_missing_parents_are_made_only_on_success(folder):
    with pytest.raises(OptError), replacing_folder(str(folder / "a/b/1")):
        raise OptError("broken")
    assert os.listdir(folder) == []
    replace(folder / "a/b/1")
    assert (os.listdir(folder), tree(folder / "a/b/1")) == (["a"], NEW)
