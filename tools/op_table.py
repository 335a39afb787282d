"""Regenerate `ops/ops.jsonl` from the TensorFlow wheel.

    pip install tensorflow-cpu==2.22.0
    python -m tools.op_table

The wheel's C++ headers give each op's operands, results, attributes and traits. Its op registry says
which other tf ops are stateless: TensorFlow copies those, but never erases one. Effects and stored
defaults are compiled away, so we learn those by running TensorFlow's passes on a small use of the op.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from tfcall_opt.ir.opinfo import DeclaredEffects, OpFacts
from tfcall_opt.ops.table import FACTS
from tools.opdef_table import runtime_ops, write_table

_TF = "tensorflow/compiler/mlir/tensorflow/ir"
_MLIR = "external/llvm-project/mlir/include/mlir"
HEADERS = (
    f"{_MLIR}/IR/BuiltinOps.h.inc",
    f"{_MLIR}/Dialect/Arith/IR/ArithOps.h.inc",
    f"{_MLIR}/Dialect/ControlFlow/IR/ControlFlowOps.h.inc",
    f"{_MLIR}/Dialect/Func/IR/FuncOps.h.inc",
    f"{_MLIR}/Dialect/MLProgram/IR/MLProgramOps.h.inc",
    f"{_MLIR}/Dialect/SCF/IR/SCFOps.h.inc",
    f"{_MLIR}/Dialect/Shape/IR/ShapeOps.h.inc",
    f"{_MLIR}/Dialect/Tensor/IR/TensorOps.h.inc",
    "external/stablehlo/stablehlo/dialect/ChloOps.h.inc",
    "external/stablehlo/stablehlo/dialect/StablehloOps.h.inc",
    f"{_TF}/tf_all_ops.h.inc",
    f"{_TF}/host_runtime/tfrt_ops.h.inc",
    f"{_TF}/tf_device.h.inc",
    f"{_TF}/tf_executor.h.inc",
    f"{_TF}/tf_saved_model.h.inc",
)
TRAITS = {
    "CallOpInterface",
    "CannotDuplicate",
    "ConstantLike",
    "CwiseBinary",
    "FunctionOpInterface",
    "HasOnlyGraphRegion",
    "IsCommutative",
    "IsIdempotent",
    "IsInvolution",
    "IsIsolatedFromAbove",
    "IsTerminator",
    "NoConstantFold",
    "NoRegionArguments",
    "NoTerminator",
    "OpAsmOpInterface",
    "OperandsSameAsResultsTypeOrRef",
    "ResultsBroadcastableShape",
    "SameOperandsAndResultShape",
    "SameOperandsAndResultType",
    "SameOperandsAndResultTypeResolveRef",
    "SingleBlock",
    "SymbolOpInterface",
    "SymbolTable",
}
# What the headers do not say.
STATED: dict[str, OpFacts] = {
    "tf.PartitionedCall": {"callee": "f"},
    "tf.StatefulPartitionedCall": {"callee": "f"},
    "tf.LegacyCall": {"callee": "f"},
    "tf.TPUPartitionedCall": {"callee": "f"},
    "tf.RemoteCall": {"callee": "f"},
    "func.call": {"callee": "callee"},
    "tf_device.launch_func": {"callee": "func"},
    "tf_device.cluster_func": {"callee": "func"},
    "tf_device.remote_run": {"callee": "callee"},
    "builtin.module": {"default_dialect": "builtin"},
    "func.func": {"default_dialect": "func"},
    "ml_program.global_load": {"effects": "read"},
    "ml_program.global_load_const": {"effects": "none"},
    "scf.execute_region": {"effects": "nested"},
    "stablehlo.while": {"argument_name": "iterArg"},
}
# These do nothing but run their regions or the functions that they name, or pass values on.
ONLY_INNER_EFFECTS = (
    *("func.call", "tf.StatefulPartitionedCall", "tf.LegacyCall"),
    *("tf.If", "tf.Case", "tf.While", "tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion"),
    *[f"tf_device.{name}" for name in ("launch", "cluster", "replicate", "parallel_execute")],
    *("tf_device.launch_func", "tf_device.cluster_func"),
    *[f"tf_executor.{name}" for name in ("graph", "island", "fetch", "yield", "Switch", "_SwitchN", "Merge")],
)
ELEMENT_TYPES = {
    "uint8": "ui8",
    "float32": "f32",
    "int32": "i32",
    "int64": "i64",
    "bool": "i1",
    "float64": "f64",
    "uint32": "ui32",
    "uint64": "ui64",
    "string": "!tf_type.string",
    "resource": "!tf_type.resource",
    "variant": "!tf_type.variant",
}
SAMPLE_ATTRIBUTES = {
    "list(type)": "[f32]",
    "list(string)": '["a"]',
    "list(shape)": "[#tf_type.shape<*>]",
    "ArrayAttr": "[]",
    "BoolAttr": "false",
    "FlatSymbolRefAttr": "@callee",
    "FloatAttr": "1.0 : f32",
    "IntegerAttr": "1",
    "StringAttr": '"a"',
    "SymbolRefAttr": "@callee",
    "TypeAttr": "f32",
    "Attribute": "#tf_type.shape<*>",
}


def declared_ops(header: str) -> Iterator[tuple[str, OpFacts, set[str]]]:
    """Each op's name, its facts, and every word in its list of base classes."""
    classes = {found[1]: found[0] for found in re.finditer(r"(?ms)^class (\w+) [:{].*?^};", header)}
    names = {
        name: found[1]
        for name, text in classes.items()
        if (found := re.search(r'StringLiteral\("(.+?)"\)', text))
    }
    for class_name, name in names.items():
        text = classes[class_name]
        bases = text.partition("\n")[0]
        words = set(re.findall(r"\w+", bases))
        facts = value_groups(text) | inherent_attributes(classes[f"{class_name}GenericAdaptorBase"])
        facts["regions"] = declared_count(bases, "Region")
        facts["successors"] = declared_count(bases, "Successor")
        if parents := re.search(r"HasParent<(.*?)>", bases):
            facts["parents"] = [
                names[parent] for parent in re.findall(r"(\w+)(?:,|$)", parents[1]) if parent in names
            ]
        facts["traits"] = sorted(words & TRAITS)
        infers = "InferTensorType" in words and "SameOperandsAndResultTypeResolveRef" not in words
        if name.startswith("tf.") and (infers or " verify();" in text):
            facts["traits"].insert(0, "HasVerifier")
        if "RecursiveMemoryEffects" in bases:
            facts["effects"] = "nested"
        elif "MemoryEffectOpInterface" in words and (
            not name.startswith("tf.") or "ConditionallySpeculatable" in words
        ):
            facts["effects"] = "none" if declares_no_effects(name, words) else "unknown"
        yield name, facts, words | ({"StoresDefaults"} if "populateDefaultProperties" in text else set())


def declares_no_effects(name: str, words: set[str]) -> bool:
    """Outside the tf dialect, an op that cannot be speculated may be one that declares a write."""
    return "ConditionallySpeculatable" in words and name != "stablehlo.custom_call"


def value_groups(text: str) -> OpFacts:
    names = iter(re.findall(r"odsIndex_(\w+) =", text))

    def groups(kind: str, trait: str) -> list[str]:
        getters = re.findall(rf"\n  (\S+) get\w+\(\) {{\n[^\n]*getODS{kind}s\(\d+\)(.*)", text)
        found = [("" if ".begin()" in rest else "*") + next(names) for _, rest in getters]
        bases = text.partition("\n")[0]
        count = declared_count(bases, trait)
        if count >= 0:
            return found + [f"{kind.lower()}{index}" for index in range(len(found), count)]
        return found if any(group.startswith("*") for group in found) else [*found, f"*{kind.lower()}s"]

    return {"operands": groups("Operand", "Operand"), "results": groups("Result", "Result")}


def declared_count(bases: str, noun: str) -> int:
    if exact := re.search(rf"::N{noun}s<(\d+)>", bases):
        return int(exact[1])
    return 0 if f"::Zero{noun}s" in bases else 1 if re.search(rf"::One{noun}\b", bases) else -1


def inherent_attributes(adaptor: str) -> OpFacts:
    kinds = {
        name: "DenseI32ArrayAttr" if name.endswith("SegmentSizes") else kind.rpartition("::")[2]
        for name, kind in re.findall(r"using (\w+)Ty = (.*);", adaptor)
    }
    required = re.findall(r"this->(\w+);\n\s*return ::llvm::cast<", adaptor)
    return {"attributes": kinds, "required": required}


def run_passes(text: str, pipeline: str) -> str | None:
    try:
        return str(tf.mlir.experimental.run_pass_pipeline(text, pipeline, False))
    except tf.errors.OpError:
        return None


def must_run(text: str, pipeline: str) -> str:
    """For a sample that is known to be valid. A failure here says nothing about the op."""
    return str(tf.mlir.experimental.run_pass_pipeline(text, pipeline, False))


def sample_types(arguments: Any, definition: Any, preferred: str) -> list[str]:
    elements = []
    for argument in arguments:
        allowed = [argument.type] if argument.type else []
        for attribute in definition.attr:
            if attribute.name == argument.type_attr:
                default = attribute.default_value.type
                allowed = list(attribute.allowed_values.list.type) or ([default] if default else [])
        choices = [ELEMENT_TYPES.get(tf.as_dtype(choice).name) for choice in allowed] or [preferred]
        elements.append(preferred if preferred in choices else next(filter(None, choices), preferred))
    return elements


def sample_attribute(name: str, facts: OpFacts, definition: Any) -> str:
    for attribute in definition.attr if definition else ():
        if attribute.name == name and attribute.allowed_values.list.s:
            return f'"{attribute.allowed_values.list.s[0].decode()}"'
        if attribute.name == name and attribute.type in SAMPLE_ATTRIBUTES:
            return SAMPLE_ATTRIBUTES[attribute.type]
    return SAMPLE_ATTRIBUTES.get(facts["attributes"][name], "unit")


def sample_uses(name: str, facts: OpFacts) -> Iterator[tuple[str, str, list[str]]]:
    """Guesses at a valid use of a tf op: function arguments, the op, and its result types."""
    definition = op_def_registry.get(name.removeprefix("tf."))
    attributes = [f"{key} = {sample_attribute(key, facts, definition)}" for key in facts["required"]]
    for kind, groups in (("operand", facts["operands"]), ("result", facts["results"])):
        if f"{kind}SegmentSizes" in facts["attributes"]:
            attributes.append(f"{kind}SegmentSizes = array<i32: {', '.join('1' * len(groups))}>")
    for preferred in ("f32", "i32", "i64", "!tf_type.string", "!tf_type.resource"):
        for shape in ("*x", "", "1x", "2x", "3x"):
            for resource in ("!tf_type.resource", "!tf_type.resource<tensor<*xf32>>"):
                sides = [[preferred] * len(facts["operands"]), [preferred] * len(facts["results"])]
                if definition:
                    sides = [
                        sample_types(side, definition, preferred)
                        for side in (definition.input_arg, definition.output_arg)
                    ]
                inputs, outputs = (
                    [f"tensor<{shape}{e}>".replace("!tf_type.resource", resource) for e in side]
                    for side in sides
                )
                operands = [f"%arg{index}" for index in range(len(inputs))]
                signature = f"({', '.join(inputs)}) -> ({', '.join(outputs)})"
                op = f'"{name}"({", ".join(operands)}) {{{", ".join(attributes)}}} : {signature}'
                yield ", ".join(map("{}: {}".format, operands, inputs)), op, outputs


def probe(name: str, facts: OpFacts, stores_defaults: bool) -> None:
    """Fill in effects and stored defaults. An op that no sample fits keeps its unknown effects."""
    for arguments, op, outputs in (
        sample_uses(name, facts) if stores_defaults or "effects" not in facts else ()
    ):
        if printed := run_passes(function(arguments, op), ""):
            values = re.findall(r'(\w+) = ("[^"]*"|\[[^\]]*\]|[^,}]*)', printed)
            facts["defaults"] = {
                key: json.loads(value.removesuffix(" : i64"))
                for key, value in values
                if not key.endswith("SegmentSizes") and key in facts["attributes"] and f"{key} = " not in op
            }
            if "effects" not in facts:
                facts["effects"] = observed_effects(name, arguments, op, outputs)
                if facts["effects"] == "unknown" and survives_pruning(name, arguments, op):
                    facts["traits"].append("MustExecute")
            return


def survives_pruning(name: str, arguments: str, op: str) -> bool:
    graph = f"tf_executor.graph {{\ntf_executor.island wraps {op}\ntf_executor.fetch\n}}"
    text = function(arguments, graph).replace("@main", "@graph")
    return name in must_run(text, "func.func(tf-executor-graph-pruning)")


def function(arguments: str, body: str) -> str:
    return f"func.func private @callee()\nfunc.func @main({arguments}) {{\n{body}\nreturn\n}}"


def observed_effects(name: str, arguments: str, op: str, outputs: list[str]) -> DeclaredEffects:
    """CSE erases an unused op that is harmless, and merges reads unless a write comes between."""

    def survivors(body: str) -> int:
        return must_run(function(arguments, body), "cse").count(f'"{name}"')

    def twice(between: str) -> str:
        first, second = (f"%{value}:{len(outputs)} = {op}\n" for value in "ab")
        return f'{first}{between}\n{second}"tf.Keep"(%a#0, %b#0) : ({outputs[0]}, {outputs[0]}) -> ()'

    if survivors(op):
        return "unknown"
    if not outputs:
        return "read"
    if survivors(twice("")) == 2:
        return "allocate"
    return "read" if survivors(twice('"tf.Write"() : () -> ()')) == 2 else "none"


def undeclared_op(name: str, definition: Any) -> OpFacts | None:
    """The row of a runtime op that no header declares. A few are registered by other parts of the wheel."""
    # Only an unregistered op may have any number of regions.
    if run_passes(f'"{name}"() ({{}}, {{}}, {{}}, {{}}) : () -> ()', "") is not None:
        return None if definition.is_stateful else {"registered": False, "traits": ["Stateless"]}
    inputs, outputs = definition.input_arg, definition.output_arg
    derived = {
        key for arg in (*inputs, *outputs) for key in (arg.type_attr, arg.type_list_attr, arg.number_attr)
    }
    attributes = [attribute for attribute in definition.attr if attribute.name not in derived]
    return {
        "operands": ["*" * bool(arg.type_list_attr or arg.number_attr) + arg.name for arg in inputs],
        "results": ["*" * bool(arg.type_list_attr or arg.number_attr) + arg.name for arg in outputs],
        "attributes": {attribute.name: "Attribute" for attribute in attributes},
        "traits": ["OpAsmOpInterface"] * (len(outputs) > 1),
    }


def main() -> None:
    definitions = runtime_ops()
    rows: dict[str, OpFacts] = {}
    for header in HEADERS:
        for name, facts, words in declared_ops(Path(tf.sysconfig.get_include(), header).read_text()):
            if name.startswith("tf."):
                if "MemoryEffectOpInterface" not in words:
                    facts.setdefault("effects", "unknown")
                probe(name, facts, "StoresDefaults" in words)
                if "effects" not in facts:
                    print(f"no valid sample of {name}: its effects stay unknown", file=sys.stderr)
            rows[name] = facts
    for definition in definitions:
        name = f"tf.{definition.name}"
        if name not in rows and (row := undeclared_op(name, definition)):
            rows[name] = row
    rows["tf_executor.island"]["traits"].append("KeepsConstants")
    for name in ONLY_INNER_EFFECTS:
        rows[name]["traits"].append("OnlyInnerEffects")
    write_table(FACTS, {name: _stated(facts | STATED.get(name, {})) for name, facts in rows.items()})


def _stated(facts: OpFacts) -> dict[str, object]:
    return {key: value for key, value in facts.items() if value is False or (value and value != "unknown")}


if __name__ == "__main__":
    main()
