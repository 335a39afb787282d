// RUN: tfcall-opt %s --split-input-file | FileCheck %s
// RUN: not tfcall-opt %s 2>&1 | FileCheck %s --check-prefix=WHOLE

// CHECK: func.func @early
// CHECK: -----
// CHECK: func.func @late
// WHOLE: error: this file holds 2 IR dumps

// -----// IR Dump After Canonicalizer (canonicalize) //----- //
func.func @early() {
  return
}
// -----// IR Dump After CSE (cse) //----- //
func.func @late() {
  return
}
