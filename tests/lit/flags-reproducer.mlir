// RUN: tfcall-opt %s --run-reproducer | FileCheck %s
// RUN: tfcall-opt %s | FileCheck %s --check-prefix=UNASKED
// RUN: tfcall-opt %s --run-reproducer --cse --dump-pass-pipeline 2>&1 | FileCheck %s --check-prefix=MORE
// RUN: tfcall-opt %s --run-reproducer --pass-pipeline=cse | FileCheck %s --check-prefix=REPLACED
// RUN: tfcall-opt %s --inline=only=wave,other --tf-case-to-call --verify-each --mlir-generate-reproducer %t -o %t.first 2> %t.log
// RUN: FileCheck %s --check-prefix=MADE < %t
// RUN: tfcall-opt %t --run-reproducer | FileCheck %s
// RUN: tfcall-opt %t --emit-bytecode | tfcall-opt --run-reproducer | FileCheck %s
// RUN: rm %t && not tfcall-opt %s --inline=max-ops=1 --mlir-generate-reproducer %t
// RUN: not tfcall-opt %t --run-reproducer 2>&1 | FileCheck %s --check-prefix=FAILS
// RUN: sed 's/verify_each: true/other: true/' %s | not tfcall-opt --run-reproducer 2>&1 | FileCheck %s --check-prefix=KEY
// RUN: sed 's/(inline)/(inlin)/' %s | not tfcall-opt --run-reproducer 2>&1 | FileCheck %s --check-prefix=PASS
// RUN: echo | tfcall-opt --run-reproducer 2>&1 | FileCheck %s --check-prefix=NONE

// CHECK-NOT: @wave
// CHECK: "tf.Sin"
// CHECK-NOT: mlir_reproducer
// UNASKED: call @wave
// UNASKED: pipeline: "builtin.module(inline)"
// MORE: Pass Manager with 2 passes:
// MORE: inline{
// MORE-NEXT: cse
// REPLACED: call @wave
// MADE: call @wave
// MADE: pipeline: "builtin.module(inline{only=wave,other},func.func(tf-case-to-call))",
// MADE-NEXT: disable_threading: false,
// MADE-NEXT: verify_each: true
// FAILS: max-ops=1
// KEY: error: <stdin> has the unknown key 'other'
// PASS: error: in the pipeline that <stdin> stores: there is no pass 'inlin'
// NONE: warning: <stdin> stores no pipeline
func.func private @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Cos"(%0) : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @wave(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
{-#
  external_resources: {
    mlir_reproducer: {
      pipeline: "builtin.module(inline)",
      disable_threading: true,
      verify_each: true
    }
  }
#-}
