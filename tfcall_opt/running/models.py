"""A model that can be called, whichever runtime calls it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from tfcall_opt.interpreter.state.base import Draws
from tfcall_opt.interpreter.tasks import Order
from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.types import TensorType

# By name. A string is an object of type bytes.
Tensors = dict[str, Array]


class Interface(NamedTuple):
    """What one signature takes and gives."""

    inputs: Mapping[str, TensorType]
    outputs: Sequence[str]
    # For the inputs that a request may leave out.
    defaults: Mapping[str, Array] = MappingProxyType({})
    # The nodes of a GraphDef that are run for their effects.
    targets: Sequence[str] = ()
    # The inputs whose default the model computes from the others.
    computed: Sequence[str] = ()

    def is_optional(self, key: str) -> bool:
        return key in self.defaults or key in self.computed


class Model:
    """For another runtime, set `runtime` and `interfaces`, and write `call`."""

    # As in "fails in ...".
    runtime: str
    # By signature.
    interfaces: Mapping[str, Interface]
    # Whether it fails where TensorFlow does, and draws the random numbers that the interpreter does.
    is_interpreted = False
    # Whether its inputs and outputs are named as the tensors of a GraphDef are.
    is_graph = False

    def call(self, signature: str, request: Tensors) -> Tensors:
        """`request` fits the interface. Raises `RequestError` if the runtime refuses it."""
        raise NotImplementedError

    def orders(self) -> Sequence[Order]:
        """Those that may give different answers."""
        return (Order.FORWARD,)

    def restart(self, order: Order, draws: Draws, most_rounds: int | None) -> None:
        """Be as if just loaded. From now on the loops of a call may take so many rounds."""
