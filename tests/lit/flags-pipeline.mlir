// RUN: tfcall-opt %s --pass-pipeline="builtin.module(inline{default-pipeline= max-iterations=2}, func.func(cse))" --verify-each | FileCheck %s
// RUN: tfcall-opt %s -cse -inline -cse | FileCheck %s
// RUN: tfcall-opt %s --cse --symbol-privatize=exclude=a,b --tf-case-to-call --dump-pass-pipeline -o %t 2>&1 | FileCheck %s --check-prefix=DUMP
// RUN: tfcall-opt %s --inline --cse --mlir-print-ir-before=cse --mlir-print-ir-after=cse -o %t 2>&1 | FileCheck %s --check-prefix=AROUND
// RUN: tfcall-opt %s --symbol-dce --cse --mlir-print-ir-before-all --mlir-print-ir-after-all -o %t 2>&1 | FileCheck %s --check-prefix=ALL
// RUN: tfcall-opt %s --cse --inline=default-pipeline= --symbol-dce --mlir-print-ir-after-all --mlir-print-ir-after-change -o %t 2>&1 | FileCheck %s --check-prefix=CHANGE
// RUN: tfcall-opt %s --tf-case-to-call --mlir-print-ir-after-all --mlir-print-ir-module-scope -o %t 2>&1 | FileCheck %s --check-prefix=SCOPE
// RUN: tfcall-opt %s --inline --mlir-timing -o %t 2>&1 | FileCheck %s --check-prefix=TIMING
// RUN: tfcall-opt %s --inline --mlir-pass-statistics -o %t 2>&1 | FileCheck %s --check-prefix=STATISTICS

// CHECK: return %0, %0

// DUMP: builtin.module(
// DUMP-NEXT: cse,
// DUMP-NEXT: symbol-privatize{exclude=a,b},
// DUMP-NEXT: func.func(
// DUMP-NEXT: tf-case-to-call

// AROUND: IR Dump Before CSE (cse)
// AROUND: return %0, %1
// AROUND: IR Dump After CSE (cse)
// AROUND: return %0, %0

// ALL: IR Dump Before SymbolDCE (symbol-dce)
// ALL: IR Dump After SymbolDCE (symbol-dce)
// ALL: IR Dump Before CSE (cse)
// ALL: IR Dump After CSE (cse)

// CHANGE-NOT: (cse)
// CHANGE: IR Dump After Inliner (inline)
// CHANGE-NOT: (symbol-dce)

// SCOPE: (tf-case-to-call)
// SCOPE-NEXT: module {

// TIMING: Execution time report
// TIMING: %) Parser
// TIMING-NEXT: %) Inliner
// TIMING: (100.0%) Total

// STATISTICS: Inliner
// STATISTICS-NEXT: (S) 1 calls-inlined
func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = call @wave(%x) : (tensor<f32>) -> tensor<f32>
  return %0, %1 : tensor<f32>, tensor<f32>
}
func.func private @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
