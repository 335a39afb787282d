// RUN: tfcall-opt %s --print-op-stats -o %t 2>&1 | FileCheck %s
// RUN: tfcall-opt %s --print-op-stats=json -o %t 2>&1 | FileCheck %s --check-prefix=JSON

// CHECK: Operations encountered:
// CHECK: func.return , 1
// CHECK-NEXT: tf.Sin , 2
// JSON: "tf.Sin" : 2
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Sin"(%0) : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
