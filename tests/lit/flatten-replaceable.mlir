// RUN: tfcall-opt --flatten %s | FileCheck %s

// TFLite's converter puts an op of its own in place of the first two.
// CHECK-LABEL: @main
// CHECK-NEXT: f = @detection
// CHECK-NEXT: f = @fixed_batch
// CHECK-NEXT: "tf.Tanh"
func.func @main(%x: tensor<1xf32>, %y: tensor<?xf32>) -> (tensor<1xf32>, tensor<?xf32>) {
  %0 = "tf.PartitionedCall"(%x) {f = @detection} : (tensor<1xf32>) -> tensor<1xf32>
  %1 = "tf.PartitionedCall"(%0) {f = @fixed_batch} : (tensor<1xf32>) -> tensor<1xf32>
  %2 = "tf.PartitionedCall"(%y) {f = @open_batch} : (tensor<?xf32>) -> tensor<?xf32>
  return %1, %2 : tensor<1xf32>, tensor<?xf32>
}
func.func private @detection(%x: tensor<1xf32>) -> tensor<1xf32> attributes {tf._implements = "detection"} {
  return %x : tensor<1xf32>
}
func.func private @fixed_batch(%x: tensor<1xf32>) -> tensor<1xf32> attributes {tf.api_implements = "lstm_1"} {
  return %x : tensor<1xf32>
}
func.func private @open_batch(%x: tensor<?xf32>) -> tensor<?xf32> attributes {tf.api_implements = "lstm_2"} {
  %0 = "tf.Tanh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
