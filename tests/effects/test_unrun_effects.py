"""An effect that hangs on a result runs only where that result is used."""

import pytest
from spelling import LOWERED, answers, constant, parse, served, spelled

import tfcall_opt
from oracle import command


def guarded(name, arguments="%x: $F", tail=""):
    """Gives twice `%x`, and `%x` once it is known to be positive."""
    return f"""func.func private @{name}({arguments}) -> ($F, $F) {{
      %r:2 = graph {{
        %zero, %c0 = node {constant(0.0)}
        %ok, %c1 = node @Greater(%x, %zero) : ($F, $F) -> $B
        %checked = node @Assert(%ok, %x) : ($B, $F) -> ()
        %safe, %c2 = node(%checked) @Identity(%x) : ($F) -> $F
        %twice, %c3 = node @AddV2(%x, %x) : ($F, $F) -> $F
        {tail or "fetch %twice, %safe : $F, $F"}
      }}
      return %r#0, %r#1 : $F, $F
    }}"""


def call(result, argument="%x"):
    return f'%{result}:2 = @StatefulPartitionedCall({argument}) {{f = @f, config = "", config_proto = "", executor_type = ""}} : ($F) -> ($F, $F)\n'


def negated(value):
    return f"%y = @Neg({value}) : ($F) -> $F"


IF = f"""%p = @IsFinite(%x) : ($F) -> $B
  %a:2 = @If(%p, %x) {{then_branch = @f, else_branch = @f, {LOWERED}}} : ($B, $F) -> ($F, $F)\n"""
V1_TAIL = """%no, %yes, %c4 = Switch %safe, %ok : $F
  %either, %index, %c5 = Merge %no, %yes : $F
  fetch %twice, %either : $F, $F"""
# The answers for 1 and -1.
PROGRAMS = {
    "unused": (call("a") + negated("%a#0"), guarded("f"), [-2, 2]),
    "used": (call("a") + negated("%a#1"), guarded("f"), [-1, None]),
    "used by an op that is not": (
        call("a") + "%idle = @Sin(%a#1) : ($F) -> $F\n" + negated("%a#0"),
        guarded("f"),
        [-2, 2],
    ),
    "used by one of two calls": (
        call("a")
        + "%n = @Neg(%x) : ($F) -> $F\n"
        + call("b", "%n")
        + "%y = @AddV2(%a#0, %b#1) : ($F, $F) -> $F",
        guarded("f"),
        [None, -1],
    ),
    "a control result": (
        call("a") + negated("%a#0"),
        guarded("f", tail="fetch %twice, %safe, %checked : $F, $F, $C"),
        [-2, None],
    ),
    "unused, in a branch": (IF + negated("%a#0"), guarded("f"), [-2, 2]),
    "unused, in a branch that runs whole": (
        IF.replace("merge = true", "merge = false") + negated("%a#0"),
        guarded("f"),
        [-2, None],
    ),
    "unused, under v1 control flow": (call("a") + negated("%a#0"), guarded("f", tail=V1_TAIL), [-2, 2]),
}


@pytest.mark.parametrize("pipeline", ["inline", "flatten", "simplify"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_an_assertion_runs_as_it_did(tmp_path, name, pipeline):
    body, function, expected = PROGRAMS[name]
    module = parse(served(body, function))
    module.run(pipeline)
    module.save(tmp_path / "model", emit="saved-model")
    assert answers(tfcall_opt.load(tmp_path / "model"), 1, -1) == expected


@pytest.mark.parametrize("form", ["text", "model"])
def test_a_reader_that_lifts_keeps_the_edges_that_decide(tmp_path, form):
    text = served(call("a") + negated("%a#0"), guarded("f"))
    (tmp_path / "text").write_text(spelled(text))
    parse(text).save(tmp_path / "model", emit="saved-model")
    assert command(tmp_path / form, "--flatten", "-o", tmp_path / "out.mlir") == (0, "")
    assert answers(tfcall_opt.load(tmp_path / "out.mlir"), -1) == [2]


@pytest.mark.parametrize("pipeline", ["flatten", "simplify"])
def test_an_edge_from_a_result_still_runs_what_hangs_on_it(tmp_path, pipeline):
    """The callee stays a graph, and the Identity that led to it goes."""
    body = f"""%y = graph {{
      %a:3 = node {call("a").partition("= ")[2]}
      %same, %computed = node @Identity(%a#1) : ($F) -> $F
      %out, %ran = node(%computed) @Neg(%x) : ($F) -> $F
      fetch %out : $F
    }}"""
    module = parse(served(body, guarded("f", tail=V1_TAIL)))
    module.run(pipeline)
    module.save(tmp_path / "model", emit="saved-model")
    assert answers(tfcall_opt.load(tmp_path / "model"), 1, -1) == [-1, None]


def test_a_loop_does_not_check_a_value_that_nothing_needs():
    body = f"""%y = graph {{
      %a:3 = node @While(%x, %x) {{cond = @more, body = @f, {LOWERED}}} : ($F, $F) -> ($F, $F)
      fetch %a#0 : $F
    }}"""
    more = f"""func.func private @more(%x: $F, %other: $F) -> $B {{
      %limit = {constant(-5.0)}
      %p = @Greater(%x, %limit) : ($F, $F) -> $B
      return %p : $B
    }}"""
    module = parse(served(body, more + guarded("f", "%x: $F, %other: $F")))
    module.run("flatten")
    assert answers(module, -1) == [-8]


def test_a_call_runs_its_control_results_without_an_edge_from_it():
    """A session does not expand such a call."""
    tail = "%time, %c4 = node @Timestamp() : () -> tensor<f64>\n fetch %twice, %safe, %checked : $F, $F, $C"
    body = f"%y = graph {{ %a:3 = node {call('a').partition('= ')[2]} fetch %a#0 : $F }}"
    module = parse(served(body, guarded("f", tail=tail)))
    module.run("flatten")
    assert answers(module, 1, -1) == [2, None]


def test_a_function_that_runs_whole_keeps_an_effect_that_no_fetch_needs():
    tail = V1_TAIL.replace("Switch %safe", "Switch %x")
    body = "%a:2 = @LegacyCall(%x) {f = @f} : ($F) -> ($F, $F)\n%y = @AddV2(%a#0, %a#1) : ($F, $F) -> $F"
    module = parse(served(body, guarded("f", tail=tail)))
    module.run("simplify")
    assert answers(module, 1, -1) == [3, None]
