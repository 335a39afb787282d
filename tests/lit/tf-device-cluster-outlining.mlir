// RUN: tfcall-opt %s --split-input-file --tf-device-cluster-outlining -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-device-cluster-outlining.mlir

// CHECK: "tf_device.cluster_func"(%arg0) <{func = @[[NAME:[a-z_]+]]}> {device = "/device:TPU:0"}
// CHECK: func.func private @[[NAME]](%arg0: tensor<f32>)
// CHECK-NEXT: "tf.Sin"(%arg0)
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf_device.cluster"() ({
    %1 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    tf_device.return %1 : tensor<f32>
  }) {device = "/device:TPU:0"} : () -> tensor<f32>
  return %0 : tensor<f32>
}
