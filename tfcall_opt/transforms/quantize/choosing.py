"""How finely each weight is stored. The rules were tuned on trained models, and need no sample data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.patterns.limits import MIN_WEIGHT_ELEMENTS
from tfcall_opt.transforms.quantize.rounding import Loss, Rounding, Stored

# Normally distributed weights take a damage of 1.0 to 1.3% from one scale for each channel.
_USUAL_DAMAGE = 0.014
_MOST_DAMAGE = 0.05
# Within its range, float16 does a tenth of this.
_HALF_DAMAGE = 0.005
# Float16 goes to the weights that gain most from it, until all constants take this share of their old bytes.
_LARGEST_SHARE = 0.29


class Candidate(NamedTuple):
    rounding: Rounding
    # Raw features may be in any units, so each needs the elements that multiply it.
    meets_raw_inputs: bool


def is_damaging(loss: Loss, meets_raw_inputs: bool = False) -> bool:
    harms = [loss.error, loss.damage, loss.input_error * meets_raw_inputs]
    return not all(harm <= _MOST_DAMAGE for harm in harms)


def as_float16(weight: Candidate) -> Stored | None:
    """None if the magnitudes within a channel are too far apart even for this."""
    for form in (weight.rounding.to_float16, weight.rounding.to_scaled_float16):
        loss = (stored := form()).loss
        if loss.damage <= _HALF_DAMAGE and not is_damaging(loss, weight.meets_raw_inputs):
            return stored
    return None


def as_small_as_is_safe(weights: Sequence[Candidate], other_bytes: int) -> list[Stored | None]:
    """`weights` are in the order that the model uses them. None stands for one that is to stay."""
    firsts = [*map(_first_choice, weights)]
    chosen = [stored for stored, _ in firsts]
    old_sizes = [weight.rounding.array.nbytes for weight in weights]
    new_sizes = [stored.bytes if stored else size for stored, size in zip(chosen, old_sizes, strict=True)]
    room = _LARGEST_SHARE * (sum(old_sizes) + other_bytes) - sum(new_sizes) - other_bytes
    # An early error passes through more layers, and each may amplify it.
    gains = {
        index: (stored.loss.damage * (len(weights) - index)) ** 2 / stored.bytes
        for index, (stored, is_unusual) in enumerate(firsts)
        if stored and stored.values.itemsize == 1 and is_unusual
    }
    for index in sorted(gains, key=gains.__getitem__, reverse=True):
        cost = 2 * weights[index].rounding.array.size - new_sizes[index]
        if cost <= room and (finer := as_float16(weights[index])):
            chosen[index], room = finer, room - cost
    return chosen


def _first_choice(weight: Candidate) -> tuple[Stored | None, bool]:
    """Also tells whether int8 harms it more than most weights."""
    rounding = weight.rounding
    stored = rounding.to_int8()
    is_unusual = stored.loss.damage > _USUAL_DAMAGE
    # Fewer multipliers would be folded into floats, for each element, by the next `--simplify`.
    if is_unusual and rounding.block_count >= MIN_WEIGHT_ELEMENTS:
        stored = rounding.to_int8_blocks()
    elif is_unusual:
        return as_float16(weight), True
    if is_damaging(stored.loss, weight.meets_raw_inputs) or stored.bytes >= 2 * rounding.array.size:
        return as_float16(weight), True
    return stored, is_unusual
