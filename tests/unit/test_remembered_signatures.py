import pytest

import tfcall_opt


def twins(first, second):
    return "".join(
        f"func.func private @{name}{rest} {{\n  return\n}}\n" for name, rest in (("a", first), ("bb", second))
    )


def test_the_arguments_of_a_repeated_signature_have_their_own_places():
    signature = "(%x: i32 {tf.a}, %y: f32)"
    module = tfcall_opt.parse(twins(signature, signature + " attributes {tf.b}"))
    _, second = module.op.find("func.func")
    assert [str(each.location) for each in second.body.arguments] == ["<input>:4:23", "<input>:4:39"]
    assert "@bb(%arg0: i32 {tf.a}, %arg1: f32) attributes {tf.b}" in str(module)


def test_a_repeated_signature_keeps_its_written_locations():
    signature = '(%x: i32 loc("mine"))'
    assert tfcall_opt.parse(twins(signature, signature)).print(debuginfo=True).count('i32 loc("mine")') == 2


def test_a_signature_may_go_on_where_an_earlier_one_ended():
    with pytest.raises(tfcall_opt.OptError, match=r"the function declares \[i32\]"):
        tfcall_opt.parse(twins("(%x: i32)", "(%x: i32)\n -> i32"))
