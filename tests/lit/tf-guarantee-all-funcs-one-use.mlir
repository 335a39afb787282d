// RUN: tfcall-opt %s --split-input-file --tf-guarantee-all-funcs-one-use -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-guarantee-all-funcs-one-use.mlir

// CHECK: call @step()
// CHECK-NEXT: call @step_0()
// CHECK: func.func private @step_0
func.func @main() {
  call @step() : () -> ()
  call @step() : () -> ()
  return
}
func.func private @step() {
  "tf.Counter"() : () -> ()
  return
}
