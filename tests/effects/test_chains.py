"""Long chains take work in proportion to their length."""

from spelling import constant, parse

from tfcall_opt.inline import schedule


def test_an_op_is_moved_a_few_times_although_casts_lie_between_the_calls(monkeypatch):
    count, open, moved, splice = 200, "tensor<*xf32>", [], schedule.splice_call

    def link(head, callee):
        return f"""func.func {head}(%x: $F) -> $F {{
          %s = @Sin(%x) : ($F) -> {open}
          %y = @PartitionedCall(%s) {{f = @f{callee}}} : ({open}) -> $F
          return %y : $F
        }}"""

    def counted(*arguments, **options):
        ops, fed = splice(*arguments, **options)
        moved.extend(ops)
        return ops, fed

    monkeypatch.setattr(schedule, "splice_call", counted)
    links = [link("@main", 0), *[link(f"private @f{index}", index + 1) for index in range(count)]]
    module = parse("".join(links) + f"func.func private @f{count}(%x: $F) -> $F {{ return %x : $F }}")
    module.run("flatten")
    assert len(module.op.find("func.func")) == 1
    assert len(moved) < 40 * count


def test_branches_that_decide_one_another_take_one_round(monkeypatch):
    count, runs, run = 20, [], schedule.Inliner.run
    monkeypatch.setattr(schedule.Inliner, "run", lambda inliner: (runs.append(inliner), run(inliner)))
    steps = [
        f"""%p{at} = @Less(%u{at}, %u0) : ($F, $F) -> $B
        %u{at + 1} = @If(%p{at}, %u{at}) {{then_branch = @cos, else_branch = @sin, is_stateless = true}} : ($B, $F) -> $F
        """
        for at in range(count)
    ]
    sides = [
        f"func.func private @{name.lower()}(%x: $F) -> $F {{ %y = @{name}(%x) : ($F) -> $F\n return %y : $F }}"
        for name in ("Cos", "Sin")
    ]
    main = f"func.func @main() -> $F {{ %u0 = {constant(0.5)}\n {''.join(steps)} return %u{count} : $F }}"
    module = parse(main + "".join(sides))
    module.run("simplify")
    assert [op.name for op in module.op.walk()[2:]] == ["tf.Const", "func.return"]
    assert len(runs) < 8
