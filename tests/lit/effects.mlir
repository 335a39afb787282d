// RUN: tfcall-opt %s --tf-device-convert-launch-func-to-tf-call --canonicalize --cse | FileCheck %s

// CHECK-LABEL: func.func @unused_calls_that_write
// CHECK-NEXT: "tf.StatefulPartitionedCall"
// CHECK-NEXT: "tf.StatefulPartitionedCall"
// CHECK-NEXT: "tf.LegacyCall"
// CHECK-NEXT: return
func.func @unused_calls_that_write(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  %zero = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  "tf.Case"(%zero, %v, %x) <{branches = [@write], is_stateless = false}> : (tensor<i32>, tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  "tf_device.launch_func"(%v, %x) <{device = "/device:CPU:0", func = @write}> : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  "tf.LegacyCall"(%v, %x) <{f = @write}> : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %0 = "tf_device.launch_func"(%v) <{device = "/device:CPU:0", func = @read}> : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return
}

// CHECK-LABEL: func.func @reads_around_a_write
// CHECK: return %0, %1
func.func @reads_around_a_write(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "tf.PartitionedCall"(%v) <{f = @read}> : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %1 = "tf.PartitionedCall"(%v) <{f = @read}> : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %0, %1 : tensor<f32>, tensor<f32>
}

func.func private @write(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}
func.func private @read(%v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %0 = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %0 : tensor<f32>
}
