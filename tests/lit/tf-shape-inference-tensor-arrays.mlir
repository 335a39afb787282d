// RUN: tfcall-opt --tf-shape-inference %s | FileCheck %s

// CHECK-LABEL: @main
// CHECK: "tf.TensorArrayReadV3"{{.*}} -> tensor<8x3xf32>
// CHECK: "tf.TensorArrayReadV3"{{.*}} -> tensor<*xf32>
module attributes {tf.versions = {producer = 27 : i32}} {
  func.func @main(%rows: tensor<2x8x3xf32>, %places: tensor<2xi32>, %n: tensor<i32>) -> (tensor<*xf32>, tensor<*xf32>) {
    %same:2 = "tf.TensorArrayV3"(%n) <{dtype = f32, identical_element_shapes = true}> : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>)
    %0 = "tf.TensorArrayScatterV3"(%same#0, %places, %rows, %same#1) : (tensor<2x!tf_type.resource>, tensor<2xi32>, tensor<2x8x3xf32>, tensor<f32>) -> tensor<f32>
    %1 = "tf.TensorArrayReadV3"(%same#0, %n, %0) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<*xf32>
    %any:2 = "tf.TensorArrayV3"(%n) <{dtype = f32, identical_element_shapes = false}> : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>)
    %2 = "tf.TensorArrayScatterV3"(%any#0, %places, %rows, %any#1) : (tensor<2x!tf_type.resource>, tensor<2xi32>, tensor<2x8x3xf32>, tensor<f32>) -> tensor<f32>
    %3 = "tf.TensorArrayReadV3"(%any#0, %n, %2) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<*xf32>
    return %1, %3 : tensor<*xf32>, tensor<*xf32>
  }
}
