"""Writing MLIR bytecode.

A reader decodes an op's properties in one way if it knows the op, and in another if it does not. So that
every tool reads the file, a known op's attributes all go in its plain dictionary, as both kinds accept.
"""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.formats.bytecode import wire
from tfcall_opt.formats.bytecode.encoders import Encoder, Numbering
from tfcall_opt.formats.bytecode.resources import ResourceWriter
from tfcall_opt.formats.bytecode.wire import Section, number, numbers
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.blob import Blob, Buffer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.location_attributes import UNKNOWN_LOC
from tfcall_opt.ir.opinfo import OPAQUE_PROPERTIES, OpInfo
from tfcall_opt.ir.spelling import Attribute, to_bytes
from tfcall_opt.ir.verbatim import is_kept_as_text, unknown_op
from tfcall_opt.version import __version__

# The dialects that mlir-opt has and we do not. It would misread their ops' properties as we hold them.
_UPSTREAM_DIALECTS = """acc affine amdgpu amx arm_neon arm_sme arm_sve async bufferization complex dlti emitc
    gpu index irdl linalg llvm math memref mpi nvgpu nvvm omp pdl pdl_interp ptr quant rocdl shard smt
    sparse_tensor spirv test tosa transform ub vector wasmssa x86vector xegpu xevm"""

Piece = bytes | Blob


def bytecode_pieces(root: Operation, context: Context) -> Iterable[Buffer]:
    """The file, in pieces: each weight is read only when its turn comes. Nothing fails once this returns."""
    pieces = _Writer(context).file(root)
    for piece in pieces:
        if isinstance(piece, Blob):
            piece.check()
    return (piece.read() if isinstance(piece, Blob) else piece for piece in pieces)


def _size(pieces: Iterable[Piece]) -> int:
    return sum([piece.size if isinstance(piece, Blob) else len(piece) for piece in pieces])


def _section(kind: Section, *content: Piece) -> list[Piece]:
    return [bytes([kind]) + number(_size(content)), *content]


class _Writer:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.encoder = Encoder()
        self.dialects = Numbering[str]()
        self.op_names = Numbering[str]()
        self.properties = Numbering[Attribute]()
        self.values: dict[Value, int] = {}
        self.blocks: dict[Block, int] = {}
        self._attribute_parts: dict[tuple[OpInfo, DictAttr], tuple[int, bytes]] = {}

    def file(self, root: Operation) -> list[Piece]:
        operations = bytearray(number(2))  # One op, and no arguments.
        self._operation(root, operations, 0)
        properties = [number(self.encoder.attributes[attribute]) for attribute in self.properties.order]
        attributes = self._attribute_sections()
        resources = ResourceWriter(self.encoder.strings.__getitem__, self.dialects.__getitem__)
        resources.write(self.context, self.encoder.resource_keys.order)
        producer = f"tfcall-opt {__version__}{wire.PACKS_BOOLEANS * self.context.packs_booleans}\0"
        pieces = [
            wire.MAGIC + number(wire.LATEST_VERSION) + to_bytes(producer),
            *self._dialect_section(),
            *self._string_section(),
            *_section(Section.PROPERTIES, number(len(properties)), *[number(len(p)) + p for p in properties]),
            *_section(Section.OPERATIONS, bytes(operations)),
            *attributes,
            *_section(Section.RESOURCE_SIZES, b"".join(resources.index)),
            bytes([Section.RESOURCES | wire.IS_ALIGNED]) + numbers(resources.size, resources.alignment),
        ]
        return [*pieces, wire.PADDING * (-_size(pieces) % resources.alignment), *resources.content]

    def _attribute_sections(self) -> list[Piece]:
        """Text names its own dialect, so all entries can stand under the builtin one."""
        entries = self.encoder.encode_all()
        counts = len(self.encoder.attributes), len(self.encoder.types)
        sizes = [2 * entry.size + (not entry.is_text) for entry in entries]
        builtin, index = self.dialects["builtin"], numbers(*counts)
        for group in filter(None, (sizes[: counts[0]], sizes[counts[0] :])):
            index += numbers(builtin, len(group), *group)
        content: list[Piece] = []
        small: list[bytes] = []
        for entry in entries:
            small.append(entry.data)
            if entry.blob:
                content += b"".join(small), entry.blob
                small.clear()
        return _section(Section.ATTRIBUTE_SIZES, index) + _section(
            Section.ATTRIBUTES, *content, b"".join(small)
        )

    def _dialect_section(self) -> list[Piece]:
        """The doubled numbers have a flag that is off: no dialect has a version, and no op is registered."""
        strings, names = self.encoder.strings, []
        for name in self.op_names.order:
            dialect, _, rest = name.partition(".")
            names.append(numbers(self.dialects[dialect], 1, 2 * strings[rest]))
        dialects = [2 * strings[dialect] for dialect in self.dialects.order]
        return _section(Section.DIALECTS, numbers(len(dialects), *dialects, len(names)) + b"".join(names))

    def _string_section(self) -> list[Piece]:
        strings = [to_bytes(string) + b"\0" for string in self.encoder.strings.order]
        return _section(
            Section.STRINGS, numbers(len(strings), *map(len, reversed(strings))), b"".join(strings)
        )

    def _operation(self, op: Operation, out: bytearray, taken: int) -> None:
        """`taken` is how many numbers the values of the regions around `op` have."""
        encoder = self.encoder
        parts, tail = self._attribute_parts.get((op.info, op.attrs)) or self._attributes(op)
        if op.results:
            parts |= wire.HAS_RESULTS
            tail += numbers(len(op.results), *[encoder.types[result.type] for result in op.results])
        if op.operands:
            parts |= wire.HAS_OPERANDS
            tail += numbers(len(op.operands), *map(self.values.__getitem__, op.operands))
        if op.successors:
            parts |= wire.HAS_SUCCESSORS
            tail += numbers(len(op.successors), *map(self.blocks.__getitem__, op.successors))
        out += number(self.op_names[op.info.name])
        out.append(parts | wire.HAS_REGIONS if op.regions else parts)
        out += number(encoder.attributes[op.location.resolve()]) + tail
        if op.regions:
            self._regions(op, out, taken)

    def _attributes(self, op: Operation) -> tuple[int, bytes]:
        if is_kept_as_text(op):
            raise OptError(
                f"cannot write bytecode, since the custom syntax of '{unknown_op(op)}' is not known; print"
                " the input with --mlir-print-op-generic in a tool that has the dialect",
                op.location,
            )
        plain, properties = op.attrs.without(OPAQUE_PROPERTIES), op.attrs.get(OPAQUE_PROPERTIES)
        if isinstance(properties, DictAttr) and op.info.dialect in _UPSTREAM_DIALECTS.split():
            plain, properties = plain.updated(properties.by_name), None
        parts, data = 0, b""
        if plain.entries:
            parts, data = wire.HAS_ATTRIBUTES, number(self.encoder.attributes[plain])
        if properties is not None:
            parts, data = parts | wire.HAS_PROPERTIES, data + number(self.properties[properties])
        self._attribute_parts[op.info, op.attrs] = parts, data
        return parts, data

    def _regions(self, op: Operation, out: bytearray, taken: int) -> None:
        is_isolated = op.info.is_isolated
        out += number(2 * len(op.regions) + is_isolated)
        content = bytearray() if is_isolated else out
        for region in op.regions:
            self._region(region, content, 0 if is_isolated else taken)
        if is_isolated:
            out += bytes([Section.OPERATIONS]) + number(len(content)) + content

    def _region(self, region: Region, out: bytearray, taken: int) -> None:
        out += number(len(region.blocks))
        if not region.blocks:
            return
        values: list[Value] = []
        for index, block in enumerate(region.blocks):
            self.blocks[block] = index
            values += [*block.arguments, *[result for op in block for result in op.results]]
        self.values.update({value: index for index, value in enumerate(values, taken)})
        out += number(len(values))
        for block in region.blocks:
            ops = block.ops()
            out += number(2 * len(ops) + bool(block.arguments))
            if block.arguments:
                self._arguments(block, out)
            for op in ops:
                self._operation(op, out, taken + len(values))

    def _arguments(self, block: Block, out: bytearray) -> None:
        out += number(len(block.arguments))
        for argument in block.arguments:
            type, location = self.encoder.types[argument.type], argument.location.resolve()
            is_known = location is not UNKNOWN_LOC
            out += numbers(2 * type + 1, self.encoder.attributes[location]) if is_known else number(2 * type)
        out.append(0)  # No orders of uses follow.
