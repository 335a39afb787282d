// RUN: tfcall-opt %s --canonicalize | FileCheck %s

// The first region's outside values are forwarded together or not at all.
// CHECK-LABEL: @partly_common
// CHECK: %0:2 = "tf.IfRegion"
func.func @partly_common(%c: tensor<i1>, %x: tensor<f32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0:2 = "tf.IfRegion"(%c) <{is_stateless = true}> ({
    "tf.Yield"(%x, %y) : (tensor<f32>, tensor<f32>) -> ()
  }, {
    "tf.Yield"(%x, %x) : (tensor<f32>, tensor<f32>) -> ()
  }) : (tensor<i1>) -> (tensor<f32>, tensor<f32>)
  return %0#0, %0#1 : tensor<f32>, tensor<f32>
}
