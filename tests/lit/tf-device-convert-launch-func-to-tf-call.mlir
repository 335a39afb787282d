// RUN: tfcall-opt %s --split-input-file --tf-device-convert-launch-func-to-tf-call -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-device-convert-launch-func-to-tf-call.mlir

// CHECK: "tf.PartitionedCall"(%arg0) <{{.*}}f = @wave}> {device = "/device:GPU:0"}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf_device.launch_func"(%x) <{device = "/device:GPU:0", func = @wave}> : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
