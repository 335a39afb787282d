// RUN: tfcall-opt %s --split-input-file --canonicalize -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/canonicalize.mlir

// CHECK-LABEL: func.func @main
// CHECK-NEXT: "tf.Sin"(%arg0)
// CHECK-NEXT: return
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %rank = "tf.Rank"(%x) : (tensor<4xf32>) -> tensor<i32>
  %is_vector = "tf.Equal"(%rank, %one) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %0 = "tf.IfRegion"(%is_vector) <{is_stateless = true}> ({
    %1 = "tf.Sin"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    "tf.Yield"(%1) : (tensor<4xf32>) -> ()
  }, {
    "tf.Yield"(%x) : (tensor<4xf32>) -> ()
  }) : (tensor<i1>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// CHECK-LABEL: func.func @dead_ops
// CHECK-NEXT: "tf.AssignVariableOp"
// CHECK-NEXT: "tf.Mystery"
// CHECK-NEXT: return
func.func @dead_ops(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %2 = "tf.Mystery"(%x) : (tensor<f32>) -> tensor<f32>
  return
}

// CHECK-LABEL: func.func @wraps_around
// CHECK-NEXT: dense<-2147483648>
func.func @wraps_around() -> tensor<i32> {
  %most = "tf.Const"() <{value = dense<2147483647> : tensor<i32>}> : () -> tensor<i32>
  %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %0 = "tf.AddV2"(%most, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// CHECK-LABEL: func.func @last_dimension
// CHECK-NEXT: dense<7>
func.func @last_dimension(%x: tensor<5x7xf32>) -> tensor<i32> {
  %shape = "tf.Shape"(%x) : (tensor<5x7xf32>) -> tensor<2xi32>
  %begin = "tf.Const"() <{value = dense<-1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %end = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %step = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = "tf.StridedSlice"(%shape, %begin, %end, %step) <{shrink_axis_mask = 1 : i64}> : (tensor<2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// CHECK-LABEL: func.func @blocks
// CHECK-NEXT: return %arg0
func.func @blocks(%x: tensor<f32>) -> tensor<f32> {
  cf.br ^next(%x : tensor<f32>)
^unreachable:
  %0 = "tf.Mystery"(%x) : (tensor<f32>) -> tensor<f32>
  cf.br ^next(%0 : tensor<f32>)
^next(%y: tensor<f32>):
  return %y : tensor<f32>
}
