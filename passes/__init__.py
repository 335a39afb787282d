"""The built-in passes, one to a file. A line here registers one."""

from tfcall_opt.pipeline.registry import Registry

MODULES = {
    "canonicalize": "canonicalize",
    "cse": "cse",
    "flatten": "flatten",
    "inline": "inline",
    "print-op-stats": "print_op_stats",
    "strip-debuginfo": "strip_debuginfo",
    "symbol-dce": "symbol_dce",
    "symbol-privatize": "symbol_privatize",
    "tf-case-to-call": "case_to_call",
    "tf-device-cluster-outlining": "cluster_outlining",
    "tf-device-convert-launch-func-to-tf-call": "launch_func_to_call",
    "tf-device-launch-outlining": "launch_outlining",
    "tf-executor-graph-pruning": "graph_pruning",
    "tf-executor-to-functional-conversion": "executor_to_functional",
    "tf-functional-control-flow-to-regions": "control_flow_to_regions",
    "tf-functional-to-executor-conversion": "functional_to_executor",
    "tf-guarantee-all-funcs-one-use": "one_use",
    "tf-launch-to-device-attribute": "launch_to_device_attribute",
    "tf-legalize-calls": "legalize_calls",
    "tf-region-control-flow-to-functional": "control_flow_to_functional",
    "tf-remove-unused-arguments": "unused_arguments",
    "tf-shape-inference": "shape_inference",
    "tf-strip-noinline-attribute": "strip_noinline",
    "tf-xla-rewrite": "xla_rewrite",
}


def new_registry() -> Registry:
    return Registry({name: f"{__name__}.{module}" for name, module in MODULES.items()})
