"""The command's flags, each declared once, as the field that holds its value."""

from __future__ import annotations

from functools import cache
from typing import Any

from tfcall_opt.driver.flags import (
    Choice,
    Count,
    Flag,
    Heading,
    Names,
    Pairs,
    Path,
    Repeated,
    Share,
    Switch,
    Tags,
    Text,
)
from tfcall_opt.formats.detect import BYTECODE, FORMATS, GRAPHDEF, RESULT_FORMATS
from tfcall_opt.formats.tensorflow.choice import ModelChoice, parse_value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.passes import new_registry
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.pipeline.registry import Registry
from tfcall_opt.pipeline.spec import PassSpec, Pipeline
from tfcall_opt.pipeline.text import parse_options, parse_pipeline
from tfcall_opt.syntax.printer import PrintOptions

SUCCESS, FAILURE, CALLS_REMAIN, DIFFERS = 0, 1, 3, 4


def worst(first: int, second: int) -> int:
    return FAILURE if FAILURE in (first, second) else max(first, second)


class Settings:
    """A command line as plain data, which worker processes can be sent."""

    _writing = Heading("Reading and writing")
    output = Path("Write here in place of standard output.", "FILE", short="-o")
    emit = Choice("The format of the result.", "FORMAT", RESULT_FORMATS)
    from_ = Choice("The format of an input whose name does not tell.", "FORMAT", FORMATS)

    _choosing = Heading("Looking at a model, and choosing a part")
    info = Switch("Describe the model, after any passes, in place of writing it.")
    list_tensors = Switch("List the tensors that --inputs and --outputs can name.")
    signature = Names("The signatures of a SavedModel to keep; by default all.", "KEYS")
    tags = Tags("The MetaGraph to read (by default the only one, or serve), or the tags to write.", "TAGS")
    inputs = Names("Cut the model: feed it at these tensors.", "TENSORS")
    outputs = Names("Cut the model: keep only what these tensors or signature keys need.", "TENSORS")
    set_input = Pairs("Make an input a constant: JSON, or a .npy file.", "NAME=VALUE")
    rename = Pairs("Rename an input or output.", "OLD=NEW")
    checkpoint = Text("The checkpoint that holds the values of a GraphDef's variables.", "PREFIX")

    _running = Heading("Running and checking")
    run = Text("Run the result on the arrays in this .npz or .npy file, in place of writing it.", "REQUEST")
    check = Switch("Run the input and the result, and write nothing unless they give the same answers.")
    check_with = Repeated("Check with the request in this .npz or .npy file, not with made-up ones.", "FILE")
    check_against = Text("Check the result against this model, in place of the input.", "MODEL")
    check_tolerance = Share("The difference to allow, as a share of an output's largest value.", "SHARE")

    _explaining = Heading("Seeing what was done")
    explain = Switch("Say what became of each call, variable and weight, and why.")
    report = Path("Write what --explain, --check and --info say as JSON.", "FILE")
    fail_on_calls = Switch("Exit with status 3, and write no output, if a call or launch_func remains.")
    print_call_graph = Switch("Draw the final call graph on standard error.")
    call_graph = Path("Write the final call graph as Graphviz DOT.", "FILE")

    _batches = Heading("Several inputs")
    out_dir = Path("Write each result under its input's name in this folder.", "DIR")
    in_place = Switch("Replace each input by its result.")
    diff = Switch("Show what would change in each input, and write nothing.")
    jobs = Count("Work on this many inputs at once.", 1, short="-j")

    _asking = Heading("Help")
    list_passes = Switch("List the passes and their options, and exit.")
    version = Switch("Print the version and exit.")
    help = Switch("Print this text and exit.", short="-h")
    help_hidden = Switch("Print this text with the flags for MLIR developers, and exit.")

    _pipelines = Heading("Pipelines and plugins", is_hidden=True)
    pass_pipeline = Text("Run a pipeline, such as 'builtin.module(inline,symbol-dce)'.", "TEXT", short="-p")
    load_pass_plugin = Repeated("Register the passes that Python code defines.", "FILE_OR_MODULE")
    dump_pass_pipeline = Switch("Print the pipeline, with all options, before running it.")
    run_reproducer = Switch("Run the pipeline that the input stores, before any other passes.")
    mlir_generate_reproducer = Path("Write the input with the pipeline, for --run-reproducer.", "FILE")
    show_dialects = Switch("List the dialects that are known, and exit.")

    _printing = Heading("Printing MLIR", is_hidden=True)
    emit_bytecode = Switch("The same as --emit=bytecode.")
    mlir_print_op_generic = Switch("Print every op in generic form.")
    mlir_print_debuginfo = Switch("Print locations.")
    mlir_print_local_scope = Switch("Print attributes and locations in place, without aliases.")
    mlir_elide_elementsattrs_if_larger = Count("Leave out constants of more elements.", 0)

    _debugging = Heading("Testing and debugging passes", is_hidden=True)
    split_input_file = Switch("Treat the pieces between `// -----` lines, or IR dumps, as separate inputs.")
    verify_diagnostics = Switch("Check the diagnostics against the input's expected-error comments.")
    verify_each = Switch("Verify after every pass, not only after the last.")
    mlir_print_ir_before = Names("Print the IR before these passes.", "PASSES")
    mlir_print_ir_after = Names("Print the IR after these passes.", "PASSES")
    mlir_print_ir_before_all = Switch("Print the IR before every pass.")
    mlir_print_ir_after_all = Switch("Print the IR after every pass.")
    mlir_print_ir_after_change = Switch("Print the IR after a pass only if the pass changed it.")
    mlir_print_ir_module_scope = Switch("In these dumps, print the whole module.")
    mlir_timing = Switch("Report the time that each pass took.")
    mlir_pass_statistics = Switch("Report what each pass did.")

    def __init__(self) -> None:
        # The name of each, and the text of its options.
        self.passes: list[tuple[str, str]] = []
        self.files: list[str] = []
        # The arguments that are not passes, as they were given, and how many came before the first pass.
        self.other_words: list[str] = []
        self.passes_at = 0

    @property
    def format(self) -> str | None:
        """Of the result, if a flag says."""
        return BYTECODE if self.emit_bytecode else self.emit

    @property
    def choice(self) -> ModelChoice:
        constants = tuple((name, parse_value(text)) for name, text in self.set_input)
        return ModelChoice(
            self.tags, self.signature, self.inputs, self.outputs, constants, self.rename, self.checkpoint
        )

    def choice_for(self, format: str) -> ModelChoice:
        """Beside `--check-against`, signatures and tags may be meant for the other model alone."""
        is_spared = self.check_against and format == GRAPHDEF
        return self.choice._replace(signatures=(), tags=()) if is_spared else self.choice

    @property
    def print_options(self) -> PrintOptions:
        return PrintOptions(
            self.mlir_print_op_generic,
            self.mlir_print_debuginfo,
            self.mlir_print_local_scope,
            self.mlir_elide_elementsattrs_if_larger,
        )

    @property
    def requests(self) -> tuple[str, ...]:
        """The files of arrays that are read."""
        return (self.run,) if self.run else self.check_with

    @property
    def checks(self) -> bool:
        return bool(self.check or self.check_with or self.check_against) or self.check_tolerance is not None

    @property
    def asks_a_question(self) -> bool:
        return self.help or self.help_hidden or self.list_passes or self.show_dialects or self.version

    @property
    def in_place_of_writing(self) -> str:
        """The flag, if any, whose answer is given and not the module."""
        given = {"--run": self.run, "--info": self.info, "--list-tensors": self.list_tensors}
        return next(filter(given.get, given), "")

    @property
    def watches_calls(self) -> bool:
        return any((self.explain, self.report, self.fail_on_calls, self.print_call_graph, self.call_graph))

    def registry(self) -> Registry:
        return _registry(self.load_pass_plugin)

    def pass_names(self, names: tuple[str, ...]) -> set[str]:
        return {self.registry().find(name).name for name in names}

    def pipeline(self) -> Pipeline:
        registry = self.registry()
        for name, _ in self.passes:
            if name not in registry:
                known = [*registry.names(), *[flag.name.lstrip("-") for flag in FLAGS]]
                raise OptError(
                    registry.describe_unknown(name, f"there is no pass or option '--{name}'", known, "--")
                )
        if self.pass_pipeline is None:
            return Pipeline(
                [PassSpec(name, parse_options(text) if text else {}) for name, text in self.passes]
            )
        if self.passes:
            raise OptError(
                f"--pass-pipeline cannot be mixed with pass flags; put {self.passes[0][0]} into it"
            )
        return parse_pipeline(self.pass_pipeline)

    def manager(self) -> PassManager:
        return PassManager(self.registry(), self.pipeline())


FLAGS: list[Flag[Any]] = [field for field in vars(Settings).values() if isinstance(field, Flag)]
# Scripts pass these to mlir-opt, and they mean nothing here.
HARMLESS = (
    "--allow-unregistered-dialect",
    "--mlir-disable-threading",
    "--mlir-print-assume-verified",
    "--mlir-print-op-on-diagnostic",
    "--mlir-print-stacktrace-on-diagnostic",
    "--mlir-timing-display",
    "--mlir-pass-statistics-display",
)


@cache
def _registry(plugins: tuple[str, ...]) -> Registry:
    registry = new_registry()
    for plugin in plugins:
        registry.load_plugin(plugin)
    return registry
