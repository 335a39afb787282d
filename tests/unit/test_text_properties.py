"""Printing is a fixed point, and damaged text gives a result or a located error."""

import re
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcall_opt
from meaning.programs import programs
from support import lit_cases

CASES = lit_cases()
TOKEN = re.compile(r'"[^"\n]*"|[%@^#!]?[\w.]+|->|\s+|.')
ODD_TOKENS = [
    *'(){}<>[]:,=?*-"%@^#!\\\0é',
    "->",
    "0",
    "-1",
    "0x",
    "9" * 30,
    "1e999",
    "loc(",
    "dense<",
    "{-#",
    "\n",
]
MODES = [
    {},
    {"generic": True},
    {"debuginfo": True},
    {"generic": True, "debuginfo": True, "local_scope": True},
]

scalar_types = st.sampled_from(
    ["i1", "i8", "ui16", "si64", "index", "f16", "bf16", "f32", "f64", "complex<f32>"]
)
shapes = st.lists(st.sampled_from(["0x", "1x", "7x", "?x"]), max_size=3).map("".join)
types = st.recursive(
    scalar_types | st.builds("tensor<{}{}>".format, shapes | st.just("*x"), scalar_types),
    lambda inner: st.lists(inner, max_size=3).map(lambda members: f"tuple<{', '.join(members)}>"),
    max_leaves=5,
)
strings = st.binary(max_size=6).map(lambda data: '"' + "".join(f"\\{byte:02X}" for byte in data) + '"')


@st.composite
def dense(draw):
    element, size = draw(st.sampled_from([("i8", 1), ("f16", 2), ("bf16", 2), ("f32", 4), ("f64", 8)]))
    count = draw(st.sampled_from([1, 2, 5, 101]))
    data = draw(st.binary(min_size=size * count, max_size=size * count))
    return f'dense<"0x{data.hex()}"> : tensor<{count}x{element}>'


attributes = st.recursive(
    types
    | strings
    | dense()
    | strings.map("@{}".format).filter(lambda name: name != '@""')
    | st.integers(-(2**63), 2**63 - 1).map(str)
    | st.integers(0, 2**32 - 1).map("0x{:08X} : f32".format),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | inner.map("{{key = {}}}".format)
    ),
    max_leaves=6,
)


def assert_fixed_point(text):
    for mode in MODES:
        printed = tfcall_opt.parse(text).print(**mode)
        assert tfcall_opt.parse(printed).print(**mode) == printed


@pytest.mark.parametrize("text", CASES, ids=range(len(CASES)))
def test_the_lit_inputs_print_to_a_fixed_point(text):
    assert_fixed_point(text)


@settings(max_examples=40)
@given(programs())
def test_programs_print_to_a_fixed_point(text):
    assert_fixed_point(text)


@settings(max_examples=200)
@given(attributes)
def test_attributes_print_to_a_fixed_point(attribute):
    assert_fixed_point(f'"any.op"() {{value = {attribute}}} : () -> ()')


@pytest.mark.parametrize(("type", "code", "size"), [("f16", "e", 2), ("f32", "f", 4), ("f64", "d", 8)])
@given(data=st.data())
def test_every_bit_of_a_float_survives(type, code, size, data):
    bits = data.draw(st.binary(min_size=size, max_size=size))
    printed = tfcall_opt.optimize(
        f'"any.op"() {{v = dense<"0x{bits.hex()}"> : tensor<{type}>}} : () -> ()', ""
    )
    number = re.search(r"dense<(.*?)>", printed)[1]
    is_hex = number.startswith("0x")
    assert bits == (
        int(number, 16).to_bytes(size, "little") if is_hex else struct.pack("<" + code, float(number))
    )


def assert_result_or_located_error(text):
    try:
        module = tfcall_opt.parse(text)
        module.run("flatten,cse")
    except tfcall_opt.OptError as error:
        assert re.match(r".*:\d+:\d+: error: ", str(error))
        assert "the input was valid" not in str(error)
    else:
        tfcall_opt.parse(module.print())


@settings(max_examples=300)
@given(st.sampled_from(CASES), st.data())
def test_a_file_cut_short(text, data):
    assert_result_or_located_error(text[: data.draw(st.integers(0, len(text)))])


@settings(max_examples=1500)
@given(st.sampled_from(CASES), st.randoms(use_true_random=True))
def test_a_file_with_tokens_changed(text, random):
    tokens = TOKEN.findall(text)
    for _ in range(random.randint(1, 3)):
        tokens[random.randrange(len(tokens))] = random.choice(
            ["", random.choice(tokens), random.choice(ODD_TOKENS)]
        )
    assert_result_or_located_error("".join(tokens))


def test_carriage_returns_in_text_that_is_kept():
    assert_fixed_point("house.begin\r\r\nhouse.end\r\r\n")
