// RUN: tfcall-opt %s --split-input-file --tf-launch-to-device-attribute -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-launch-to-device-attribute.mlir

// CHECK: func.func @main
// CHECK-NEXT: "tf.Sin"(%arg0) {device = "/device:GPU:0"}
// CHECK-NEXT: return
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf_device.launch"() <{device = "/device:GPU:0"}> ({
    %1 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    tf_device.return %1 : tensor<f32>
  }) : () -> tensor<f32>
  return %0 : tensor<f32>
}
