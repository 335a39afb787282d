import random

import numpy
import pytest

from tfcall_opt.formats.tensorflow.checkpoint import index
from tfcall_opt.formats.tensorflow.checkpoint.bundle import Checkpoint, write_checkpoint
from tfcall_opt.formats.tensorflow.checkpoint.index import Checksum, index_bytes, read_index
from tfcall_opt.formats.tensorflow.proto import schema
from tfcall_opt.formats.tensorflow.proto.tensors import tensor_from_proto
from tfcall_opt.formats.tensorflow.proto.varints import varint
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseAttr

# What TensorFlow 2.22's SaveV2 wrote for "parts", [[1, 2], [3, 4], [5, 6]] in two slices, and "words".
INDEX = bytes.fromhex(
    "00000608011a020801000e13007061727473000101028081807f080612081202080112020802280235c9f226e10a04158182"
    "80820806120812020802120208022002280435fc88d29300052070617274730806120812020803120208023a060a0210010a"
    "003a0a0a04080110020a021002000511776f726473080712041202080220062808359188b04d00000000010000000044c14d"
    "a9000000000100000000c0f2a1b000010378009201000000000100000000ac4d9335970108a4010f00000000000000000000"
    "00000000000000000000000000000000000000000000000057fb808b247547db"
)
DATA = bytes.fromhex("010203040506020078270b346162")
SHARD = "c.data-00000-of-00001"
WEIGHTS = DenseAttr.from_array(numpy.arange(1000, dtype="f"))


def opened(folder, index=INDEX, data=DATA):
    (folder / "c.index").write_bytes(index)
    (folder / SHARD).write_bytes(data)
    return Checkpoint(str(folder / "c"))


def tensor(text):
    return tensor_from_proto(schema.parse_text(schema.TensorProto, text))


@pytest.mark.parametrize(
    ("name", "part", "values"),
    [
        ("parts", "", [[1, 2], [3, 4], [5, 6]]),
        ("parts", "3 2 1,2:-", [[3, 4], [5, 6]]),
        ("parts", "3 2 0,2:1,1", [[2], [4]]),
        ("words", "", [b"ab", b""]),
        ("words", "2 0,1", [b"ab"]),
    ],
)
def test_reads_what_tensorflow_wrote(tmp_path, name, part, values):
    assert opened(tmp_path).tensor(name, part).array().tolist() == values


def test_what_is_written_reads_back(tmp_path):
    tensors = {
        "weights": WEIGHTS,
        "splat": tensor("dtype: DT_DOUBLE tensor_shape { dim { size: 300000 } } double_val: 2"),
        "empty": tensor("dtype: DT_FLOAT tensor_shape { dim { size: 0 } }"),
        "text \udcff": tensor('dtype: DT_STRING tensor_shape { dim { size: 2 } } string_val: "a"'),
        "quantized": tensor('dtype: DT_QINT8 tensor_shape { } tensor_content: "a"'),
        "list": tensor('dtype: DT_VARIANT tensor_shape { } variant_val { type_name: "list" }'),
        **{f"many/{index}": DenseAttr.from_array(numpy.array(index)) for index in range(1100)},
    }
    write_checkpoint(str(tmp_path / "c"), tensors)
    checkpoint = Checkpoint(str(tmp_path / "c"))
    assert {name: checkpoint.tensor(name) for name in tensors} == tensors


def test_strings_are_written_as_tensorflow_writes_them(tmp_path):
    words = opened(tmp_path).tensor("words")
    write_checkpoint(str(tmp_path / "new"), {"words": words})
    written = (tmp_path / "new.data-00000-of-00001").read_bytes()
    assert len(written) == 8
    assert written in DATA


def test_a_large_tensor_is_checked_when_first_read(tmp_path):
    write_checkpoint(str(tmp_path / "c"), {"w": DenseAttr.from_array(numpy.arange(1000, dtype="f") + 0.25)})
    data = (tmp_path / SHARD).read_bytes()
    (tmp_path / SHARD).write_bytes(data[:1000] + b"?" + data[1001:])
    weights = Checkpoint(str(tmp_path / "c")).tensor("w")
    with pytest.raises(OptError, match=f"{SHARD}: error: .*'w' does not match its checksum"):
        weights.array()


@pytest.mark.parametrize(
    ("files", "request_", "message"),
    [
        ({"index": INDEX[:-1]}, ["words"], "c.index: .*cut short"),
        ({"index": b""}, ["words"], "c.index: .*cut short"),
        ({"index": b"?" + INDEX[1:]}, ["words"], "c.index: .*checksum"),
        ({"index": b"version https://git-lfs.github.com/spec/v1\n"}, ["words"], "c.index: .*Git LFS"),
        ({"data": b"version https://git-lfs.github.com/spec/v1\n"}, ["words"], f"{SHARD}: .*Git LFS"),
        ({"data": b""}, ["words"], f"{SHARD}: .*cut short"),
        ({"data": DATA.replace(b"ab", b"ac")}, ["words"], f"{SHARD}: .*checksum"),
        ({}, ["other"], "has no tensor 'other'"),
        ({}, ["parts", "4 2 -:-"], r"has the shape \[3, 2\]"),
        ({}, ["parts", "3 2 2,2:-"], "does not fit"),
        ({}, ["parts", "3 2 x:-"], "no slice"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, files, request_, message):
    with pytest.raises(OptError, match=message):
        opened(tmp_path, **files).tensor(*request_)


def test_missing_files_and_the_first_format_are_explained(tmp_path):
    with pytest.raises(OptError, match=r"c\.index: .*No such file"):
        Checkpoint(str(tmp_path / "c"))
    (tmp_path / "c-00000-of-00001").write_bytes(INDEX)
    with pytest.raises(OptError, match="V1 format"):
        Checkpoint(str(tmp_path / "c"))


def test_reads_a_block_compressed_with_snappy():
    entry = b"\0\1\x0ck" + b"ab" * 6
    restarts = b"\0\0\0\0\1\0\0\0"
    # Six literal bytes, copies of six and of four bytes from two back, and eight literal bytes.
    block = (
        varint(len(entry) + 8)
        + b"\x14"
        + entry[:6]
        + b"\x09\x02"
        + b"\x0e\x02\0"
        + b"\x1c"
        + restarts
        + b"\1"
    )
    file = bytearray(block + Checksum().add(block).stored)
    directory = index._append_block([(b"k", varint(0) + varint(len(block) - 1))], file)
    assert read_index(bytes(file) + (b"\0\0" + directory).ljust(40, b"\0") + INDEX[-8:]) == {b"k": b"ab" * 6}


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.choice([0, 1, 1, 4])] = chance.choice(
            [b"", b"\0", b"\xff" * 9, chance.randbytes(1)]
        )
    return bytes(data)


def test_damage_gives_an_error_and_never_a_wrong_value(tmp_path):
    chance, entries = random.Random(1), read_index(INDEX)
    right = {name: opened(tmp_path).tensor(name) for name in ("parts", "words")}
    refused = 0
    for _ in range(600):
        # The last kind has valid checksums in its index, so that the damage reaches the entries.
        key, kind = chance.choice([*entries]), chance.choice(["index", "data", "entry", "entry"])
        index = index_bytes({**entries, key: damaged(entries[key], chance)}) if kind == "entry" else INDEX
        files = (
            damaged(index, chance) if kind == "index" else index,
            damaged(DATA, chance) if kind == "data" else DATA,
        )
        try:
            checkpoint = opened(tmp_path, *files)
            found = {name: checkpoint.tensor(name) for name in right}
        except OptError:
            refused += 1
        else:
            assert kind == "entry" or found == right
    assert refused > 400
