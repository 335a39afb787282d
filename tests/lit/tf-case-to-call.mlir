// RUN: tfcall-opt %s --split-input-file --tf-case-to-call | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK: "tf.PartitionedCall"(%arg0) <{{.*}}f = @second}> {device = "/device:GPU:0"}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %0 = "tf.Case"(%one, %x) <{branches = [@first, @second], is_stateless = true}> {device = "/device:GPU:0"} : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @first(tensor<f32>) -> tensor<f32>
func.func private @second(tensor<f32>) -> tensor<f32>

// -----

// A branch that is only declared may have effects.
// CHECK-LABEL: func.func @out_of_range
// CHECK: "tf.StatefulPartitionedCall"() <{{.*}}f = @last}> {_kept = 1 : i64} :
// CHECK-NEXT: "tf.Case"(%arg0)
func.func @out_of_range(%index: tensor<i32>) {
  %minus = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
  "tf.Case"(%minus) <{branches = [@first, @last], is_stateless = false}> {_kept = 1, dropped = 2} : (tensor<i32>) -> ()
  "tf.Case"(%index) <{branches = [@first, @last], is_stateless = false}> : (tensor<i32>) -> ()
  return
}
func.func private @first()
func.func private @last()
