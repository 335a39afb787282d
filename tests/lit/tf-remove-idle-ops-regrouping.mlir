// RUN: tfcall-opt --split-input-file --tf-remove-idle-ops %s | FileCheck %s

// Each runtime joins an activation with the op before it, so those stay where they are.
// CHECK-LABEL: @inception
// CHECK: %2 = "tf.ConcatV2"(%0, %1, %0, %cst)
// CHECK-NEXT: return %2
func.func @inception(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<7xf32> {
  %axis = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %0 = "tf.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tf.Relu"(%y) : (tensor<3xf32>) -> tensor<3xf32>
  %2 = "tf.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %3 = "tf.ConcatV2"(%1, %2, %axis) : (tensor<3xf32>, tensor<2xf32>, tensor<i32>) -> tensor<5xf32>
  %4 = "tf.ConcatV2"(%0, %3, %axis) : (tensor<2xf32>, tensor<5xf32>, tensor<i32>) -> tensor<7xf32>
  return %4 : tensor<7xf32>
}

// -----

// CHECK-LABEL: @other_slopes_and_axes
// CHECK-COUNT-2: tf.LeakyRelu
// CHECK-COUNT-2: tf.ConcatV2
func.func @other_slopes_and_axes(%x: tensor<2x1xf32>, %y: tensor<4x1xf32>) -> tensor<4x2xf32> {
  %rows = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %columns = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %0 = "tf.LeakyRelu"(%x) <{alpha = 0.1 : f32}> : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %1 = "tf.LeakyRelu"(%x) <{alpha = 0.3 : f32}> : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %2 = "tf.ConcatV2"(%0, %1, %rows) : (tensor<2x1xf32>, tensor<2x1xf32>, tensor<i32>) -> tensor<4x1xf32>
  %3 = "tf.ConcatV2"(%2, %y, %columns) : (tensor<4x1xf32>, tensor<4x1xf32>, tensor<i32>) -> tensor<4x2xf32>
  return %3 : tensor<4x2xf32>
}

// -----

// CHECK-LABEL: @between_dense_layers
// CHECK-NEXT: %0 = "tf.BiasAdd"(%arg0, %arg1)
// CHECK-NEXT: %1 = "tf.Tanh"(%0)
// CHECK-NEXT: return %1
func.func @between_dense_layers(%x: tensor<?x4xf32>, %bias: tensor<4xf32>) -> tensor<?x4xf32> {
  %steps = "tf.Const"() <{value = dense<[-1, 5, 4]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %rows = "tf.Const"() <{value = dense<[-1, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %0 = "tf.Reshape"(%x, %steps) : (tensor<?x4xf32>, tensor<3xi32>) -> tensor<?x5x4xf32>
  %1 = "tf.BiasAdd"(%0, %bias) : (tensor<?x5x4xf32>, tensor<4xf32>) -> tensor<?x5x4xf32>
  %2 = "tf.Tanh"(%1) : (tensor<?x5x4xf32>) -> tensor<?x5x4xf32>
  %3 = "tf.Reshape"(%2, %rows) : (tensor<?x5x4xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  return %3 : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @other_channels
// CHECK: tf.Reshape
// CHECK-NEXT: tf.BiasAdd
// CHECK-NEXT: tf.Reshape
func.func @other_channels(%x: tensor<?x4xf32>, %bias: tensor<2xf32>) -> tensor<?x4xf32> {
  %pairs = "tf.Const"() <{value = dense<[-1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %rows = "tf.Const"() <{value = dense<[-1, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %0 = "tf.Reshape"(%x, %pairs) : (tensor<?x4xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %1 = "tf.BiasAdd"(%0, %bias) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %2 = "tf.Reshape"(%1, %rows) : (tensor<?x2xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  return %2 : tensor<?x4xf32>
}

// -----

// Floats would round differently.
// CHECK-LABEL: @terms
// CHECK: %0 = "tf.AddV2"(%cst, %cst)
// CHECK-NEXT: %1 = "tf.AddV2"(%arg0, %0)
// CHECK-NEXT: %2 = "tf.AddV2"(%arg1, %cst_0)
// CHECK-NEXT: %3 = "tf.AddV2"(%2, %cst_0)
func.func @terms(%n: tensor<i32>, %x: tensor<f32>) -> (tensor<i32>, tensor<f32>) {
  %three = "tf.Const"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
  %tenth = "tf.Const"() <{value = dense<0.1> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.AddV2"(%n, %three) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %1 = "tf.AddV2"(%0, %three) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %2 = "tf.AddV2"(%x, %tenth) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %3 = "tf.AddV2"(%2, %tenth) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %1, %3 : tensor<i32>, tensor<f32>
}
