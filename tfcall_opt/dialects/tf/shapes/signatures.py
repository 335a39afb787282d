"""Shape rules that fit on a line, such as `[n ? ? c] [2] -> [n @1 c]`.

Before the arrow stand the first operands, and after it the results. `*` is one that nothing is said about.
In brackets, a word is a size that is the same wherever it occurs, `?` is any size, and `...` any number of
sizes that are the same wherever they occur. A result may also have `$1`, the number in operand #1; `@1`, all
numbers in it; and `=name`, the attribute of that name.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, partial

from tfcall_opt.dialects.tf.shapes.site import Learned, Site, UnsureError, rule, sure
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    ContradictionError,
    Size,
    Sizes,
    equal_shape,
    may_be_equal,
    spell,
)

Pattern = list[str] | None


def signatures(table: Mapping[str, str]) -> None:
    """Enter each signature as the rule of the ops that it maps to."""
    for signature, names in table.items():
        rule(names)(partial(apply_signature, signature))


@cache
def _parse(signature: str) -> list[list[Pattern]]:
    return [
        [None if text == "*" else text[1:-1].split() for text in re.findall(r"\*|\[.*?\]", side)]
        for side in signature.split("->")
    ]


def apply_signature(signature: str, op: Site) -> list[Learned]:
    operands, results = _parse(signature)
    bound: dict[str, Sizes | None] = {}
    for index, pattern in enumerate(operands):
        if pattern is not None and op.operands[index].shape is not None:
            _bind(pattern, op, index, bound)
    return [None if pattern is None else _filled(pattern, op, bound) for pattern in results]


def _bind(pattern: list[str], op: Site, index: int, bound: dict[str, Sizes | None]) -> None:
    shape = op.shape(index, min_rank=len(pattern) - 1) if "..." in pattern else op.shape(index, len(pattern))
    start = 0
    for word in pattern:
        width = len(shape) - len(pattern) + 1 if word == "..." else 1
        sizes, start = shape[start : start + width], start + width
        wanted = (int(word),) if word.isdigit() else bound.get(word)
        if wanted is not None and not may_be_equal(sizes, wanted):
            found = f"{spell(sizes)} where it needs {spell(wanted)}"
            raise ContradictionError(f"has operand #{index} of shape {spell(shape)}, with {found}")
        if word != "?":
            bound[word] = equal_shape(wanted, sizes)


def _filled(pattern: list[str], op: Site, bound: Mapping[str, Sizes | None]) -> Sizes | None:
    sizes: list[Size] = []
    try:
        for word in pattern:
            if word.isdigit():
                sizes.append(int(word))
            elif word[0] == "$":
                sizes.append(op.integer(int(word[1:])))
            elif word[0] == "=":
                sizes.append(op.attribute(word[1:]))
            elif word[0] == "@":
                sizes += op.integers(int(word[1:]))
            else:
                sizes += sure(bound.get(word)) if word == "..." else bound.get(word) or (UNKNOWN,)
    except UnsureError:
        return None
    return tuple(sizes)
