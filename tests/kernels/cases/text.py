"""Cases for the ops of `tf.strings`."""

from kernels.cases.dice import INTEGERS, ints, longs, makes, strings

_TEXTS = [
    "",
    " ",
    "a",
    "Hello, World!",
    " two  words\t\n",
    "a,b,,c,",
    "Straße ÉTÉ",
    "日本語 😀",
    "x-12 y_7",
    "aab",
]
TEXTS = [text.encode() for text in _TEXTS]
INVALID = [b"\xff", b"a\xc3", b"\xe6\x97z", b"a\0b"]
PATTERNS = r"""
    a* a+? \s+ [[:punct:]] [^a-z] (\w+)-(\d+) ^. .$ \b \pL+ (?i)hello.* (a|ab)(b?) .{2,3} [\x{3000}-\x{9fff}]
    \PL (?s).* ,| [!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\'] ( a** \Q,\E (?P<first>a)b? \p{Lu} [\d\s]
"""
NUMBERS = "0 -7 +3 12 1.5 -.5e1 1e40 inf NaN 0x1F 2147483648 1_0 abc 5. 99999999999999999999"


@makes("StringStrip StringLower StringUpper StringLength EncodeBase64")
def _each_text(d):
    attrs = {
        "StringLength": {"unit": d.choice(["BYTE", "UTF8_CHAR"])},
        "EncodeBase64": d.flags("pad"),
        "StringStrip": {},
    }
    return [d.picks(TEXTS + INVALID)], attrs.get(d.name, {"encoding": d.choice(["", "utf-8"])})


@makes("DecodeBase64")
def _base64(d):
    return [d.picks([b"", b"YQ", b"YQ==", b"YWI=", b"-_-_", b"YWJjZA", *[b"Y", b"a+b/"] * d.flag()])]


@makes("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong")
def _hash(d):
    texts = [d.randbytes(d.choice([0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 200])) for _ in range(6)]
    key = {"key": [d.getrandbits(62), 7]} if d.name.endswith("Strong") else {}
    return [strings(texts)], {"num_buckets": d.choice([10, 2**40 + 1])} | key


@makes("Fingerprint")
def _fingerprint(d):
    return [d.tensor(d.sizes(d.randint(1, 2), 3)), strings(b"farmhash64")]


@makes("ReduceJoin")
def _join(d):
    x = d.tensor()
    return [x, ints([d.axis(x.ndim) for _ in range(d.randint(0, 2))])], {
        "keep_dims": d.flag(),
        "separator": "é",
    }


@makes("UnsortedSegmentJoin")
def _join_segments(d):
    x = d.tensor(d.shape(1, 2))
    return [x, d.indices(x.shape[: d.randint(1, x.ndim)], 3), ints(3)], {"separator": "-"}


@makes("Substr")
def _substring(d):
    x = d.picks(TEXTS[d.choice([0, 2, 3]) :])
    shape = d.choice([[], x.shape])
    return [x, d.picks(range(-2, 4), shape, "int32"), d.picks(range(-1, 5), shape, "int32")], {
        "unit": d.choice(["BYTE", "UTF8_CHAR"])
    }


@makes("StringSplit StringSplitV2")
def _split(d):
    operands = [d.picks(TEXTS, [d.randint(0, 2)]), strings(d.choice([b"", b",", b" ", b", "]))]
    return operands, d.flags("skip_empty") if d.name == "StringSplit" else {
        "maxsplit": d.choice([-1, -1, 0, 1, 2])
    }


@makes("StringNGrams")
def _ngrams(d):
    count, pad_width = d.randint(0, 5), d.choice([0, 0, 1, 2, -1])
    attrs = {"separator": " ", "ngram_widths": d.sizes(d.randint(1, 2)), "left_pad": "<", "right_pad": ">"}
    attrs |= {"pad_width": pad_width, "preserve_short_sequences": pad_width >= 0 and d.flag()}
    return [d.tensor([count], "string"), d.splits(count)], attrs


@makes("ShardedFilename")
def _shard(d):
    return [d.picks(TEXTS, []), ints(d.randint(0, 9)), ints(d.choice([3, 123456]))]


@makes("AsString")
def _spell(d):
    attrs = {"width": d.choice([-1, 8]), "fill": d.choice(["", "0", " ", "-"])}
    if d.dtype not in (*INTEGERS, "bool", "string"):
        attrs |= {"precision": d.choice([-1, 0, 3]), d.choice(["scientific", "shortest"]): d.flag()}
    return [d.tensor()], attrs if d.flag() else {}


@makes("StringFormat")
def _format(d):
    operands = [
        d.tensor(d.sizes(d.randint(0, 2)), d.choice(["float32", "int32", "bool", "string"])) for _ in "ab"
    ]
    return [operands], {"template": "x=%s, y=%s", "summarize": d.choice([-1, 1, 3])}


@makes("StringToNumber")
def _to_number(d):
    texts = [*NUMBERS.encode().split(), b" 4 ", b""]
    return [d.picks(texts, d.choice([[], [], [2]]))], {
        "out_type": d.choice(["float32", "float64", "int32", "int64"])
    }


@makes("DecodeRaw DecodePaddedRaw")
def _raw(d):
    length, is_padded = d.choice([0, 3, 4, 8]), d.name == "DecodePaddedRaw"
    x = d.filled(d.shape(0, 2), lambda: d.randbytes(d.randint(0, 9) if is_padded else length), "string")
    attrs = {"out_type": d.choice(["uint8", "int16", "int32", "float32"]), "little_endian": d.flag()}
    return [x, ints(length)][: 1 + is_padded], attrs


@makes("DecodeCSV")
def _csv(d):
    pools = ["1", "-4", "", " 7", "NA"], ["2.5", "", "1e3", '"3"'], ["a", "", '"b,""c"', "d e", 'f"']
    records = d.filled(d.shape(0, 1), lambda: ",".join(map(d.choice, pools)).encode(), "string")
    defaults = [d.between(1, 9, [d.choice([0, 1, 1, 1])], dtype) for dtype in ("int32", "float32")] + [
        strings([b"?"])
    ]
    attrs = {"use_quote_delim": d.random() < 0.8, "na_value": "NA"}
    return (
        ([records, defaults], attrs)
        if d.flag()
        else ([records, defaults[::2]], attrs | {"select_cols": [0, 2]})
    )


@makes("RegexFullMatch StaticRegexFullMatch RegexReplace StaticRegexReplace")
def _regex(d):
    given, attrs = {"pattern": d.choice([*PATTERNS.split(), ""])}, {}
    if "Replace" in d.name:
        given["rewrite"], attrs = d.choice(["", " ", r"<\0>", r"\1\\"]), {"replace_global": d.random() < 0.8}
    x = d.picks(TEXTS, [4])
    return (
        ([x], given | attrs)
        if "Static" in d.name
        else ([x, *[strings(text.encode()) for text in given.values()]], attrs)
    )


def _errors(d):
    return {"errors": d.choice(["replace", "ignore", "strict"]), "replacement_char": d.choice([0xFFFD, 63])}


@makes("UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode")
def _decode(d):
    encoding = d.choice(["UTF-8", "UTF-8", "UTF-16-BE", "UTF-16-LE"])
    texts = [text.encode(encoding) for text in _TEXTS] + INVALID * (encoding == "UTF-8")
    attrs = {"input_encoding": encoding, **_errors(d), **d.flags("replace_control_characters")}
    attrs |= {"output_encoding": d.choice(["UTF-8", "UTF-32-BE"])} if d.name == "UnicodeTranscode" else {}
    return [d.picks(texts, d.shape(0, 1))], attrs


@makes("UnicodeEncode")
def _encode(d):
    codes = d.picks([65, 0, 233, 0x65E5, 0x1F600, 0xD800, 0xFFFF, 0x110000, -1], [d.randint(0, 4)], "int32")
    return [codes, longs(d.splits(len(codes)))], {
        "output_encoding": d.choice(["UTF-8", "UTF-16-BE", "UTF-32-BE"]),
        **_errors(d),
    }
