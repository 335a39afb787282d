"""`--diff`: the change to a file, in a form that `patch` applies.

difflib's matcher takes quadratic time on modules whose lines repeat, so lines are matched here.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

# Indices of equal lines, in the old text and in the new.
Pair = tuple[int, int]
# Rounds that match only lines which occur once on each side, before one that matches any.
_UNIQUE_ROUNDS = 3


def unified_diff(name: str, before: str, after: str) -> list[str]:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    lines: list[str] = []
    for hunk in _Matcher(old, new).get_grouped_opcodes():
        lines.append(f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@\n")
        for kind, old_start, old_stop, new_start, new_stop in hunk:
            lines += [("-", " ")[kind == "equal"] + line for line in old[old_start:old_stop]]
            lines += ["+" + line for line in new[new_start:new_stop] if kind != "equal"]
    ended = [line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines]
    return [f"--- {_quoted(name)}\n", f"+++ {_quoted(name)}\n", *ended] if lines else []


def _quoted(name: str) -> str:
    """As GNU diff quotes a name that would break the line."""
    if not re.search(r'[\0-\x1f"\\\x7f]', name):
        return name
    return '"' + re.sub(r'[\0-\x1f"\\\x7f]', lambda found: f"\\{ord(found[0]):03o}", name) + '"'


def _range(start: int, stop: int) -> str:
    return str(start + 1) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


class _Matcher(SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for i, j in self._pairs(range(len(self._old)), range(len(self._new)), _UNIQUE_ROUNDS):
            if blocks and (i, j) == (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + 1)
            else:
                blocks.append(Match(i, j, 1))
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _pairs(self, old: range, new: range, rounds: int) -> Iterator[Pair]:
        """Equal ends match; so do anchors between them; the gaps are left to the next round."""
        while old and new and self._old[old[0]] == self._new[new[0]]:
            yield old[0], new[0]
            old, new = old[1:], new[1:]
        tail = []
        while old and new and self._old[old[-1]] == self._new[new[-1]]:
            tail.append((old[-1], new[-1]))
            old, new = old[:-1], new[:-1]
        if old and new and rounds >= 0:
            start = old.start, new.start
            for i, j in _longest_rising(self._candidates(old, new, are_unique=rounds > 0)):
                yield from self._pairs(range(start[0], i), range(start[1], j), rounds - 1)
                yield i, j
                start = i + 1, j + 1
            yield from self._pairs(range(start[0], old.stop), range(start[1], new.stop), rounds - 1)
        yield from reversed(tail)

    def _candidates(self, old: range, new: range, *, are_unique: bool) -> list[Pair]:
        """The nth occurrence of a line on one side goes with the nth on the other."""
        places: dict[str, list[int]] = {}
        for j in reversed(new):
            places.setdefault(self._new[j], []).append(j)
        if are_unique:
            counts = Counter(self._old[old.start : old.stop])
            places = {line: found for line, found in places.items() if len(found) == counts[line] == 1}
        return [(i, found.pop()) for i in old if (found := places.get(self._old[i], []))]


def _longest_rising(pairs: Sequence[Pair]) -> list[Pair]:
    """The most pairs that keep their order in the new text too."""
    ends: list[Pair] = []
    earlier: dict[Pair, Pair] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        if length:
            earlier[pair] = ends[length - 1]
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and chain[-1] in earlier:
        chain.append(earlier[chain[-1]])
    return chain[::-1]
