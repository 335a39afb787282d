"""Which part of a model to read or write. This loads no library."""

from typing import NamedTuple

# On the module of a GraphDef that no pass has run on: each "Op.attribute" that it gave its default value.
STATED_DEFAULTS = "tfcall.stated_defaults"
# As the only tag: the MetaGraph that has none.
UNTAGGED = ""


class ModelChoice(NamedTuple):
    tags: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # Inputs that become constants, each with an array, a Python value, or the `os.PathLike` of a .npy file.
    constants: tuple[tuple[str, object], ...] = ()
    # Inputs and outputs, each with its new name.
    renames: tuple[tuple[str, str], ...] = ()
    # The prefix of the checkpoint that holds the variables' values, if it is not the model's own.
    checkpoint: str | None = None
    # A GraphDef will be written, so only the one signature that it holds is read.
    for_graphdef: bool = False
    # The pipeline starts by lifting every graph that it can, so those are read as plain ops.
    lifted: bool = False
    # The model is only described: a training graph needs no chosen outputs, and weights may read as zeros.
    only_to_look: bool = False

    @property
    def cuts(self) -> bool:
        return bool(self.inputs or self.outputs)

    @property
    def edits(self) -> bool:
        return bool(self.cuts or self.constants or self.renames)

    @property
    def wants_one_signature(self) -> bool:
        """A cut finds its signature by itself."""
        return self.for_graphdef and not self.cuts


def parse_value(text: str) -> object:
    """What follows `NAME=` on the command line: a .npy file, JSON, or else a string without its quotes."""
    import json
    from pathlib import Path

    if text.endswith(".npy"):
        return Path(text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
