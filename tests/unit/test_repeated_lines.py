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


ALIAS_SHAPES = [
    '"name"',
    '""',
    '"f.py":1:2',
    '"outer"(#b)',
    "fused[#a, #b]",
    "fused[#a, #a]",
    "fused[#a, #b, #c]",
    "callsite(#c at #b)",
]


@pytest.mark.parametrize("shape", ALIAS_SHAPES)
def test_an_alias_that_is_built_on_demand_is_the_same(shape):
    text = program(PLAIN, [" loc(#z)", " loc(#z)"])
    assert printed(f"{text}#z = loc({shape})\n") == printed(f"{text}#z = loc( {shape} )\n")


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ('#a = loc("again")', "defined twice"),
        ('#number = loc("again")', "defined twice"),
        ("#z = loc(fused[#a, #absent])", "not defined"),
        ("#z = loc(callsite(#a at #z))", "not defined"),
        ('#z = loc("name"(#number))', "not a location"),
    ],
)
def test_an_alias_that_nothing_uses_is_still_checked(definition, message):
    with pytest.raises(tfcall_opt.OptError, match=f"<input>:8:.*{message}"):
        tfcall_opt.parse(f"{program(PLAIN, [])}#fine = loc(fused[#a])\n" + definition + "\n")


def regions(*bodies):
    """Ops with one region each, which take the first result of the one before."""
    ops = [
        f'%r{n + 1}:2 = "house.wrap"(%r{n}#0) ({{\n{body}\n}}) {{mark}} : (i1) -> (i1, i8) loc(#b)\n'
        for n, body in enumerate(bodies)
    ]
    return '%r0:2 = "house.start"() : () -> (i1, i8)\n' + "".join(ops) + '"house.stop"() : () -> ()\n'


INNER = '%x = "house.use"(%r0#1) : (i8) -> i8 loc(#a)\n"house.end"(%x) : (i8) -> ()'


def test_repeated_regions_read_as_the_first_does():
    unusual = [INNER + '\n"house.new"(%x) : (i8) -> ()', "^entry(%y: i1):\n" + INNER, ""]
    text = '"house.top"() ({\n' + regions(INNER, INNER, *unusual, INNER) + "}) : () -> ()\n" + ALIASES
    # A comment at the end of each line keeps it from the short way.
    assert printed(text) == printed(text.replace("\n", " //\n"))
    start = tfcall_opt.parse(text).op.find("house.start")[0]
    assert len(start.results[1].users()) == text.count("%r0#1")


def test_a_name_in_a_repeated_region_ends_with_it():
    text = (
        '"house.top"() ({\n' + regions(INNER, INNER, INNER) + '"house.end"(%x) : (i8) -> ()\n}) : () -> ()\n'
    )
    with pytest.raises(tfcall_opt.OptError, match="%x is used but never defined"):
        tfcall_opt.parse(text + ALIASES)


def test_arguments_keep_their_locations():
    endings = ["", " loc(#a)", " loc(unknown)", " loc(#b)", ""]
    arguments = ", ".join(f"%a{n}: tensor<f32>{ending}" for n, ending in enumerate(endings))
    for text in (
        f"func.func @f({arguments}) {{ return }}\n",
        f'"house.op"() ({{ ^bb0({arguments}): }}) : () -> ()\n',
    ):
        assert re.findall(r"f32> loc\((.*?)\)", printed(text + ALIASES))[1:4] == [
            '"a"',
            "unknown",
            '"b.py":2:3',
        ]
