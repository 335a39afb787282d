// RUN: tfcall-opt %s --pass-pipeline="builtin.func(canonicalize),inline" | FileCheck %s

// CHECK: func.func @main(%arg0: tensor<!tf_type.resource>) -> (tensor<!tf_type.string>, tensor<i32>, tensor<9xf32>)
// CHECK-DAG: arith.constant dense<3>
// CHECK-DAG: "tf.Mystery"(%arg0) {shape = #tf_type.shape<2x?>}
func @main(%v: tensor<!tf.resource>) -> (tensor<!tf.string>, tensor<i32>, tensor<9xf32>) {
  %0 = "tf.Mystery"(%v) {shape = #tf.shape<2x?>} : (tensor<!tf.resource>) -> tensor<!tf.string>
  %1 = call @three() : () -> tensor<i32>
  %2 = "tf.Const"() {value = opaque<"_", "0xDEADBEEF"> : tensor<9xf32>} : () -> tensor<9xf32>
  return %0, %1, %2 : tensor<!tf.string>, tensor<i32>, tensor<9xf32>
}
func private @three() -> tensor<i32> {
  %0 = constant dense<3> : tensor<i32>
  return %0 : tensor<i32>
}
