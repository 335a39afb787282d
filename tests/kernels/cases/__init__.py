"""Seeded cases for every op that has a kernel or a decomposition."""

from typing import NamedTuple

from kernels.cases import image_files, images, linalg, networks, numeric, records, sparse, tensors, text  # noqa: F401
from kernels.cases.dice import MAKERS, Dice


class Case(NamedTuple):
    """Where an op takes several lists of operands, each is a list here."""

    name: str
    operands: list
    attrs: dict


def case(name, seed):
    made = MAKERS.get(name, numeric.elementwise)(Dice(name, seed))
    return Case(name, *made) if isinstance(made, tuple) else Case(name, made, {})
