// RUN: tfcall-opt %s --canonicalize=disable-patterns=call_known_branch | FileCheck %s
// RUN: not tfcall-opt %s --canonicalize=disable-patterns=call_known_brunch 2>&1 | FileCheck %s --check-prefix=TYPO

// CHECK: "tf.Case"
// TYPO: disable-patterns=call_known_brunch names no pattern; did you mean 'call_known_branch'?
func.func @main() {
  %0 = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  "tf.Case"(%0) {branches = [@branch], is_stateless = false} : (tensor<i32>) -> ()
  return
}
func.func private @branch()
