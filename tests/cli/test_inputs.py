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


FROM_KERAS, FROM_CHECKPOINT = "load_model(file).export", "tf.saved_model.save"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12\n"
KERAS = b"PK\x03\x04" + bytes(26) + b"metadata.json"
TFLITE = b"\x1c\0\0\0TFL3\x14\0"
GRAPH = b"\x0a\x10\x0a\x01x\x12\x0bPlaceholder"
SAVED = b"\x08\x01\x12\x09\x0a\x07\x22\x05serve"


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        *[(name, LFS_POINTER, ["git lfs pull"]) for name in ("m.pb", "m.pbtxt", "m.mlir", "m.h5")],
        *[(name, KERAS, ["Keras", FROM_KERAS]) for name in ("m.keras", "m.pb", "m")],
        *[(name, b"\x89HDF\r\n\x1a\n", ["HDF5", FROM_KERAS]) for name in ("m.h5", "m.pb")],
        *[(name, TFLITE, ["TFLite", "SavedModel"]) for name in ("m.tflite", "m.pb")],
        *[(name, b"", ["is empty"]) for name in ("m.pb", "m.pbtxt", "m.mlirbc", "m.h5", "saved_model.pb")],
        *[(name, b"\0\0\x06", [FROM_CHECKPOINT]) for name in ("m.index", "m.data-00000-of-00001")],
        ("m.meta", b"\0\0\x06", ["cut short or corrupt"]),
        ("m.tar.gz", b"\x1f\x8b\x08", ["unpack"]),
        ("m.onnx", b"\x08\x07\x12\x07", ["ONNX"]),
        ("m.pb", b"\n<!DOCTYPE html>", ["web page"]),
        ("m.pb", SAVED, ["named saved_model.pb,"]),
        ("m", GRAPH, ["--from=graphdef"]),
        ("m", b'# A graph.\nnode {\n  name: "x"\n}\n', ["--from=graphdef"]),
        ("m", INLINABLE.encode("utf-16"), ["must be UTF-8"]),
        ("m", INLINABLE.encode("utf-16-be"), ["must be UTF-8"]),
        ("m.pbtxt", "node {}".encode("utf-16"), ["must be UTF-8"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(tool, tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    result = tool(name, "-o", "out")
    assert (result.returncode, (tmp_path / "out").exists()) == (1, False)
    assert result.stderr.startswith(f"{name}: error: ")
    assert [word for word in words if word not in result.stderr] == []


@pytest.mark.parametrize(
    ("files", "start", "advice"),
    [
        ({}, "m", "tf.saved_model.save"),
        ({"checkpoint": b'model_checkpoint_path: "c"', "c.index": b"x"}, "m", "holds a checkpoint"),
        ({"best/saved_model.pb": SAVED}, "m", "did you mean m/best?"),
        ({"frozen.pb": GRAPH}, "m", "m/frozen.pb"),
        ({"model.keras": KERAS}, "m", FROM_KERAS),
        ({"saved_model.pb": GRAPH}, "m/saved_model.pb", "is a GraphDef"),
        ({"saved_model.pb": LFS_POINTER}, "m/saved_model.pb", "git lfs pull"),
        ({"saved_model.pb": SAVED, "assets/words": LFS_POINTER}, "m/assets/words", "git lfs pull"),
    ],
)
def test_another_kind_of_folder_is_named(tool, tmp_path, files, start, advice):
    (tmp_path / "m").mkdir()
    for name, data in files.items():
        (tmp_path / "m" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "m" / name).write_bytes(data)
    result = tool("m")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"{start}: error: ")
    assert advice in result.stderr


@pytest.mark.parametrize("name", ["m.pb", "m.pbtxt", "saved_model.pb"])
@pytest.mark.parametrize("flag", ["--inline", "--mlir-print-op-generic", "--mlir-print-debuginfo"])
def test_mlir_under_a_models_name_is_written_with_a_warning_and_reads_back(tool, name, flag):
    written = tool(flag, "-o", name, input=INLINABLE)
    assert written.returncode == 0
    assert written.stderr.startswith(f"warning: {name} gets MLIR text")
    assert tool(name, "--inline").stdout == tool("--inline", input=INLINABLE).stdout != ""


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
