"""The files around a SavedModel's graph: none is lost, and MLIR finds them without an absolute path."""

import os
import shutil

import pytest
from graphs import MODELS, answer, edited, files_of, saved

import tfcall_opt
from oracle import command
from tfcall_opt import OptError

WORDS = {"word": ["sat", "cat"]}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "name", ["keras_metadata.pb", "debug/saved_model_debug_info.pb", "assets.extra/notes", "assets/other.txt"]
)
def test_a_file_that_the_result_does_not_replace_is_never_deleted(tmp_path, name):
    model = edited(tmp_path, "counter")
    (model / name).parent.mkdir(exist_ok=True)
    (model / name).write_text("mine")
    before = files_of(tmp_path)
    status, said = command(MODELS / "affine", "-o", "counter/")
    assert (status, files_of(tmp_path)) == (1, before)
    assert f"the result has no {name}" in said


def test_nor_is_an_input_that_lies_in_the_target(tmp_path):
    shutil.copytree(MODELS / "affine", edited(tmp_path, "counter") / "assets.extra/old")
    before = files_of(tmp_path)
    status, said = command("counter/assets.extra/old", "-o", "counter/")
    assert (status, files_of(tmp_path)) == (1, before)
    assert "would delete the input counter/assets.extra/old" in said


def test_what_a_link_among_the_assets_points_to_is_copied(tmp_path):
    assets = edited(tmp_path, "lookups") / "assets"
    (assets / "real").mkdir()
    (assets / "real/file").write_text("kept")
    (assets / "link").symlink_to("real")
    written = saved(tfcall_opt.load("lookups"), tmp_path)
    assert ((written / "assets/link/file").read_text(), (written / "assets/link").is_symlink()) == (
        "kept",
        False,
    )
    (assets / "real/again").symlink_to(assets)
    with pytest.raises(OptError, match="a link to a folder that holds it"):
        saved(tfcall_opt.load("lookups"), tmp_path)


@pytest.mark.parametrize("flags", [["--mlir-print-debuginfo"], ["--emit=bytecode"], ["--check"]])
def test_mlir_moves_together_with_the_assets(tmp_path, flags):
    model = edited(tmp_path / "here", "lookups")
    (tmp_path / "here/texts").mkdir()
    assert command(model, *flags, "-o", tmp_path / "here/texts/module")[0] == 0
    assert os.fsencode(tmp_path) not in (tmp_path / "here/texts/module").read_bytes()
    os.rename("here", "there")
    assert answer(saved(tfcall_opt.load("there/texts/module"), tmp_path), **WORDS)["id"] == [2, 1]


def test_printed_text_finds_its_assets_wherever_a_shell_put_it(tmp_path):
    edited(tmp_path, "lookups")
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/module.mlir").write_text(str(tfcall_opt.load("lookups")))
    assert answer("texts/module.mlir", **WORDS)["id"] == [2, 1]


def test_the_highest_version_is_read_with_a_remark(tmp_path):
    for version, name in {"9": "affine", "10": "counter", "temp-11": "lookups"}.items():
        shutil.copytree(MODELS / name, tmp_path / "versions" / version)
    module = tfcall_opt.load("versions")
    assert module.warnings == ["versions: remark: reading version 10, the highest"]
    assert answer(saved(module, tmp_path), "peek") == {"count": 7}


def test_files_are_read_and_replaced_without_the_names_that_only_unix_has(tmp_path, monkeypatch):
    for name in ("geteuid", "getegid", "getuid", "chown", "fchown", "fchmod", "O_NOCTTY", "O_NOFOLLOW"):
        monkeypatch.delattr(os, name, raising=False)
    model = edited(tmp_path, "lookups")
    (tmp_path / "large.mlir").write_text(f"// {'x' * (1 << 20)}\n{tfcall_opt.load(model)}")
    for path in ("lookups", "large.mlir"):
        tfcall_opt.load(path).save(path)
        assert answer(path, **WORDS)["id"] == [2, 1]
