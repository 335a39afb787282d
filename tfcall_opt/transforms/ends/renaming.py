"""`--rename`: other names for inputs and outputs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.dialects.tf.signatures import signatures_of, unknown_name
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.transforms.ends.editing import End, ends_named, ends_of, set_ends

_NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_./-]*")


def rename(module: Operation, renames: Sequence[tuple[str, str]]) -> None:
    """In every signature, and all at once, so that two names can be swapped."""
    ends = {function: ends_of(function) for function in signatures_of(module).values()}
    new_names: dict[tuple[Operation, int, End], str] = {}
    for old, new in renames:
        if not new or "," in new:
            raise OptError(
                f"--rename gives '{new}', but a name is not empty and has no comma", module.location
            )
        if SEMANTICS not in module.attrs and not _NODE_NAME.fullmatch(new):
            message = f"--rename gives '{new}', but a node's name has only letters, digits and . _ - /"
            raise OptError(f"{message}, and starts with a letter or digit", module.location)
        sides = [(function, side, each) for function in ends for side, each in enumerate(ends[function])]
        found = [(function, side, end) for function, side, each in sides for end in ends_named(old, each)]
        # A key outranks a tensor of the same name.
        found = [place for place in found if old in (place[2].key, place[2].whole)] or found
        if not found:
            known = [end.whole or end.key for _, _, each in sides for end in each]
            raise OptError(unknown_name("--rename", old, known, "input or output"), module.location)
        for place in found:
            if place[2].whole not in ("", old):
                raise OptError(f"--rename names a part of '{place[2].whole}'; rename that", module.location)
            if new_names.setdefault(place, new) != new:
                raise OptError(f"--rename gives '{old}' two names", module.location)
    for function, sides_of_function in ends.items():
        inputs, outputs = (
            [_renamed(end, new_names.get((function, side, end)), function) for end in each]
            for side, each in enumerate(sides_of_function)
        )
        # In a graph, inputs and outputs are nodes, and so share one set of names.
        for group in (inputs, outputs) if SEMANTICS in module.attrs else ([*inputs, *outputs],):
            _refuse_clashes(group, {*new_names.values()}, module)
        set_ends(function, inputs, outputs)


def _renamed(end: End, name: str | None, function: Operation) -> End:
    return end if name is None else end.in_whole(name) if end.whole else end.with_key(name, function)


def _refuse_clashes(ends: list[End], new_names: set[str], module: Operation) -> None:
    if SEMANTICS in module.attrs:
        keys = Counter([end.whole or end.key for end in ends if not end.whole or end.begins_whole])
    else:
        keys = Counter([key for key, _ in {(end.key, end.value) for end in ends}])
    for name in sorted(new_names):
        if keys[name] > 1:
            raise OptError(f"--rename would give two tensors the name '{name}'", module.location)
