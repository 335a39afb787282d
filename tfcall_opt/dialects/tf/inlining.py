"""TensorFlow's rules for inlining: markers, ops with state, casts and devices."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import components, named_symbols
from tfcall_opt.analysis.effects import ELSEWHERE, OWN_EFFECTS
from tfcall_opt.analysis.sealing import SEALED
from tfcall_opt.dialects.tf.control_flow import REGION_FORMS
from tfcall_opt.dialects.tf.ops import LEGACY_CALL, LOCAL_CALLS, build_cast, tf
from tfcall_opt.dialects.tf.placing import MULTI_DEVICE, device_placement
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules, Placement, Reason
from tfcall_opt.ir.attributes import TRUE, IntegerAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context, context_of
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import TensorType, Type

_COMPILATION_PREFIXES = ("_Xla", "_xla_", "_tpu_", "_replication_info")


class _TensorFlowRules(InlineRules):
    def refuse_call(self, call: Operation, callee: Operation) -> Reason | None:
        if call.info not in LOCAL_CALLS:
            return Reason("never-inlined", f"{call.name} runs its callee elsewhere", call)
        if callee.attrs.get("tf._noinline") is TRUE and callee.attrs.get("tf._XlaMustCompile") is not TRUE:
            message = "the callee is marked tf._noinline"
            return Reason("noinline", message, callee, "tf._noinline", "--tf-strip-noinline-attribute")
        if SEALED in callee.attrs:
            return Reason("differentiated", "a tf.SymbolicGradient differentiates the callee", callee)
        return _needing_xla(callee, context_of(call.block)) if self.jit_boundary(call, callee) else None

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
        return destination.name in REGION_FORMS and len(body.blocks) == 1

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
        return _not_duplicable(op, cause)

    def refuse_copy_for_state(self, op: Operation, context: Context) -> Reason | None:
        if _has_own_state(op, context):
            return self.refuse_copy(op)
        for function in named_symbols(op, context.symbols):
            if culprit := _op_with_state(function, context):
                if culprit.info.is_function:
                    return self.refuse_copy(op)
                return _not_duplicable(op, f"runs {culprit.name}, which may have a state of its own")
        return None

    def can_cast(self, source: Type, target: Type) -> bool:
        return isinstance(source, TensorType) and isinstance(target, TensorType)

    def cast(self, build: Builder, value: Value, type: Type) -> Value:
        return build_cast(build, value, type)

    def placement(self, call: Operation) -> Placement | None:
        if call.info is LEGACY_CALL and call.attrs.get(MULTI_DEVICE) is not TRUE:
            return None
        return device_placement(call)

    def owns_its_state(self, call: Operation, callee: Operation) -> bool:
        # What is left of a branch that the runtime would have lowered, with a copy of its function.
        is_lowered_branch = call.attrs.get("_lower_using_switch_merge") is TRUE
        return is_lowered_branch or is_inlined_at_run_time(call, callee)


def _no_reasons(context: Context) -> dict[Operation, Reason | None]:
    return {}


def _needing_xla(callee: Operation, context: Context) -> Reason | None:
    # Only now, since most runs meet no boundary.
    from tfcall_opt.dialects.tf.compiled import compiled_ops, why_it_needs_xla

    known = context.analysis(_no_reasons)
    if callee not in known:
        reasons = (
            Reason("needs-xla", f"it is a jit_compile=True boundary, and {op.name} {cause}", op)
            for op in compiled_ops(callee, context)
            if (cause := why_it_needs_xla(op))
        )
        known[callee] = next(reasons, None) if has_body(callee) else None
    return known[callee]


def is_inlined_at_run_time(call: Operation, callee: Operation) -> bool:
    """Whether TensorFlow itself puts a copy of the callee in this op's place when it loads the model."""
    module = callee.parent
    return (
        call.info in LOCAL_CALLS
        and module is not None
        and "tf_saved_model.semantics" in module.attrs
        and callee.attrs.get("tf._noinline") is not TRUE
        and not _TensorFlowRules().jit_boundary(call, callee)
    )


def _no_states(context: Context) -> dict[Operation, Operation | None]:
    return {}


def _op_with_state(function: Operation, context: Context) -> Operation | None:
    """An op with a state of its own in `function`, or in one that it reaches. A declaration may have one."""
    known = context.analysis(_no_states)
    reached: dict[Operation, list[Operation]] = {}
    own: dict[Operation, Operation | None] = {}

    def unsettled_successors(current: Operation) -> list[Operation]:
        ops = current.regions[0].walk() if has_body(current) else []
        own[current] = next((op for op in ops if _has_own_state(op, context)), None) if ops else current
        reached[current] = [symbol for op in ops for symbol in named_symbols(op, context.symbols)]
        return [symbol for symbol in reached[current] if symbol not in known]

    for component in components([] if function in known else [function], unsettled_successors):
        found = [own[member] for member in component]
        found += [known.get(symbol) for member in component for symbol in reached[member]]
        known.update(dict.fromkeys(component, next(filter(None, found), None)))
    return known[function]


def _has_own_state(op: Operation, context: Context) -> bool:
    """A state that an operand stands for is not its own."""
    info = op.info
    if info.registered or "Stateless" in info.traits:
        return "CannotDuplicate" in info.traits
    effects = context.hook(OWN_EFFECTS)[info](op)
    return effects.is_unknown or effects.allocates or ELSEWHERE in effects.writes


def _not_duplicable(op: Operation, cause: str) -> Reason:
    message = f"{op.name} {cause}, so it must not be copied, and the callee has other uses or is public"
    return Reason("not-duplicable", message, op, flag="--tf-guarantee-all-funcs-one-use")


tf.provide(INLINE_RULES, _TensorFlowRules())
