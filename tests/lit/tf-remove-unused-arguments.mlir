// RUN: tfcall-opt %s --split-input-file --tf-remove-unused-arguments | FileCheck %s

// CHECK: call @wave(%arg0) : (tensor<f32>) -> tensor<f32>
// CHECK: func.func private @wave(%arg0: tensor<f32>) ->
func.func @main(%x: tensor<f32>, %step: tensor<i32>) -> tensor<f32> {
  %0 = call @wave(%x, %step) : (tensor<f32>, tensor<i32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @wave(%x: tensor<f32>, %step: tensor<i32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// The dataset and the launch go on passing an argument, so their callees must go on taking it.
// CHECK: func.func private @mapped(%arg0: tensor<f32>)
// CHECK: func.func private @launched(%arg0: tensor<f32>)
func.func @not_calls(%data: tensor<!tf_type.variant>, %x: tensor<f32>) -> tensor<!tf_type.variant> {
  %0 = "tf.MapDataset"(%data) <{f = @mapped, output_shapes = [#tf_type.shape<>], output_types = [i32]}> : (tensor<!tf_type.variant>) -> tensor<!tf_type.variant>
  "tf_device.launch_func"(%x) <{device = "/device:CPU:0", func = @launched}> : (tensor<f32>) -> ()
  return %0 : tensor<!tf_type.variant>
}
func.func private @mapped(%element: tensor<f32>) -> tensor<i32> {
  %0 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  return %0 : tensor<i32>
}
func.func private @launched(%x: tensor<f32>) {
  return
}

// -----

// A TPU call keeps its device ordinal. A repeated argument that no caller uses goes, whatever its type there.
// CHECK: "tf.TPUPartitionedCall"(%arg0, %arg2) <{f = @on_tpu}> : (tensor<f32>, tensor<i32>) -> tensor<f32>
func.func @main(%x: tensor<f32>, %y: tensor<f32>, %ordinal: tensor<i32>) -> tensor<f32> {
  %0:2 = "tf.TPUPartitionedCall"(%y, %x, %ordinal) {f = @on_tpu} : (tensor<f32>, tensor<f32>, tensor<i32>) -> (tensor<i8>, tensor<f32>)
  return %0#1 : tensor<f32>
}
func.func private @on_tpu(%y: tensor<f32>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %y, %0 : tensor<f32>, tensor<f32>
}
