// RUN: tfcall-opt %s --split-input-file --tf-stack-ops-decomposition --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @main
// CHECK: %[[BUFFER:.*]] = "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<4xi32>>>
// CHECK: %[[SIZE:.*]] = "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<1xi32>>>
// CHECK: %[[NEW:.*]] = "tf.XlaDynamicUpdateSlice"
// CHECK-NEXT: "tf.AssignVariableOp"(%[[BUFFER]], %[[NEW]])
// CHECK: %[[NEXT:.*]] = "tf.AddV2"
// CHECK-NEXT: "tf.AssignVariableOp"(%[[SIZE]], %[[NEXT]])
func.func @main(%x: tensor<i32>) {
  %four = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %stack = "tf.StackV2"(%four) {elem_type = i32} : (tensor<i32>) -> tensor<!tf_type.resource>
  %0 = "tf.StackPushV2"(%stack, %x) : (tensor<!tf_type.resource>, tensor<i32>) -> tensor<i32>
  return
}

// -----

func.func @main(%x: tensor<i32>) {
  // expected-error @below {{unknown max element count}}
  %stack = "tf.StackV2"(%x) {elem_type = i32} : (tensor<i32>) -> tensor<!tf_type.resource>
  %0 = "tf.StackPushV2"(%stack, %x) : (tensor<!tf_type.resource>, tensor<i32>) -> tensor<i32>
  return
}

// -----

!stack = tensor<!tf_type.resource>
func.func @main(%x: tensor<i32>, %p: tensor<i1>) {
  %four = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.StackV2"(%four) {elem_type = i32} : (tensor<i32>) -> !stack
  %b = "tf.StackV2"(%four) {elem_type = i32} : (tensor<i32>) -> !stack
  %0 = "tf.StackPushV2"(%a, %x) : (!stack, tensor<i32>) -> tensor<i32>
  %1 = "tf.StackPushV2"(%b, %x) : (!stack, tensor<i32>) -> tensor<i32>
  // expected-error @below {{may give one stack or another}}
  %2 = "tf.IfRegion"(%p) ({
    "tf.Yield"(%a) : (!stack) -> ()
  }, {
    "tf.Yield"(%b) : (!stack) -> ()
  }) {is_stateless = false} : (tensor<i1>) -> !stack
  return
}
