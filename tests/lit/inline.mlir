// RUN: tfcall-opt %s --split-input-file --inline -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/inline.mlir

// CHECK-LABEL: func.func @main
// CHECK-NEXT: "tf.Sin"(%arg0) {device = "/device:GPU:0"}
// CHECK-NEXT: "tf.PartitionedCall"(%0) <{{.*}}f = @pinned}>
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @wave}> {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
  %1 = "tf.PartitionedCall"(%0) <{f = @pinned}> : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
// CHECK-NOT: @wave
func.func private @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
// CHECK: func.func private @pinned
func.func private @pinned(%x: tensor<f32>) -> tensor<f32> attributes {tf._noinline = true} {
  return %x : tensor<f32>
}

// -----

// A constant argument resolves the Case in the callee, and that branch is inlined in turn.
// CHECK-LABEL: func.func @constant_argument
// CHECK-NEXT: "tf.Cos"(%arg0)
// CHECK-NEXT: return
func.func @constant_argument(%x: tensor<f32>) -> tensor<f32> {
  %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %0 = "tf.PartitionedCall"(%one, %x) <{f = @choose}> : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @choose(%index: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Case"(%index, %x) <{branches = [@sine, @cosine], is_stateless = true}> : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @sine(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @cosine(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Cos"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// A jit_compile=True function carries both markers.
// CHECK-LABEL: func.func @jit
// CHECK-NEXT: "tf.Tanh"
func.func @jit(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @jitted}> : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @jitted(%x: tensor<f32>) -> tensor<f32> attributes {tf._XlaMustCompile = true, tf._noinline = true} {
  %0 = "tf.Tanh"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
