// RUN: tfcall-opt %s --inline --explain -o %t 2>&1 | FileCheck %s
// RUN: tfcall-opt %s --inline --explain --verify-diagnostics
// RUN: tfcall-opt %s --inline --report - -o %t | FileCheck %s --check-prefix=JSON
// RUN: not tfcall-opt %s --inline --fail-on-calls 2>&1 | FileCheck %s --check-prefix=GATE
// RUN: tfcall-opt %s --tf-strip-noinline-attribute --inline --fail-on-calls
// RUN: tfcall-opt %s --inline --print-call-graph -o %t 2>&1 | FileCheck %s --check-prefix=TREE
// RUN: tfcall-opt %s --inline --call-graph - -o %t | FileCheck %s --check-prefix=DOT

// CHECK: remark: inlined tf.PartitionedCall to @wave in @main
// CHECK: note: _XlaCompile on the call was dropped [attribute-dropped]
// CHECK: remark: kept tf.PartitionedCall to @pinned in @main: the callee is marked tf._noinline [noinline]
// CHECK: note: because of tf._noinline on @pinned
// CHECK: note: --tf-strip-noinline-attribute would change this
// JSON: "version": 1
// JSON: "reason": "noinline"
// GATE: error: kept tf.PartitionedCall to @pinned
// TREE: @main 3 ops, /device:GPU:0
// TREE-NEXT: @pinned 1 op via tf.PartitionedCall on /device:GPU:0 kept: noinline
// DOT: digraph calls
// DOT: n0 -> n1 [label={{.*}}kept: noinline
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  // expected-remark @+1 {{inlined}}
  %0 = "tf.PartitionedCall"(%x) <{f = @wave}> {_XlaCompile = false} : (tensor<f32>) -> tensor<f32>
  // expected-remark @+1 {{[noinline]}}
  %1 = "tf.PartitionedCall"(%0) <{f = @pinned}> {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
func.func private @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @pinned(%x: tensor<f32>) -> tensor<f32> attributes {tf._noinline = true} {
  return %x : tensor<f32>
}
