// RUN: tfcall-opt %s --split-input-file --symbol-dce -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/symbol-dce.mlir

// CHECK: func.func @main
func.func @main() {
  call @used() : () -> ()
  return
}
// CHECK: func.func private @used
func.func private @used()
// CHECK-NOT: @unused
func.func private @unused() {
  call @unused() : () -> ()
  return
}

// -----

// CHECK: func.func @nested_reference
func.func @nested_reference() {
  "tf.Mystery"() {hooks = [{run = @hook}]} : () -> ()
  return
}
// CHECK: func.func private @hook
func.func private @hook()
