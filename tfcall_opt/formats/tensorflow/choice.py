"""Which part of a model to read or write. This loads no library."""

from typing import NamedTuple


class ModelChoice(NamedTuple):
    tags: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # A GraphDef will be written, so only the one signature that it holds is read.
    for_graphdef: bool = False
    # The pipeline starts by lifting every graph that it can, so those are read as plain ops.
    lifted: bool = False
