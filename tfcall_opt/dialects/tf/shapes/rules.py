"""What the operands of one op say about its results."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

from tfcall_opt.dialects.tf.geometry import NotEvaluableError
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.shapes.facts import MAX_ELEMENTS, Fact, Facts, settled
from tfcall_opt.dialects.tf.shapes.site import ELEMENT_RULES, RULES, ElementRule, Rule, Site, UnsureError
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, ContradictionError, Size
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import IntegerType, TensorType, Type

_FAMILIES = "arrays control elements images indexing lists math nn parsing sparse state xla"
# The ops that have one of these traits, and no rule of their own, go by the rule of this op.
_MODEL_BY_TRAIT = {
    "ResultsBroadcastableShape": "tf.AddV2",
    "SameOperandsAndResultShape": "tf.AddN",
    "SameOperandsAndResultTypeResolveRef": "tf.AddN",
}

for _family in _FAMILIES.split():
    import_module(f"tfcall_opt.dialects.tf.shapes.families.{_family}")


class _Entry(NamedTuple):
    rule: Rule
    element_rule: ElementRule | None
    # The verifier does not count the operands of an op that MLIR's dialect lacks, nor those in a list.
    min_operands: int


@cache
def _entry(info: OpInfo) -> _Entry | None:
    found = RULES.get(info.name)
    if found is None and info.dialect == "tf":
        found = next((RULES[name] for trait, name in _MODEL_BY_TRAIT.items() if trait in info.traits), None)
    definition = definition_of(info)
    if found is None and definition and "Dataset" in definition.name:
        is_dataset = [output.type for output in definition.outputs] == ["variant"]
        found = RULES["tf.OptionalNone"] if is_dataset else None
    count = sum(not argument.is_list for argument in definition.inputs) if definition else 0
    return found and _Entry(found, ELEMENT_RULES.get(info.name), count)


def inferred_facts(op: Operation, facts: Facts) -> list[Fact]:
    """A fact for each result, or for fewer. Raises `ContradictionError` if the op cannot run."""
    entry = _entry(op.info)
    if entry is None or len(op.operands) < entry.min_operands or not op.results:
        return []
    site = Site(op, facts)
    try:
        learned = entry.rule(site)
    except (UnsureError, NotEvaluableError):
        return []
    results = [*map(settled, op.results, learned if isinstance(learned, list) else (learned,))]
    return _with_elements(results, site, entry.element_rule) if entry.element_rule and results else results


def _with_elements(results: list[Fact], site: Site, rule: ElementRule) -> list[Fact]:
    types = [result.type for result in results if isinstance(result.type, TensorType)]
    counts = [type.size for type in types if type.size is not None and type.size <= MAX_ELEMENTS]
    if len(counts) != len(results) or not isinstance(element := types[0].element, IntegerType):
        return results
    try:
        elements = rule(site, types[0].sizes or ())
    except (UnsureError, NotEvaluableError):
        return results
    if elements is None or len(elements) != sum(counts):
        return results
    stored = iter([_stored_as(number, element) for number in elements])
    return [
        result._replace(elements=tuple([next(stored) for _ in range(count)]))
        for result, count in zip(results, counts, strict=True)
    ]


def _stored_as(number: Size, element: IntegerType) -> Size:
    return element.wrap(number) if isinstance(number, int) else number if element.width >= 32 else UNKNOWN


def inferred_types(op: Operation) -> Sequence[Type]:
    """A type for each result, or for fewer, from the operands' types and those that are constants."""
    try:
        return [fact.type for fact in inferred_facts(op, Facts(resized={}))]
    except ContradictionError as error:
        raise op.error(str(error)) from None
