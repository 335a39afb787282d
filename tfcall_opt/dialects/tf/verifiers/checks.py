"""What the checks of single ops are made of. A check raises `ContradictionError`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from tfcall_opt.dialects.tf.shapes.facts import StatedTypeError, settled
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.signatures import apply_signature
from tfcall_opt.dialects.tf.shapes.site import Site, UnsureError
from tfcall_opt.dialects.tf.shapes.sizes import Sizes, expect

Check = Callable[[Site], None]


def by_shape_rule(op: Site) -> None:
    """The operands fit the op's shape rule, and the results are what it gives."""
    inferred_facts(op.op, op.facts)


def operands_by_shape_rule(op: Site) -> None:
    with suppress(StatedTypeError):
        by_shape_rule(op)


def each(*checks: Check) -> Check:
    """One that knows too little does not stop the next."""

    def check_all(op: Site) -> None:
        for check in checks:
            with suppress(UnsureError):
                check(op)

    return check_all


def like(signature: str) -> Check:
    """In the notation of `shapes/signatures.py`."""

    def check(op: Site) -> None:
        for result, learned in zip(op.op.results, apply_signature(signature, op), strict=False):
            settled(result, learned)

    return check


def at_least(least: int, what: str, *indices: int) -> Check:
    """For the elements of those operands, if they are constants."""

    def check(op: Site) -> None:
        for number in [number for index in indices for number in op.constants(index) or ()]:
            expect(number >= least, f"needs {what} of at least {least}, not {number}")

    return check


def gives(op: Site, shape: Sizes | None) -> None:
    settled(op.op.result, shape)
