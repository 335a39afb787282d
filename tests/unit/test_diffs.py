import re

from hypothesis import given
from hypothesis import strategies as st

from tfcall_opt.driver.diffs import unified_diff

texts = st.lists(st.sampled_from("abcdefgh}}}"), max_size=40).map(
    lambda lines: "".join(f"{line}\n" for line in lines)
)


def patched(before, diff):
    old, new, at = before.splitlines(True), [], 0
    for line in diff[2:]:
        if header := re.fullmatch(r"@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@\n", line):
            start = int(header[1]) - (header[2] != ",0")
            new, at = new + old[at:start], start
            assert len(new) == int(header[3]) - (header[4] != ",0")
            continue
        if line[0] in " -":
            assert old[at] == line[1:]
            at += 1
        new += [line[1:]] * (line[0] in " +")
    return "".join(new + old[at:])


@given(texts, texts)
def test_a_diff_turns_the_old_text_into_the_new(before, after):
    assert patched(before, unified_diff("a", before, after)) == after


def test_only_the_changed_lines_of_repeated_functions_show():
    before = "".join(f"func {n}\ncall\nreturn\n}}\n" for n in range(300))
    diff = unified_diff("a", before, before.replace("call", "sine"))
    assert [line for line in diff[2:] if line[0] in "+-"] == ["-call\n", "+sine\n"] * 300


def test_a_missing_newline_and_an_odd_name():
    assert "".join(unified_diff("a\nb", "x", "x\n")) == (
        '--- "a\\012b"\n+++ "a\\012b"\n@@ -1 +1 @@\n-x\n\\ No newline at end of file\n+x\n'
    )
