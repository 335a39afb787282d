// RUN: tfcall-opt %s --split-input-file --symbol-privatize=exclude=main -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/symbol-privatize.mlir

// CHECK: func.func @main
func.func @main() {
  return
}
// CHECK: func.func private @helper
func.func @helper() {
  return
}
