"""Combining what two types say about a value."""

from __future__ import annotations

from tfcall_opt.dialects.tf.types import TfType, cast_compatible, elements_compatible
from tfcall_opt.ir.types import Shape, TensorType, Type, element_of


def refined(known: Type, learned: Type) -> Type:
    """All that both say about one value. If they disagree, `known` stands."""
    if known is learned or not isinstance(known, TensorType) or not isinstance(learned, TensorType):
        return known
    if not cast_compatible(known, learned):
        return known
    shape = learned.shape if known.shape is None else known.shape
    if known.shape is not None and learned.shape is not None:
        shape = tuple([b if a is None else a for a, b in zip(known.shape, learned.shape, strict=True)])
    return TensorType(shape, refined_element(known.element, learned.element), known.encoding)


def refined_element(known: Type, learned: Type) -> Type:
    if not isinstance(known, TfType) or not isinstance(learned, TfType) or known.name != learned.name:
        return known
    if not elements_compatible(known, learned):
        return known
    if len(known.subtypes) != len(learned.subtypes):
        return known if known.subtypes else learned
    return TfType(known.name, tuple(map(refined, known.subtypes, learned.subtypes)))


def with_shape(type: Type, shape: Shape | None) -> Type:
    return TensorType(shape, type.element, type.encoding) if isinstance(type, TensorType) else type


def common(first: Type, second: Type) -> Type:
    """What holds for a value that has either type."""
    if first is second or not isinstance(first, TensorType) or not isinstance(second, TensorType):
        return first
    shape, element = None, first.element
    if first.shape is not None and second.shape is not None and len(first.shape) == len(second.shape):
        shape = tuple([a if a == b else None for a, b in zip(first.shape, second.shape, strict=True)])
    if isinstance(element, TfType) and element is not second.element:
        other = second.element.subtypes if isinstance(second.element, TfType) else ()
        are_alike = [*map(element_of, element.subtypes)] == [*map(element_of, other)]
        element = TfType(element.name, tuple(map(common, element.subtypes, other)) if are_alike else ())
    return TensorType(shape, element)


def is_variant(type: Type) -> bool:
    element = element_of(type)
    return isinstance(element, TfType) and element.name == "variant"


def held_type(handle: Type) -> TensorType | None:
    """What the type of a variable's handle, or of a tensor list, says that it holds."""
    element = element_of(handle)
    held = element.subtypes[0] if isinstance(element, TfType) and len(element.subtypes) == 1 else None
    return held if isinstance(held, TensorType) else None
