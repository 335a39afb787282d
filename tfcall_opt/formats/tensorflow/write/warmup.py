"""TensorFlow Serving's warm-up requests. It refuses to load a model that cannot answer one of them."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from tfcall_opt.dialects.tf.signatures import DEFAULT_SIGNATURE
from tfcall_opt.formats.tensorflow.proto.schema import Message, parse_binary
from tfcall_opt.ir.spelling import from_bytes

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"
# Around each record of a TFRecord file: its length with a checksum, and its own checksum.
_HEAD, _TAIL = struct.Struct("<Q4x"), 4
# By the field of a PredictionLog, the way to the name of a signature. A request for a session names none.
_CLASSIFY, _REGRESS, _MULTI_INFERENCE, _PREDICT, _STREAMED = 2, 3, 4, 6, 7
_MODEL_SPECS = {**dict.fromkeys((_CLASSIFY, _REGRESS, _PREDICT, _STREAMED), (1,)), _MULTI_INFERENCE: (1, 1)}
_REQUEST, _SIGNATURE_NAME, _INPUTS, _OUTPUT_FILTER, _KEY = 1, 3, 2, 3, 1


def answerable_requests(data: bytes, signatures: Message) -> tuple[bytes, int]:
    """The file without the requests that these signatures cannot answer, and how many those are."""
    try:
        records = [(whole, _is_answered(content, signatures)) for whole, content in _records(data)]
    except (ValueError, struct.error):
        # What is no such file is not ours to judge.
        return data, 0
    return b"".join([whole for whole, is_kept in records if is_kept]), sum(not kept for _, kept in records)


def _records(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each with its framing, and without."""
    start = 0
    while start < len(data):
        [length] = _HEAD.unpack_from(data, start)
        end = start + _HEAD.size + length + _TAIL
        if end > len(data):
            raise ValueError("cut short")
        yield data[start:end], data[start + _HEAD.size : end - _TAIL]
        start = end


def _is_answered(log: bytes, signatures: Message) -> bool:
    for kind, way in _MODEL_SPECS.items():
        for request in _fields(log, kind, _REQUEST):
            for spec in _fields(request, *way) or [b""]:
                key = from_bytes(b"".join(_fields(spec, _SIGNATURE_NAME))) or DEFAULT_SIGNATURE
                if key not in signatures or (kind == _PREDICT and not _fits(request, signatures[key])):
                    return False
    return True


def _fits(request: bytes, signature: Message) -> bool:
    fed = {*map(from_bytes, _fields(request, _INPUTS, _KEY))}
    fetched = {*map(from_bytes, _fields(request, _OUTPUT_FILTER))}
    return fed <= {*signature.inputs} <= fed | {*signature.defaults} and fetched <= {*signature.outputs}


def _fields(message: bytes, *numbers: int) -> list[bytes]:
    """What lies at the end of a way through nested messages. Raises `ValueError`."""
    found = [message]
    for number in numbers:
        sets: list[Message] = [UnknownFieldSet(parse_binary(Empty, each)) for each in found]
        fields = [field for each in sets for field in each]
        found = [
            field.data for field in fields if field.field_number == number and isinstance(field.data, bytes)
        ]
    return found
