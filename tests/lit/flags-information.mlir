// RUN: tfcall-opt --help | FileCheck %s --check-prefix=HELP
// RUN: tfcall-opt --help-hidden | FileCheck %s --check-prefix=HIDDEN
// RUN: tfcall-opt --list-passes | FileCheck %s --check-prefix=LIST
// RUN: tfcall-opt --show-dialects | FileCheck %s --check-prefix=DIALECTS
// RUN: tfcall-opt --version | FileCheck %s --check-prefix=VERSION
// RUN: not tfcall-opt %s --inlnie 2>&1 | FileCheck %s --check-prefix=PASS
// RUN: not tfcall-opt %s --inline=max-op=1 2>&1 | FileCheck %s --check-prefix=OPTION
// RUN: not tfcall-opt %s --tf-tpu-cluster-formation 2>&1 | FileCheck %s --check-prefix=LACKED
// RUN: not tfcall-opt %s --pass-pipeline="builtin.module(cse" 2>&1 | FileCheck %s --check-prefix=SYNTAX

// HELP: Common jobs:
// HELP: --inline
// HELP: --fail-on-calls
// HELP-NOT: --mlir-print
// HELP: --tf-shape-inference
// HIDDEN: --fail-on-calls
// HIDDEN: --mlir-print-ir-after
// LIST: --inline
// LIST: lift-graphs=true
// DIALECTS: Available Dialects: {{.*}}tf_executor
// VERSION: tfcall-opt {{[0-9]+\.[0-9]+}}
// PASS: did you mean '--inline'?
// OPTION: did you mean 'max-ops'?
// LACKED: a TensorFlow pass that tfcall-opt does not have
// SYNTAX: <pipeline>:1:19: error: expected
// SYNTAX-NEXT: builtin.module(cse
// SYNTAX-NEXT: ^
