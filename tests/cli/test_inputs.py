import pytest

from support import INLINABLE

CLEAN = b"// A comment.\n" + INLINABLE.encode()


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.rstrip(),
        b"// caf\xe9\n" + CLEAN,
    ],
    ids=["byte-order-mark", "crlf", "cr", "no-final-newline", "latin-1-comment"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tool, tmp_path, data):
    (tmp_path / "model.mlir").write_bytes(data)
    assert tool("--inline", "model.mlir").stdout == tool("--inline", input=INLINABLE).stdout != ""


def test_a_stray_byte_in_a_string_is_kept(tool, tmp_path):
    (tmp_path / "model.mlir").write_bytes(b'"any.op"() {name = "caf\xe9"} : () -> ()')
    assert r'name = "caf\E9"' in tool("model.mlir").stdout


def test_an_empty_file_is_an_empty_module(tool):
    assert tool("--inline").stdout == "module {\n}\n\n"


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"ML\xefR\x0dMLIR22\x00\x01", "MLIR bytecode"),
        (b"\x08\x01\x12\xa4\x03\x0a\x05serve", "convert_saved_model"),
        (b"\x0a\x2a\x0a\x01x\x12\x0bPlaceholder", "convert_graph_def"),
        (b'node {\n  name: "x"\n}\n', "convert_graph_def"),
        (INLINABLE.encode("utf-16"), "must be UTF-8"),
        (INLINABLE.encode("utf-16-be"), "must be UTF-8"),
    ],
    ids=["bytecode", "saved-model", "graph", "text-graph", "utf-16", "utf-16-unmarked"],
)
def test_another_format_is_named(tool, tmp_path, data, advice):
    (tmp_path / "model").write_bytes(data)
    result = tool("model")
    assert (result.returncode, result.stdout) == (1, "")
    assert advice in result.stderr


def test_a_saved_model_folder_is_named(tool, tmp_path):
    (tmp_path / "saved_model.pb").touch()
    assert "is a SavedModel folder" in tool(".").stderr


def test_an_error_has_its_place_its_line_and_a_caret(tool):
    result = tool("--split-input-file", input=f"{INLINABLE}// -----\nmodule {{ ) }}\n")
    assert (result.returncode, result.stdout) == (1, "")
    message, line, caret = result.stderr.splitlines()
    assert message.startswith("<stdin>:11:10: error: ")
    assert (line, caret) == ("module { ) }", "         ^")


def test_a_missing_file(tool):
    result = tool("absent.mlir")
    assert (result.returncode, result.stderr) == (
        1,
        "error: cannot read absent.mlir: No such file or directory\n",
    )
