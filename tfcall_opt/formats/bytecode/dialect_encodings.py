"""Decoding what quant, StableHLO and CHLO encode in their own ways. Each is spelled out and read as text."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcall_opt.formats.bytecode.entries import Decoder, Encodings, Entry
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import F64, FloatType, IntegerType, spell_size

Field = Callable[[Entry], object]
# A block's scales are written out one by one, even if the file has one for all.
_MAX_REPEATED_SCALES = 1 << 16


def _spelled(spell: Callable[[Entry], str]) -> Decoder:
    return lambda entry: entry.parse(spell(entry))


def _double(entry: Entry) -> str:
    return F64.format.spell(entry.bits(64))


def _list(entry: Entry) -> list[int]:
    return [*entry.several(entry.signed)]


def _storage(entry: Entry) -> str:
    is_signed, type = entry.number() & 1, entry.type()
    is_signless = isinstance(type, IntegerType) and type.prefix == "i"
    return f"u{str(type)[1:]}" if is_signless and not is_signed else str(type)


def _range(entry: Entry) -> str:
    return f"<{entry.signed()}:{entry.signed()}>"


def _any(entry: Entry, has_expressed_type: bool = False) -> str:
    storage, expressed = _storage(entry), f":{entry.type()}" if has_expressed_type else ""
    return f"!quant.any<{storage}{_range(entry)}{expressed}>"


def _calibrated(entry: Entry) -> str:
    return f"!quant.calibrated<{entry.type()}<{_double(entry)}:{_double(entry)}>>"


def _per_tensor(entry: Entry) -> str:
    storage, expressed, scale = _storage(entry), entry.type(), f"{_double(entry)}:{entry.signed()}"
    return f"!quant.uniform<{storage}{_range(entry)}:{expressed}, {scale}>"


def _pairs(entry: Entry, firsts: Sequence[object], seconds: Sequence[object]) -> list[str]:
    if len(firsts) != len(seconds):
        raise entry.corrupt("the lists in a quantized type differ in length")
    return [f"{first}:{second}" for first, second in zip(firsts, seconds, strict=True)]


def _per_axis(entry: Entry) -> str:
    storage, expressed, axis, limits = _storage(entry), entry.type(), entry.number(), _range(entry)
    scales = _pairs(entry, entry.several(lambda: _double(entry)), _list(entry))
    return f"!quant.uniform<{storage}{limits}:{expressed}:{axis}, {{{','.join(scales)}}}>"


def _per_block(entry: Entry) -> str:
    storage, expressed, limits = _storage(entry), entry.type(), _range(entry)
    blocks = ", ".join(_pairs(entry, _list(entry), _list(entry)))
    scales, zero_points = entry.attribute_of(DenseAttr), entry.attribute_of(DenseAttr)
    element, size = scales.type.element, scales.type.size or 0
    if not isinstance(element, FloatType) or zero_points.type.shape != scales.type.shape:
        raise entry.corrupt("the scales of a quantized type do not fit its zero points")
    if scales.is_splat and size > _MAX_REPEATED_SCALES:
        raise entry.error(f"one scale may stand for at most {_MAX_REPEATED_SCALES} blocks", entry.start)
    doubles = [*map(element.format.to_float, scales.values())]
    pairs = _pairs(entry, [f"{scale:.17e}" for scale in doubles], zero_points.values())
    for length in reversed(scales.type.sizes or ()) if pairs else ():
        pairs = [f"{{{', '.join(pairs[at : at + length])}}}" for at in range(0, len(pairs), length)]
    return f"!quant.uniform<{storage}{limits}:{expressed}:{{{blocks}}}, {''.join(pairs)}>"


def _enum(template: str, words: str, first: int = 0) -> Decoder:
    cases = dict(enumerate(words.split(), first))

    def spell(entry: Entry) -> str:
        if (case := entry.number()) not in cases:
            raise entry.corrupt(f"there is no {template.format(case)}")
        return template.format(cases[case])

    return _spelled(spell)


def _record(mnemonic: str, **fields: Field) -> Decoder:
    def spell(entry: Entry) -> str:
        stated = [f"{name} = {read(entry)}" for name, read in fields.items()]
        return f"#stablehlo.{mnemonic}<{', '.join(stated)}>"

    return _spelled(spell)


def _lists(names: str) -> dict[str, Field]:
    return dict.fromkeys(names.split(), _list)


def _convolution(entry: Entry) -> str:
    layouts = []
    for letters in ("bf", "io", "bf"):
        axes = dict(zip((entry.signed(), entry.signed()), letters, strict=True))
        spatial = _list(entry)
        axes.update({axis: str(index) for index, axis in enumerate(spatial)})
        if sorted(axes) != [*range(len(spatial) + 2)]:
            raise entry.corrupt("a convolution does not name each of its dimensions once")
        layouts.append(f"[{', '.join([axes[axis] for axis in sorted(axes)])}]")
    return "#stablehlo.conv<{}x{}->{}>".format(*layouts)


def _bounds(entry: Entry) -> str:
    return f"#stablehlo.bounds<{', '.join(map(spell_size, entry.several(entry.size)))}>"


def _result_accuracy(entry: Entry) -> str:
    fields = {"atol": entry.bits(64), "rtol": entry.bits(64), "ulps": entry.signed()}
    stated = [
        f"{name} = {value if name == 'ulps' else F64.format.spell(value)}, "
        for name, value in fields.items()
        if value
    ]
    return f"#stablehlo.result_accuracy<{''.join(stated)}mode = {entry.attribute()}>"


_DIRECTIONS = "EQ NE GE GT LE LT"
_COMPARISONS = "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"
_STABLEHLO_ATTRIBUTES = {
    1: _record("channel_handle", handle=Entry.signed, type=Entry.signed),
    2: _enum("#stablehlo<comparison_direction {}>", _DIRECTIONS),
    3: _enum("#stablehlo<comparison_type {}>", _COMPARISONS),
    4: _spelled(_convolution),
    5: _record(
        "dot",
        **_lists("lhs_batching_dimensions rhs_batching_dimensions"),
        **_lists("lhs_contracting_dimensions rhs_contracting_dimensions"),
    ),
    6: _enum("#stablehlo<fft_type {}>", "FFT IFFT RFFT IRFFT"),
    7: _record(
        "gather",
        **_lists("offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims"),
        start_index_map=_list,
        index_vector_dim=Entry.signed,
    ),
    8: _enum("#stablehlo<precision {}>", "DEFAULT HIGH HIGHEST"),
    9: _enum("#stablehlo<rng_algorithm {}>", "DEFAULT THREE_FRY PHILOX"),
    10: _enum("#stablehlo<rng_distribution {}>", "UNIFORM NORMAL", first=1),
    11: _record(
        "scatter",
        **_lists("update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims"),
        scatter_dims_to_operand_dims=_list,
        index_vector_dim=Entry.signed,
    ),
    12: _enum("#stablehlo<transpose {}>", "TRANSPOSE_INVALID NO_TRANSPOSE TRANSPOSE ADJOINT"),
    13: _spelled(_bounds),
    14: _record(
        "output_operand_alias",
        output_tuple_indices=_list,
        operand_index=Entry.signed,
        operand_tuple_indices=_list,
    ),
    15: _record(
        "dot_algorithm",
        lhs_precision_type=Entry.type,
        rhs_precision_type=Entry.type,
        accumulation_type=Entry.type,
        lhs_component_count=Entry.signed,
        rhs_component_count=Entry.signed,
        num_primitive_operations=Entry.signed,
        allow_imprecise_accumulation=lambda entry: "true" if entry.byte() else "false",
    ),
    16: _enum("#stablehlo.result_accuracy_mode<{}>", "DEFAULT HIGHEST TOLERANCE"),
    17: _spelled(_result_accuracy),
}
_STABLEHLO_TYPES = {
    0: _spelled(lambda entry: "!stablehlo.token"),
    1: _spelled(lambda entry: f"!stablehlo.future<{', '.join(map(str, entry.several(entry.type)))}>"),
}
_CHLO_ATTRIBUTES = {
    0: _enum("#chlo<comparison_direction {}>", _DIRECTIONS),
    1: _enum("#chlo<comparison_type {}>", _COMPARISONS),
}
_QUANT_TYPES = {
    1: _spelled(_any),
    2: _spelled(lambda entry: _any(entry, has_expressed_type=True)),
    3: _spelled(_calibrated),
    4: _spelled(_per_tensor),
    5: _spelled(_per_axis),
    6: _spelled(_per_block),
}
ENCODINGS = {
    "chlo": Encodings(_CHLO_ATTRIBUTES),
    "quant": Encodings(types=_QUANT_TYPES),
    "stablehlo": Encodings(_STABLEHLO_ATTRIBUTES, _STABLEHLO_TYPES),
}
