// RUN: tfcall-opt %s --split-input-file --tf-shape-inference | FileCheck %s

// CHECK: func.func @main({{.*}}) -> tensor<8x2xf32>
// CHECK: func.func private @dense(%arg0: tensor<8x4xf32>, %arg1: tensor<4x2xf32>) -> tensor<8x2xf32>
module attributes {tf.versions = {producer = 2474 : i32}} {
  func.func @main(%x: tensor<8x4xf32>, %w: tensor<4x2xf32>) -> tensor<*xf32> {
    %0 = "tf.PartitionedCall"(%x, %w) <{f = @dense}> : (tensor<8x4xf32>, tensor<4x2xf32>) -> tensor<*xf32>
    return %0 : tensor<*xf32>
  }
  func.func private @dense(%x: tensor<*xf32>, %w: tensor<*xf32>) -> tensor<*xf32> {
    %0 = "tf.MatMul"(%x, %w) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    return %0 : tensor<*xf32>
  }
}

// -----

module attributes {tf.versions = {producer = 2474 : i32}} {
  // CHECK: func.func @careful({{.*}}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
  func.func @careful(%x: tensor<2xf32>, %y: tensor<3x3xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
    %0 = "tf.PartitionedCall"(%x) <{f = @shared}> : (tensor<2xf32>) -> tensor<*xf32>
    %1 = "tf.PartitionedCall"(%y) <{f = @shared}> : (tensor<3x3xf32>) -> tensor<*xf32>
    %2 = "tf.LegacyCall"(%x) <{_disable_call_shape_inference = true, f = @opted_out}> : (tensor<2xf32>) -> tensor<*xf32>
    %3 = "tf.While"(%x) <{body = @grow, cond = @go_on, is_stateless = true, shape_invariant}> : (tensor<2xf32>) -> tensor<*xf32>
    return %0, %1, %2, %3 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
  // CHECK: func.func private @shared(%arg0: tensor<*xf32>)
  func.func private @shared(%x: tensor<*xf32>) -> tensor<*xf32> {
    return %x : tensor<*xf32>
  }
  // CHECK: func.func private @opted_out(%arg0: tensor<*xf32>)
  func.func private @opted_out(%x: tensor<*xf32>) -> tensor<*xf32> {
    return %x : tensor<*xf32>
  }
  // CHECK: func.func private @grow(%arg0: tensor<*xf32>)
  func.func private @grow(%x: tensor<*xf32>) -> tensor<*xf32> {
    %0 = "tf.Mystery"(%x) : (tensor<*xf32>) -> tensor<*xf32>
    return %0 : tensor<*xf32>
  }
  func.func private @go_on(tensor<*xf32>) -> tensor<i1>
}
