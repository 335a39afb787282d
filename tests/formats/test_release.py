"""What release 0.2.0 made of the models in `models/` still opens, whole."""

import pytest
from graphs import MODELS, files_of, saved

import tfcall_opt
from oracle import assert_same_answers

STORED = MODELS.parent / "release"


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("counter", []),
        ("lookups.pb", ["--signature=serving_default"]),
        ("version_one.mlirbc", ["--signature=serving_default"]),
    ],
)
def test_a_stored_result_answers_as_its_model(tmp_path, name, flags):
    original = MODELS / name.partition(".")[0]
    assert_same_answers(original, saved(tfcall_opt.load(STORED / name), tmp_path, "simplify"), *flags)


def test_text_with_an_absolute_folder_finds_its_assets_and_loses_the_path(tmp_path):
    text = (STORED / "lookups.mlir").read_text().replace("/models/", f"{MODELS.as_posix()}/")
    (tmp_path / "old.mlir").write_text(text)
    tfcall_opt.load(tmp_path / "old.mlir").save(tmp_path / "new.mlir")
    assert 'tfcall.folder = "../' in (tmp_path / "new.mlir").read_text()
    written = saved(tfcall_opt.load(tmp_path / "new.mlir"), tmp_path)
    assert files_of(written)["assets/words.txt"] == b"the\ncat\nsat\n"
    assert_same_answers(MODELS / "lookups", written)
