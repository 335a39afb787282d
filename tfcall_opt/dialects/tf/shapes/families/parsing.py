"""Strings, and the tensors that are parsed out of them."""

from __future__ import annotations

from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    rule,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    broadcast,
    equal_shape,
    from_shape,
    product,
)

signatures(
    {
        "[...] -> [...]": """DecodeBase64 DecodeCompressed DecodeJSONExample EncodeBase64 RegexFullMatch
            RegexReplace StaticRegexReplace StringLength StringLower StringToHashBucket StringToHashBucketFast
            StringToHashBucketStrong StringToNumber StringUpper UnicodeScript UnicodeTranscode""",
        "[...] -> [... ?]": "DecodePaddedRaw DecodeRaw",
        "-> []": "ReadFile SerializeTensor ShardedFilename ShardedFilespec StringFormat",
        "-> [? 2] [?] [2]": "StringSplit StringSplitV2",
        "* [n] -> [?] [n]": "StringNGrams",
        "-> [?]": "MatchingFiles UnicodeEncode",
        "[n ...] -> [n ?]": "Fingerprint",
    }
)


@rule("StringJoin")
def _join(op: Site) -> Learned:
    """Scalars are repeated, and all others have one shape."""
    return equal_shape(*filter(None, op.shapes)) or (None if None in op.shapes else ())


@rule("Substr")
def _substring(op: Site) -> Learned:
    return broadcast(*op.shapes[:2])


@rule("UnicodeDecode UnicodeDecodeWithOffsets")
def _characters(op: Site) -> list[Learned]:
    return [(product(op.shape(0)) + 1 if op.shapes[0] is not None else UNKNOWN,), (UNKNOWN,), (UNKNOWN,)]


@rule("DecodeCSV")
def _columns(op: Site) -> list[Learned]:
    return op.each_result(op.shape(0))


@rule("ParseExample ParseExampleV2 ParseSingleExample")
def _features(op: Site) -> list[Learned]:
    """Three results for each sparse feature, one for each dense one, and two for each ragged one."""
    rank = {"ParseExample": 1, "ParseSingleExample": 0}.get(op.name)
    batch = op.operands[0].shape if rank is None else op.shape(0, rank)
    dense = [from_shape(shape) for shape in op.attribute("dense_shapes")]
    sparse = op.attribute("num_sparse", (len(op.op.results) - len(dense)) // 3)
    ragged = (len(op.op.results) - 3 * sparse - len(dense)) // 2
    if sparse < 0 or ragged < 0:
        return []
    width = UNKNOWN if batch is None else len(batch) + 1
    splits = product(batch) + 1 if batch is not None else UNKNOWN
    shapes: list[Learned] = [*[(UNKNOWN, width)] * sparse, *[(UNKNOWN,)] * sparse, *[(width,)] * sparse]
    shapes += [None if batch is None or shape is None else batch + shape for shape in dense]
    return [*shapes, *[(UNKNOWN,)] * ragged, *[(splits,)] * ragged]
