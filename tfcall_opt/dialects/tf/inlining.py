"""TensorFlow's rules for inlining: markers, ops with state, casts and devices."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.devices import is_device_name, merge_devices
from tfcall_opt.dialects.tf.ops import LEGACY_CALL, LOCAL_CALLS, build_cast, device_of, tf
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules, Reason
from tfcall_opt.ir.attributes import TRUE, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.types import TensorType, Type

_COMPILATION_PREFIXES = ("_Xla", "_xla_", "_tpu_", "_replication_info")


class _TensorFlowRules(InlineRules):
    def refuse_call(self, call: Operation, callee: Operation) -> Reason | None:
        if call.info not in LOCAL_CALLS:
            return Reason("never-inlined", f"{call.name} runs its callee elsewhere", call)
        if callee.attrs.get("tf._noinline") is TRUE and callee.attrs.get("tf._XlaMustCompile") is not TRUE:
            message = "the callee is marked tf._noinline"
            return Reason("noinline", message, callee, "tf._noinline", "--tf-strip-noinline-attribute")
        return None

    def jit_boundary(self, call: Operation, callee: Operation) -> Reason | None:
        for op, name in ((callee, "tf._XlaMustCompile"), (call, "_XlaMustCompile")):
            if op.attrs.get(name) is TRUE:
                return Reason("jit-boundary", f"{name} makes it a jit_compile=True boundary", op, name)
        return None

    def ignored_markers(self, call: Operation, callee: Operation) -> list[Reason]:
        found = []
        if boundary := self.jit_boundary(call, callee):
            overrode = " and overrides tf._noinline" * (callee.attrs.get("tf._noinline") is TRUE)
            found.append(
                boundary._replace(
                    message=f"{boundary.message}{overrode}; the boundary is gone", flag="keep-jit=true"
                )
            )
        for op, place, prefix in ((call, "call", ""), (callee, "callee", "tf.")):
            for name, _ in op.attrs.entries:
                if name.removeprefix(prefix).startswith(_COMPILATION_PREFIXES) and not (
                    boundary and "MustCompile" in name
                ):
                    found.append(
                        Reason(
                            "attribute-dropped",
                            f"{name} on the {place} was dropped",
                            op,
                            name,
                            f"keep-attr={name}",
                        )
                    )
        for op, place, name in (
            (call, "call", "_noinline"),
            (call, "call", "no_inline"),
            (callee, "callee", "no_inline"),
        ):
            if name in op.attrs:
                message = f"{name} on the {place} does not apply to a {call.name}"
                found.append(Reason("marker-ignored", message, op, name, f"keep-attr={name}"))
        return found

    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return (
            destination.name in ("tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion") and len(body.blocks) == 1
        )

    def refuse_copy(self, op: Operation) -> Reason | None:
        info = op.info
        if "CannotDuplicate" in info.traits:
            cause = "has a state of its own"
        elif info.effects == "none":
            return None
        elif stateless := op.get("is_stateless", IntegerAttr):
            if stateless.value:
                return None
            cause = "is not stateless"
        elif info.registered or "Stateless" in info.traits:
            return None
        else:
            cause = "is not known and may have a state"
        message = f"{op.name} {cause}, so it must not be copied, and the callee has other uses or is public"
        return Reason("not-duplicable", message, op, flag="--tf-guarantee-all-funcs-one-use")

    def can_cast(self, source: Type, target: Type) -> bool:
        return isinstance(source, TensorType) and isinstance(target, TensorType)

    def cast(self, build: Builder, value: Value, type: Type) -> Value:
        return build_cast(build, value, type)

    def after_inlining(self, call: Operation, ops: Sequence[Operation]) -> None:
        device = device_of(call)
        if call.info is LEGACY_CALL or "device" not in call.attrs or not is_device_name(device):
            return
        placed: dict[DictAttr, DictAttr] = {}
        for op in ops:
            if op.info.dialect == "tf":
                if op.attrs not in placed:
                    merged = merge_devices(own := device_of(op), device)
                    is_placed = merged == own and "device" in op.attrs
                    placed[op.attrs] = (
                        op.attrs if is_placed else op.attrs.updated({"device": StringAttr(merged)})
                    )
                op.attrs = placed[op.attrs]


tf.provide(INLINE_RULES, _TensorFlowRules())
