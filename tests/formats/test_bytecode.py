"""Bytecode prints as the text that it was made from. Each text in bytecode/ says how its files were made."""

import gc
import random
import tracemalloc
from pathlib import Path

import pytest

from support import lit_cases
from tfcall_opt import OptError
from tfcall_opt.analysis.verify import verify
from tfcall_opt.dialects import new_context
from tfcall_opt.formats.bytecode.reader import read_bytecode
from tfcall_opt.formats.bytecode.wire import MAGIC, Section, number, numbers
from tfcall_opt.formats.bytecode.writer import bytecode_pieces
from tfcall_opt.formats.text.file_parser import parse_file
from tfcall_opt.ir.source import Source
from tfcall_opt.syntax.printer import PrintOptions, print_file

FOLDER = Path(__file__).parent / "bytecode"
FILES = sorted(FOLDER.glob("*.mlirbc"))
MASK = '"house.mask"() {a = dense<"0x%s"> : tensor<104xi1>} : () -> ()'


def read(content, name="in.mlirbc"):
    context = new_context()
    is_text = isinstance(content, str)
    root = parse_file(Source(content, name), context) if is_text else read_bytecode(content, name, context)
    verify(root, context)
    return root, context


def printed(module, generic=True):
    return "".join(print_file(*module, PrintOptions(generic=generic, debuginfo=True)))


def written(module):
    return b"".join(bytecode_pieces(*module))


def text_of(path):
    return (FOLDER / f"{path.name.partition('.')[0]}.mlir").read_text()


def handmade(attributes, *, dialect=b"builtin", operations=None, types=()):
    """A file of version 4 whose one op, house.op, has the last attribute as its dictionary.

    Attribute 0 is the unknown location and attribute 1 the string "op"; `attributes` follow.
    """
    strings = [b"builtin\0", dialect + b"\0", b"house\0", b"op\0"]
    groups = [(0, [numbers(15), numbers(2, 3)]), (1, attributes), (0, types)]
    sizes = [numbers(owner, len(group), *[2 * len(entry) + 1 for entry in group]) for owner, group in groups]
    sections = {
        Section.STRINGS: numbers(4, *map(len, reversed(strings))) + b"".join(strings),
        Section.DIALECTS: numbers(3, 0, 2, 4, 1, 2, 1, 3),
        Section.ATTRIBUTE_SIZES: numbers(2 + len(attributes), len(types)) + b"".join(sizes),
        Section.ATTRIBUTES: b"".join([entry for _, group in groups for entry in group]),
        Section.OPERATIONS: operations or numbers(2, 0) + b"\x01" + numbers(0, 1 + len(attributes)),
    }
    body = [bytes([kind]) + number(len(content)) + content for kind, content in sections.items()]
    return MAGIC + number(4) + b"test\0" + b"".join(body)


def nested_arrays(depth, width):
    arrays = [numbers(0, width, *[1 + level] * width) for level in range(depth)]
    return handmade([*arrays, numbers(1, 1, 1, 1 + depth)])


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_file_of_another_tool_prints_as_its_text(path):
    name = "-" if path.stem in ("hlo", "builtin.tensorflow") else "<stdin>"
    assert printed(read(path.read_bytes())) == printed(read(text_of(path), name))


def test_what_we_write_reads_back_with_nothing_lost():
    modules = [read(text) for text in [*lit_cases(), *sorted({*map(text_of, FILES)})]]
    modules = [module for module in modules if not module[0].find("verbatim text")]
    assert len(modules) > 50
    for module in modules:
        data = written(module)
        assert printed(read(data)) == printed(module)
        assert written(read(data)) == data


def test_only_ops_that_we_do_not_know_keep_properties_apart():
    """A tool that knows an op would misread properties that are stored as one attribute."""
    unknown = '"%s"() <{level = 1}> : () -> ()'
    assert "<{level" in printed(read(written(read(unknown % "house.op"))))
    assert '"tosa.op"() {level' in printed(read(written(read(unknown % "tosa.op"))))


def test_text_that_is_kept_cannot_be_written():
    with pytest.raises(OptError, match=r"in:2:3: error: cannot write bytecode.*'house\.op'"):
        bytecode_pieces(*read("func.func @f() {\n  house.op\n  return\n}", "in"))


def test_weights_are_never_copied():
    digits = random.Random(0).randbytes(1 << 20).hex()
    text = f"""
        "tf.Weights"() {{a = dense<"0x{digits}"> : tensor<{1 << 18}xf32>, b = dense_resource<w> : tensor<{1 << 18}xf32>}} : () -> ()
        {{-# dialect_resources: {{builtin: {{w: "0x40000000{digits}"}}}} #-}}"""
    data = written(read(text))
    gc.collect()  # Or the constant that was just read would be found, and compared.
    tracemalloc.start()
    size = sum(map(len, bytecode_pieces(*read(data))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == len(data) > 2 << 20
    assert peak < 1 << 18
    assert data.rindex(bytes.fromhex(digits)) % 64 == 0


@pytest.mark.parametrize("digits", ["A5" * 13, "0100000101010001" * 13], ids=["packed", "a byte each"])
def test_long_masks_are_spelled_as_the_input_spells_them(digits):
    module = read(MASK % digits)
    assert MASK % digits in printed(module)
    assert MASK % digits in printed(read(written(module)))


@pytest.mark.parametrize(
    ("producer", "digits"), [(b"MLIR22.1.8", "03" * 13), (b"MLIR24.0.0git", "0101000000000000" * 13)]
)
def test_long_masks_are_spelled_for_the_tool_that_wrote_the_bytecode(producer, digits):
    data = written(read(MASK % ("0101000000000000" * 13)))
    assert MASK % digits in printed(read(data[:5] + producer + data[data.index(b"\0") :]))


def test_a_chain_of_locations_may_be_long():
    chain = "".join(f'#at{n + 1} = loc(callsite("f" at #at{n}))\n' for n in range(3000))
    module = read(f'#at0 = loc("g")\n{chain}"house.op"() : () -> () loc(#at3000)')
    assert printed(read(written(module))) == printed(module)


def test_a_handmade_file_is_read():
    assert '"house.op"() {op = [["op", "op"], ["op", "op"]]}' in printed(read(nested_arrays(2, 2)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (MAGIC + number(7) + b"\0", "version 7"),
        (handmade([numbers(3)], dialect=b"vhlo"), "dialect 'vhlo' encodes this attribute"),
        (handmade([numbers(0, 1, 2)]), "holds itself"),
        (handmade([numbers(10, 2, 2)]), "holds itself"),
        (handmade([numbers(0, 1 << 40)]), "cannot fit"),
        (handmade([numbers(1, 2, 1, 0, 1, 0)]), "one name twice"),
        (
            handmade(
                [numbers(19, 0, 0)], types=[numbers(13, 1, 1 << 40, 1), numbers(20, 0, 0, 2), numbers(5)]
            ),
            "fewer strings",
        ),
        (handmade([numbers(18, 0, 1, 0)], types=[numbers(13, 1, 1 << 40, 1), numbers(5)]), "do not fit"),
        (nested_arrays(5000, 1), "nest at most"),
        (nested_arrays(60, 2), "many times larger"),
        (
            handmade([], operations=numbers(2) + (numbers(0) + b"\x10" + numbers(0, 2, 1, 0, 2)) * 200),
            "nest at most",
        ),
        (handmade([], operations=numbers(2, 0) + b"\x10" + numbers(0, 2, 1 << 40)), "cannot fit"),
        (handmade([], operations=numbers(2, 0) + b"\x04" + numbers(0, 1, 9)), "no value number 9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_an_offset(data, message):
    with pytest.raises(OptError, match=rf"^in\.mlirbc: byte \d+: error: .*{message}"):
        read(data)


def test_properties_that_only_a_dialect_can_read_name_it():
    data = (FOLDER / "upstream.v6.mlirbc").read_bytes().replace(b"arith\0", b"other\0")
    with pytest.raises(OptError, match=r"dialect 'other' encodes the properties of 'other\.addf'"):
        read(data)


def test_every_cut_is_refused():
    data = (FOLDER / "properties.mlirbc").read_bytes()
    for size in range(len(data)):
        with pytest.raises(OptError, match=r"^in\.mlirbc: byte \d+: error: this bytecode is cut"):
            read(data[:size])


def damaged(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 5])):
        at = dice.randrange(len(MAGIC), len(data))
        data[at] = dice.choice([0, 1, 255, dice.randrange(256), dice.randrange(32) * 2 + 1, data[at] ^ 2])
    return bytes(data)


def survives(data):
    """Whether it is still a module, which can then be printed and written."""
    try:
        module = read(data)
    except OptError as error:
        assert str(error).startswith("in.mlirbc: byte ")
        return False
    printed(module, generic=False)
    assert printed(read(written(module))) == printed(module)
    return True


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_damage_gives_a_module_or_an_error_with_an_offset(path):
    dice, data = random.Random(path.name), path.read_bytes()
    assert {survives(damaged(data, dice)) for _ in range(80)} == {False, True}


def test_the_command_passes_bytecode_along(tool, tmp_path):
    assert tool(FOLDER / "upstream.v6.mlirbc", "--emit-bytecode", "-o", "out").returncode == 0
    assert (tmp_path / "out").read_bytes().startswith(MAGIC)
    assert tool("out").stdout == tool(FOLDER / "upstream.mlir").stdout != ""
