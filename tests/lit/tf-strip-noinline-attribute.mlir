// RUN: tfcall-opt %s --split-input-file --tf-strip-noinline-attribute -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-strip-noinline-attribute.mlir

// CHECK: func.func @pinned() {
func.func @pinned() attributes {tf._noinline = true} {
  return
}
