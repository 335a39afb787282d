import ast
import tomllib

from support import ROOT

# A module may import its own layer and those before it. Names that share a layer do not import each other.
LAYERS = [
    {"ir"},
    {"asm", "rewrite"},
    {"dialects", "pipeline"},
    {"passes", "inputs", "reports"},
    {"program"},
    {"api", "driver"},
    {"__init__", "cli", "benchmark"},
    {"__main__"},
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}
SOURCES = [
    path.relative_to(ROOT)
    for folder in ("tfcall_opt", "passes")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if not path.is_relative_to(ROOT / "tfcall_opt/passes")
]


def part_of(path):
    return "passes" if path.parts[0] == "passes" else path.parts[1].removesuffix(".py")


def imports(path):
    """Those that run. An import for annotations only may point either way."""
    statements = ast.parse((ROOT / path).read_text("utf-8")).body
    running = [node for node in statements if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    nodes = [node for statement in running for node in ast.walk(statement)]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return [module.split(".")[1:] for module in modules if module.startswith("tfcall_opt.")]


def test_imports_run_one_way():
    wrong = [
        (str(path), target)
        for path in SOURCES
        for target, *_ in imports(path)
        if target != part_of(path) and RANK[target] >= RANK[part_of(path)]
    ]
    assert wrong == []


def test_passes_do_not_import_each_other():
    passes = [path for path in SOURCES if part_of(path) == "passes"]
    assert passes
    assert [path for path in passes if any(target == "passes" for target, *_ in imports(path))] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(path.parent.parts) for path in SOURCES}
    assert sorted(listed) == sorted("tfcall_opt.passes" if name == "passes" else name for name in folders)
