// RUN: tfcall-opt %s --split-input-file --tf-device-launch-outlining -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-device-launch-outlining.mlir

// CHECK: "tf_device.launch_func"(%arg0) <{device = "/device:GPU:0", func = @[[NAME:[a-z_]+]]}>
// CHECK: func.func private @[[NAME]](%arg0: tensor<f32>)
// CHECK-NEXT: "tf.Sin"(%arg0)
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf_device.launch"() <{device = "/device:GPU:0"}> ({
    %1 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    tf_device.return %1 : tensor<f32>
  }) : () -> tensor<f32>
  return %0 : tensor<f32>
}
