"""The outputs of ops that have no definition, as far as their users tell."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.formats.tensorflow.conventions import OUTPUT_NAMES, OUTPUT_SHAPES, strings_attribute
from tfcall_opt.formats.tensorflow.read.stored import SourceNode, Tensor
from tfcall_opt.formats.tensorflow.read.templates import Template, Templates, shapes_in
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr
from tfcall_opt.ir.types import F32, TensorType, Type

_MAX_OUTPUTS = 1 << 16


def type_undefined_ops(
    templates: Templates, nodes: list[SourceNode], fetched: Iterable[tuple[Tensor, Type | None]]
) -> None:
    """Give a template to each such node among `nodes`."""
    used: dict[SourceNode, dict[int | str, Type | None]] = {
        node: {} for node in nodes if templates.of(node).inputs is None
    }
    if not used:
        return
    uses = [*fetched]
    for user in nodes:
        elements = templates.of(user).inputs or []
        uses += zip(
            user.data, elements if len(elements) == len(user.data) else [None] * len(user.data), strict=True
        )
    for (node, output), element in uses:
        if node in used:
            used[node][output] = element or used[node].get(output)
    for node, outputs in used.items():
        node.template = _typed(node, templates.of(node), outputs, templates.trusts_shapes)


def _typed(
    node: SourceNode, template: Template, used: dict[int | str, Type | None], trusts_shapes: bool
) -> Template:
    """A dtype that no user states is never written, since such an op keeps all its attributes."""
    attrs, stated = template.attrs, template.attrs.get(OUTPUT_SHAPES)
    guess = next((value for _, value in attrs.entries if isinstance(value, Type)), F32)
    outputs: list[int | str]
    if node.location.function:
        outputs = sorted(used, key=lambda output: (len(str(output)), output))
        attrs = attrs.updated({OUTPUT_NAMES: strings_attribute(map(str, outputs))})
    else:
        count = max(
            [len(stated) if isinstance(stated, ArrayAttr) else 0, *[int(index) + 1 for index in used]]
        )
        if count > _MAX_OUTPUTS:
            raise node.error(f"this {node.op} has no output {count - 1}")
        outputs = [*range(count)]
    shapes = shapes_in(stated if trusts_shapes and not node.location.function else None, len(outputs))
    types = [
        TensorType(shape, used.get(output) or guess) for output, shape in zip(outputs, shapes, strict=True)
    ]
    ranges = {str(output): range(index, index + 1) for index, output in enumerate(outputs)}
    return Template(template.info, attrs, None, types, ranges)


def can_number_outputs(names: Sequence[str], attrs: DictAttr) -> bool:
    """Whether the outputs that a function names are all that the op has, and so give their numbers."""
    noted = attrs.get(OUTPUT_SHAPES)
    is_one_list = len({name.partition(":")[0] for name in names}) == 1
    return not names or (is_one_list and isinstance(noted, ArrayAttr) and len(noted) == len(names))
