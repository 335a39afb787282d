"""A line of a kind that was read before takes a shorter way through the reader, to the same result."""

import re

import pytest

import tfcall_opt

PLAIN = '"tf.NoOp"() : () -> ()'
WRAPPED = "%control{n} = tf_executor.island wraps " + PLAIN
ALIASES = '#a = loc("a")\n#b = loc("b.py":2:3)\n#c = loc(callsite(#a at #b))\n#number = 1\n'


def program(line, endings):
    lines = "".join(f"{line.format(n=n)}{ending}\n" for n, ending in enumerate(endings))
    if line is WRAPPED:
        lines = f"tf_executor.graph {{ {lines}tf_executor.fetch\n}}\n"
    return f"func.func @main() {{ {lines}func.return\n}}\n{ALIASES}"


def printed(text):
    return tfcall_opt.parse(text).print(debuginfo=True, local_scope=True)


@pytest.mark.parametrize("line", [PLAIN, WRAPPED])
def test_each_line_keeps_its_own_location(line):
    output = printed(program(line, [" loc(#a)", " loc(#b)", "", " loc(#c)", ' loc("d")', " loc(#a)"]))
    locations = re.findall(r"NoOp.* loc\((.*)\)", output)
    assert locations.pop(2).startswith('"<input>":3:')
    assert locations == ['"a"', '"b.py":2:3', 'callsite("a" at "b.py":2:3)', '"d"', '"a"']


@pytest.mark.parametrize("line", [PLAIN, WRAPPED])
@pytest.mark.parametrize(("alias", "message"), [("#absent", "not defined"), ("#number", "not a location")])
def test_a_bad_alias_is_blamed_on_its_line(line, alias, message):
    with pytest.raises(tfcall_opt.OptError, match=f"<input>:3:.*{message}"):
        tfcall_opt.parse(program(line, [" loc(#a)", " loc(#b)", f" loc({alias})"]))


def test_what_follows_a_location_is_read():
    two_ops = program(PLAIN, [" loc(#a)", f" loc(#a) {PLAIN} loc(#b)", f" loc(#a) {PLAIN} loc(#b)"])
    assert printed(two_ops).count("tf.NoOp") == 5
    assert "{marked}" in printed(program(WRAPPED, [" loc(#a)", " loc(#a)", " loc(#a) {marked} loc(#b)"]))


def test_a_location_in_a_comment_is_not_one():
    output = printed(program(PLAIN, [" loc(#a)", " // loc(#b)", " // loc(#b)"]))
    assert "b.py" not in output
