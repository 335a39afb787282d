"""The driver's own flags, with their help."""

# Each with a name for its value.
VALUED = {
    "--output": ("FILE", "Write here in place of standard output."),
    "--out-dir": ("DIR", "Write each result to a file of its input's name in this folder."),
    "--jobs": ("N", "Work on this many files at once."),
    "--pass-pipeline": ("TEXT", "Run a pipeline, such as 'builtin.module(inline,symbol-dce)'."),
    "--load-pass-plugin": ("FILE_OR_MODULE", "Register the passes that Python code defines."),
    "--report": ("FILE", "Write what --explain says as JSON."),
    "--call-graph": ("FILE", "Write the final call graph as Graphviz DOT."),
    "--mlir-elide-elementsattrs-if-larger": ("N", "Leave out constants of more elements."),
    "--mlir-print-ir-before": ("PASSES", "Print the IR before these passes."),
    "--mlir-print-ir-after": ("PASSES", "Print the IR after these passes."),
}
SWITCHES = {
    "--split-input-file": "Treat the pieces between `// -----` lines, or IR dumps, as separate inputs.",
    "--in-place": "Replace each input file by its result.",
    "--diff": "Show what would change in each input, and write nothing.",
    "--explain": "Say what became of each call, and why.",
    "--fail-on-calls": "Exit with status 3, and write no output, if a call or launch_func remains.",
    "--print-call-graph": "Draw the final call graph on standard error.",
    "--verify-diagnostics": "Check the diagnostics against the input's expected-error comments.",
    "--verify-each": "Verify after every pass, not only after the last.",
    "--mlir-print-op-generic": "Print every op in generic form.",
    "--mlir-print-debuginfo": "Print locations.",
    "--mlir-print-local-scope": "Print attributes and locations in place, without aliases.",
    "--mlir-print-ir-before-all": "Print the IR before every pass.",
    "--mlir-print-ir-after-all": "Print the IR after every pass.",
    "--mlir-print-ir-after-change": "Print the IR after a pass only if the pass changed it.",
    "--mlir-print-ir-module-scope": "In these dumps, print the whole module.",
    "--mlir-timing": "Report the time that each pass took.",
    "--mlir-pass-statistics": "Report what each pass did.",
    "--dump-pass-pipeline": "Print the pipeline, with all options, before running it.",
    "--list-passes": "List the passes and their options, and exit.",
    "--show-dialects": "List the dialects that are known, and exit.",
    "--version": "Print the version and exit.",
    "--help": "Print this text and exit.",
}
SHORT = {"-o": "--output", "-j": "--jobs", "-p": "--pass-pipeline", "-h": "--help"}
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
