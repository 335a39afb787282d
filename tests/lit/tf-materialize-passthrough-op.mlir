// RUN: tfcall-opt %s --split-input-file --verify-diagnostics --tf-materialize-passthrough-op | FileCheck %s

// CHECK: %[[IN:.*]] = "tf.Cast"(%arg0) {{.*}} -> tensor<2xf32>
// CHECK-NEXT: %[[SINE:.*]] = "tf.Sin"(%[[IN]]) {device = "/CPU:0"}
// CHECK-NEXT: %[[OUT:.*]] = "tf.Cast"(%[[SINE]]) {{.*}} -> tensor<*xf32>
// CHECK-NEXT: return %[[OUT]]
func.func @main(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.MlirPassthroughOp"(%x) {device = "/CPU:0", mlir_module = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> { %0 = \"tf.Sin\"(%x) : (tensor<2xf32>) -> tensor<2xf32>\n return %0 : tensor<2xf32> }"} : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

func.func @unfit(%x: tensor<f32>) {
  // expected-error @+1 {{does not fit its operands and results}}
  "tf.MlirPassthroughOp"(%x) {mlir_module = "func.func @main() { return }"} : (tensor<f32>) -> ()
  return
}

// -----

func.func @unreadable() {
  // expected-error @+1 {{holds a module that is not valid}}
  "tf.MlirPassthroughOp"() {mlir_module = "func.func @main("} : () -> ()
  return
}
