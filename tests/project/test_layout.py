import ast
import subprocess
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter

from support import INLINABLE, ROOT, environment
from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.patterns import has_rewrites
from tfcall_opt.rewrite.patterns import FOLDERS, PATTERNS

# A module may import its own part and the layers before it. Parts that share a layer do not import each other.
LAYERS = [
    {"ir", "version"},
    {"ops", "analysis"},
    {"rewrite", "inline", "syntax"},
    {"dialects", "pipeline"},
    {"transforms"},
    {"lowering", "interpreter", "formats.detect"},
    {"formats.output"},
    {"formats.text", "formats.bytecode", "formats.tensorflow", "formats.onnx"},
    {"formats", "passes", "reports"},
    {"running"},
    {"program"},
    {"api", "driver"},
    {"", "cli"},
    {"__main__"},
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}
SOURCES = [
    path.relative_to(ROOT)
    for folder in ("tfcall_opt", "passes")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if not path.is_relative_to(ROOT / "tfcall_opt/passes")
]


def module_of(path):
    parts = path.with_suffix("").parts
    return ".".join(["tfcall_opt"] * (parts[0] == "passes") + [*parts]).removesuffix(".__init__")


TREES = {module_of(path): ast.parse((ROOT / path).read_text("utf-8")) for path in SOURCES}


def part_of(module):
    names = module.split(".")[1:]
    return ".".join(names[:2]) if ".".join(names[:2]) in RANK else names[0]


def imports(module):
    """All of them: those inside functions, and those for type checking."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            members = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {member if member in TREES else node.module for member in members}
    return found & TREES.keys()


def test_imports_run_down_the_layers():
    wrong = [
        (module, target)
        for module in TREES
        for target in imports(module)
        if part_of(target) != part_of(module) and RANK[part_of(target)] >= RANK[part_of(module)]
    ]
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle():
    order = TopologicalSorter({module: imports(module) for module in TREES}).static_order()
    assert len([*order]) == len(TREES)


def test_passes_do_not_import_each_other():
    passes = [module for module in TREES if module.startswith("tfcall_opt.passes.")]
    assert passes
    assert [module for module in passes if imports(module) & {*passes}] == []


def test_passes_and_patterns_make_ops_through_the_builder():
    rewriters = [
        module
        for module in TREES
        if {"passes", "patterns", "transforms", "rewrite", "inline"} & {*module.split(".")}
    ]
    calls = [
        (module, node)
        for module in rewriters
        for node in ast.walk(TREES[module])
        if isinstance(node, ast.Call)
    ]
    assert calls
    assert [module for module, call in calls if ast.unparse(call.func) == "Operation"] == []


def test_inlining_text_loads_no_library_that_it_does_not_need():
    command = [sys.executable, "-X", "importtime", "-m", "tfcall_opt", "--inline"]
    result = subprocess.run(
        command, input=INLINABLE, capture_output=True, text=True, env=environment(), check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "tfcall_opt.ir.attributes" in loaded
    assert loaded & {"numpy", "ml_dtypes", "google.protobuf", "click", "lark", "rich"} == set()


def test_no_folder_is_a_heap():
    sizes = Counter(path.parent for path in SOURCES if path.parts[0] != "passes")
    assert {folder: size for folder, size in sizes.items() if size > 24} == {}


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(path.parent.parts) for path in SOURCES}
    assert sorted(listed) == sorted("tfcall_opt.passes" if name == "passes" else name for name in folders)


def test_the_list_of_ops_with_rewrites_is_true():
    infos = [
        tf.op(line[len('["tf.') :].partition('"')[0])
        for line in (ROOT / "tfcall_opt/ops/ops.jsonl").read_text().splitlines()
        if line.startswith('["tf.')
    ]
    registered = [
        info for info in infos if any(KnownDialect.provided(tf, hook, info) for hook in (FOLDERS, PATTERNS))
    ]
    assert registered
    assert [*filter(has_rewrites, infos)] == registered
