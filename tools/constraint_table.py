"""Regenerate `ops/constraints.jsonl`: the dtypes, ranks and attribute values that each tf op takes.

    pip install tensorflow-cpu==2.22.0
    python -m tools.constraint_table

The wheel has these only as compiled verifiers, so we show each op to them with one part changed at a time.
Whatever the op's OpDef allows is allowed too: the runtime knows nothing of MLIR's rules.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from tfcall_opt.dialects.tf.dtypes import BY_NAME
from tfcall_opt.ir.opinfo import OpFacts
from tfcall_opt.ops.constraints import ANY_DTYPE, CONSTRAINTS, AttributeLimits, Constraints, ValueLimits
from tfcall_opt.ops.table import FACTS, table_path
from tools.opdef_table import runtime_ops, write_table

HIGHEST_RANK = 6
# The word by which a verifier describes an attribute or its items: our name for that, and a valid one.
ITEMS = {
    "32-bit float": ("f32", "1.0 : f32"),
    "32-bit": ("i32", "8 : i32"),
    "64-bit": ("i64", "8"),
    "shape": ("shape", "#tf_type.shape<*>"),
    "string": ("string", '"a"'),
    "convnet": ("string", '"a"'),
    "symbol": ("", "@callee"),
    "type": ("type", "f32"),
    "bool": ("", "false"),
}
# The ranks of these ops' operands depend on this attribute, so one sample does not tell them.
DECIDES_RANKS = "quantization_axis"
# The dtypes that a sample tries first.
USUAL = ("float32", "int32", "int64")


def complaint(text: str) -> str:
    try:
        tf.mlir.experimental.run_pass_pipeline(text, "", False)
    except tf.errors.OpError as error:
        return str(error.message)
    return ""


def tensor(dtype: str, rank: int | None = None) -> str:
    held = "<tensor<*xf32>>" * (dtype in ("resource", "variant"))
    return f"tensor<{'*x' if rank is None else '?x' * rank}{BY_NAME[dtype].element}{held}>"


class Probe:
    """One op, with one value in each group of operands and results."""

    def __init__(self, name: str, facts: OpFacts, definition: Any) -> None:
        self.name, self.facts = name, facts
        self.count = len(facts.get("operands", ()))
        self.size = self.count + len(facts.get("results", ()))
        self.declared = {attr.name: attr for attr in definition.attr} if definition else {}
        arguments = [*definition.input_arg, *definition.output_arg] if definition else []
        self.arguments = arguments if len(arguments) == self.size else [None] * self.size
        self.attributes: list[str] = []

    def constraints(self) -> Constraints:
        attributes = dict(self._attribute_limits())
        values: list[ValueLimits] = [{} for _ in range(self.size)]
        sample = ["float32"] * self.size
        for at, limits in enumerate(values):
            if (accepted := self._accepted_dtypes(sample, at)) is not None:
                sample[at] = next(name for name in (*USUAL, *accepted) if name in accepted)
                allowed = [name for name in BY_NAME if name in accepted or name in self._runtime_dtypes(at)]
                limits["dtypes"] = ANY_DTYPE if len(allowed) == len(BY_NAME) else " ".join(allowed)
        types = [*map(tensor, sample)]
        if problem := self._complaints([types])[0]:
            print(f"no valid sample, so no ranks: {problem:.150}", file=sys.stderr)
            return {"attributes": attributes, "values": values}
        for at, limits in enumerate(values):
            if ranks := self._ranks(types, sample[at], at):
                limits["ranks"] = ranks
            if tie := self._tie(types, sample[at], at, limits.get("dtypes", ANY_DTYPE)):
                limits["tie"] = tie
        return {"attributes": attributes, "values": values}

    def _attribute_limits(self) -> Iterator[tuple[str, AttributeLimits]]:
        for key in self.facts.get("attributes", {}):
            if key.endswith("SegmentSizes"):
                count = self.count if key.startswith("operand") else self.size - self.count
                self.attributes.append(f"{key} = array<i32: {', '.join('1' * count)}>")
                continue
            said = complaint(f'"{self.name}"() {{{key} = affine_map<() -> ()>}} : () -> ()')
            wanted = said.partition("constraint: ")[2]
            kind, valid = next((item for word, item in ITEMS.items() if word in wanted), ("", "unit"))
            limits: AttributeLimits = {"item" if "array" in wanted else "kind": kind} if kind else {}  # type: ignore[misc]
            declared = self.declared.get(key)
            choices = re.findall(r"(?:value is|, or) ([A-Za-z]\w*)|'(\w+)'", wanted)
            if choices and (declared is None or declared.allowed_values.list.s):
                runtime = [each.decode() for each in declared.allowed_values.list.s] if declared else []
                limits["choices"] = [*dict.fromkeys([*map("".join, choices), *runtime])]
            least = re.search(r"(?:at least|minimum value is) (-?\d+)", wanted)
            if least and (declared is None or declared.has_minimum):
                limits["least"] = min(int(least[1]), declared.minimum if declared else int(least[1]))
            valid = f'"{"".join(choices[0])}"' if choices else valid
            if "array" in wanted:
                valid = "[" + ", ".join([valid] * (int(least[1]) if least else 0)) + "]"
            if key in self.facts.get("required", ()):
                self.attributes.append(f"{key} = {'dense<0.0> : tensor<f32>' if key == 'value' else valid}")
            if limits:
                yield key, limits

    def _complaints(self, samples: Sequence[Sequence[str]]) -> list[str]:
        """Functions are verified one by one, so a module of many gives an answer for each."""
        lines = []
        for number, types in enumerate(samples):
            inputs, outputs = types[: self.count], types[self.count :]
            names = [f"%a{index}" for index in range(self.count)]
            op = f'"{self.name}"({", ".join(names)}) {{{", ".join(self.attributes)}}}'
            op += f" : ({', '.join(inputs)}) -> ({', '.join(outputs)})"
            lines.append(
                f"func.func @f{number}({', '.join(map('{}: {}'.format, names, inputs))}) {{ {op} return }}"
            )
        said = complaint("\n".join([*lines, "func.func private @callee()"]))
        found = dict(re.findall(r"-:(\d+):\d+: error: (.*)", said))
        return [found.get(str(number + 1), "") for number in range(len(samples))]

    def _accepted_dtypes(self, sample: Sequence[str], at: int) -> list[str] | None:
        """None if it need not be a tensor. Values are verified in order, so those after `at` may be wrong."""
        before, after = [*map(tensor, sample[:at])], ["index"] * (self.size - at - 1)
        place = f"operand #{at} must" if at < self.count else f"result #{at - self.count} must"
        [said] = self._complaints([[*before, "index", *after]])
        if place not in said:
            return None
        wanted = said.partition(place)[2]
        if "tf.dtype" in wanted:
            # A call has no OpDef to allow the dtypes that are newer than the dialect.
            return [*BY_NAME]
        if wanted not in _ACCEPTED:
            answers = self._complaints([[*before, tensor(name), *after] for name in BY_NAME])
            _ACCEPTED[wanted] = [
                name for name, said in zip(BY_NAME, answers, strict=True) if place not in said
            ]
        return _ACCEPTED[wanted] or None

    def _runtime_dtypes(self, at: int) -> list[str]:
        argument = self.arguments[at]
        if argument is None:
            return []
        name = argument.type_attr or argument.type_list_attr
        numbers = self.declared[name].allowed_values.list.type if name else [argument.type]
        return [tf.as_dtype(number).name for number in numbers] or [*BY_NAME]

    def _changed(self, types: Sequence[str], at: int, others: Sequence[str]) -> list[str]:
        return self._complaints([[*types[:at], other, *types[at + 1 :]] for other in others])

    def _ranks(self, types: Sequence[str], dtype: str, at: int) -> list[int | None]:
        if any(key.endswith(DECIDES_RANKS) for key in self.declared):
            return []
        answers = self._changed(types, at, [tensor(dtype, rank) for rank in range(HIGHEST_RANK + 1)])
        ranks = [rank for rank, said in enumerate(answers) if not said]
        if len(ranks) in (0, len(answers)):
            return []
        return [ranks[0], None if ranks[-1] == HIGHEST_RANK else ranks[-1]]

    def _tie(self, types: Sequence[str], dtype: str, at: int, allowed: str) -> str:
        """The name that this value shares with those that must have its dtype."""
        others = [
            name for name in (*USUAL, *allowed.split()) if allowed == ANY_DTYPE or name in allowed.split()
        ]
        other = next((name for name in others if name != dtype), None)
        said = other and self._changed(types, at, [tensor(other)])[0]
        if not said or " must be " in said:
            return ""
        argument = self.arguments[at]
        return str(argument.type_attr if argument else "T")


# By a verifier's description of a value.
_ACCEPTED: dict[str, list[str]] = {}


def main() -> None:
    definitions = {f"tf.{definition.name}": definition for definition in runtime_ops()}
    with open(table_path(FACTS), encoding="ascii") as file:
        ops: dict[str, OpFacts] = dict(map(json.loads, file))
    rows = {}
    for name, facts in ops.items():
        if name.startswith("tf.") and facts.get("registered", True) and not facts.get("regions"):
            found = Probe(name, facts, definitions.get(name)).constraints()
            if found["attributes"] or any(found["values"]):
                rows[name] = found
    write_table(CONSTRAINTS, rows)


if __name__ == "__main__":
    main()
