// RUN: tfcall-opt --split-input-file --tf-trim-carried-values %s | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: %0 = "tf.While"(%arg0)
// CHECK: @again(%arg0: tensor<f32>)
// CHECK: @step(%arg0: tensor<f32>) -> tensor<f32>
// CHECK-NEXT: tf.Sin
// CHECK-NEXT: return
func.func @main(%x: tensor<f32>, %count: tensor<i32>) -> tensor<f32> {
  %0:2 = "tf.While"(%x, %count) <{cond = @again, body = @step, is_stateless = true}> : (tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
  return %0#0 : tensor<f32>
}
func.func private @again(%x: tensor<f32>, %count: tensor<i32>) -> tensor<i1> {
  %0 = "tf.IsNan"(%x) : (tensor<f32>) -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @step(%x: tensor<f32>, %count: tensor<i32>) -> (tensor<f32>, tensor<i32>) {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Square"(%count) : (tensor<i32>) -> tensor<i32>
  return %0, %1 : tensor<f32>, tensor<i32>
}

// -----

// One value feeds another that is needed, and one feeds an effect. Only the last goes.
// CHECK-LABEL: @indirect
// CHECK-NEXT: "tf.While"(%arg0, %arg1, %arg2)
func.func @indirect(%a: tensor<i1>, %b: tensor<i1>, %c: tensor<i1>, %d: tensor<i1>) {
  %0:4 = "tf.While"(%a, %b, %c, %d) <{cond = @first, body = @shift, is_stateless = false}> : (tensor<i1>, tensor<i1>, tensor<i1>, tensor<i1>) -> (tensor<i1>, tensor<i1>, tensor<i1>, tensor<i1>)
  return
}
func.func private @first(%a: tensor<i1>, %b: tensor<i1>, %c: tensor<i1>, %d: tensor<i1>) -> tensor<i1> {
  return %a : tensor<i1>
}
func.func private @shift(%a: tensor<i1>, %b: tensor<i1>, %c: tensor<i1>, %d: tensor<i1>) -> (tensor<i1>, tensor<i1>, tensor<i1>, tensor<i1>) {
  "tf.Assert"(%c, %c) : (tensor<i1>, tensor<i1>) -> ()
  return %b, %a, %a, %c : tensor<i1>, tensor<i1>, tensor<i1>, tensor<i1>
}

// -----

// Two ops share the branches, and only the constant that both pass moves in.
// CHECK-LABEL: @shared
// CHECK: %0 = "tf.If"(%arg0, %cst)
// CHECK: %1 = "tf.If"(%arg0, %arg1)
// CHECK: @sum(%arg0: tensor<f32>) -> tensor<f32>
// CHECK-NEXT: dense<2.0
func.func @shared(%p: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %two = "tf.Const"() <{value = dense<2.0> : tensor<f32>}> : () -> tensor<f32>
  %0:2 = "tf.If"(%p, %two, %two) <{then_branch = @sum, else_branch = @keep, is_stateless = true}> : (tensor<i1>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  %1:2 = "tf.If"(%p, %x, %two) <{then_branch = @sum, else_branch = @keep, is_stateless = true}> : (tensor<i1>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return %0#0, %1#0 : tensor<f32>, tensor<f32>
}
func.func private @sum(%a: tensor<f32>, %b: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "tf.AddV2"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0, %0 : tensor<f32>, tensor<f32>
}
func.func private @keep(%a: tensor<f32>, %b: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  return %a, %a : tensor<f32>, tensor<f32>
}

// -----

// The counter and the limit keep their places although nothing needs them. Another bound moves in.
// CHECK-LABEL: @counted
// CHECK: "tf.While"(%arg0, %arg1, %arg2)
// CHECK: @below(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<f32>)
// CHECK-NEXT: dense<8.0
func.func @counted(%count: tensor<i32>, %limit: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %bound = "tf.Const"() <{value = dense<8.0> : tensor<f32>}> : () -> tensor<f32>
  %0:4 = "tf.While"(%count, %limit, %x, %bound) <{cond = @below, body = @grow, is_stateless = true}> : (tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>) -> (tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>)
  return %0#2 : tensor<f32>
}
func.func private @below(%count: tensor<i32>, %limit: tensor<i32>, %x: tensor<f32>, %bound: tensor<f32>) -> tensor<i1> {
  %0 = "tf.Less"(%x, %bound) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @grow(%count: tensor<i32>, %limit: tensor<i32>, %x: tensor<f32>, %bound: tensor<f32>) -> (tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>) {
  %0 = "tf.Square"(%count) : (tensor<i32>) -> tensor<i32>
  %1 = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
  return %0, %limit, %1, %bound : tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>
}
