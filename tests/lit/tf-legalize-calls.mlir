// RUN: tfcall-opt %s --split-input-file --tf-legalize-calls | FileCheck %s
// RUN: tfcall-opt %s --tf-legalize-calls=skip-partitioned-calls=true | FileCheck %s --check-prefix=SKIP

// CHECK: %0 = call @wave(%arg0)
// CHECK-NEXT: %1 = call @wave(%0)
// CHECK-NEXT: "tf.PartitionedCall"(%1)
// SKIP: "tf.PartitionedCall"(%arg0)
// SKIP-NEXT: %1 = call @wave(%0)
func.func @main(%x: tensor<f32>) -> tensor<*xf32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @wave}> : (tensor<f32>) -> tensor<f32>
  %1 = "tf.LegacyCall"(%0) <{f = @wave}> : (tensor<f32>) -> tensor<f32>
  %2 = "tf.PartitionedCall"(%1) <{f = @wave}> : (tensor<f32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}
func.func private @wave(tensor<f32>) -> tensor<f32>
