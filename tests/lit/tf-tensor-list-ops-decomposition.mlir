// RUN: tfcall-opt %s --split-input-file --tf-tensor-list-ops-decomposition --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @main
// CHECK: %0 = "tf.Identity"(%arg0)
// CHECK: %1 = "tf.Reshape"(%arg1,
// CHECK: %2 = "tf.Slice"(%0, %1,
// CHECK: %3 = "tf.Reshape"(%2, {{.*}} -> tensor<f32>
// CHECK-NEXT: return %3
func.func @main(%values: tensor<4xf32>, %i: tensor<i32>, %shape: tensor<0xi32>) -> tensor<f32> {
  %list = "tf.TensorListFromTensor"(%values, %shape) : (tensor<4xf32>, tensor<0xi32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %0 = "tf.TensorListGetItem"(%list, %i, %shape) : (tensor<!tf_type.variant<tensor<f32>>>, tensor<i32>, tensor<0xi32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// Only what was pushed is stacked, not the whole buffer.
// CHECK-LABEL: @main
// CHECK: %[[LOOP:.*]]:3 = "tf.While"({{.*}} -> (tensor<8xf32>, tensor<f32>, tensor<1xi32>)
// CHECK: %[[STACK:.*]] = "tf.Slice"(%[[LOOP]]#0, %{{.*}}, %[[LOOP]]#2) {{.*}} -> tensor<?xf32>
// CHECK-NEXT: return %[[STACK]]
// CHECK: func.func private @step(%arg0: tensor<8xf32>, %arg1: tensor<f32>, %arg2: tensor<1xi32>) -> (tensor<8xf32>, tensor<f32>, tensor<1xi32>)
// CHECK-NEXT: %0:2 = "tf.PartitionedCall"(%arg0, %arg1, %arg2) <{f = @push}>
// CHECK-NEXT: return %0#0, %arg1, %0#1
// CHECK: func.func private @goes_on(%arg0: tensor<8xf32>, %arg1: tensor<f32>, %arg2: tensor<1xi32>) -> tensor<i1>
// CHECK: func.func private @push
// CHECK: %1 = "tf.XlaDynamicUpdateSlice"(%arg0, %0, %arg2)
// CHECK: %2 = "tf.AddV2"(%arg2,
// CHECK-NEXT: return %1, %2
func.func @main(%x: tensor<f32>) -> tensor<?xf32> {
  %shape = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
  %capacity = "tf.Const"() <{value = dense<8> : tensor<i32>}> : () -> tensor<i32>
  %list = "tf.EmptyTensorList"(%shape, %capacity) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %0:2 = "tf.While"(%list, %x) <{body = @step, cond = @goes_on, is_stateless = false}> : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>)
  %1 = "tf.TensorListStack"(%0#0, %shape) : (tensor<!tf_type.variant<tensor<f32>>>, tensor<0xi32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}
func.func private @step(%list: tensor<!tf_type.variant<tensor<f32>>>, %x: tensor<f32>) -> (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) {
  %0 = "tf.PartitionedCall"(%list, %x) <{f = @push}> : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return %0, %x : tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>
}
func.func private @goes_on(%list: tensor<!tf_type.variant<tensor<f32>>>, %x: tensor<f32>) -> tensor<i1> {
  %0 = "tf.Coin"() : () -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @push(%list: tensor<!tf_type.variant<tensor<f32>>>, %x: tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>> {
  %0 = "tf.TensorListPushBack"(%list, %x) : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return %0 : tensor<!tf_type.variant<tensor<f32>>>
}

// -----

// One callee for each capacity, however often it is called.
// CHECK-LABEL: @main
// CHECK: <{f = @push_tensorlist_decomposed}> : (tensor<2xf32>,
// CHECK-NEXT: <{f = @push_tensorlist_decomposed}> : (tensor<2xf32>,
// CHECK-NEXT: <{f = @push}> : (tensor<5xf32>,
// CHECK: func.func private @push(%arg0: tensor<5xf32>,
// CHECK: func.func private @push_tensorlist_decomposed(%arg0: tensor<2xf32>,
// CHECK-NOT: func.func
// CHECK: {{^}}}
func.func @main(%x: tensor<f32>) {
  %shape = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
  %two = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
  %five = "tf.Const"() <{value = dense<5> : tensor<i32>}> : () -> tensor<i32>
  %short = "tf.EmptyTensorList"(%shape, %two) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %long = "tf.EmptyTensorList"(%shape, %five) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %0 = "tf.PartitionedCall"(%short, %x) <{f = @push}> : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %1 = "tf.PartitionedCall"(%0, %x) <{f = @push}> : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %2 = "tf.PartitionedCall"(%long, %x) <{f = @push}> : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return
}
func.func private @push(%list: tensor<!tf_type.variant<tensor<f32>>>, %x: tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>> {
  %0 = "tf.TensorListPushBack"(%list, %x) : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return %0 : tensor<!tf_type.variant<tensor<f32>>>
}

// -----

// A function that another caller needs as it was stays.
// CHECK-LABEL: @main
// CHECK: "tf.If"(%arg1, %1, %arg0, %cst_3) <{else_branch = @push_tensorlist_decomposed, is_stateless = true, then_branch = @push_tensorlist_decomposed}>
// CHECK: func.func @other
// CHECK-NEXT: <{f = @push}>
// CHECK: func.func private @push(
// CHECK-NEXT: "tf.TensorListPushBack"
func.func @main(%x: tensor<f32>, %p: tensor<i1>) {
  %shape = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
  %capacity = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
  %list = "tf.EmptyTensorList"(%shape, %capacity) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %0 = "tf.If"(%p, %list, %x) <{else_branch = @push, is_stateless = true, then_branch = @push}> : (tensor<i1>, tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return
}
func.func @other(%list: tensor<!tf_type.variant<tensor<f32>>>, %x: tensor<f32>) {
  %0 = "tf.PartitionedCall"(%list, %x) <{f = @push}> : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return
}
func.func private @push(%list: tensor<!tf_type.variant<tensor<f32>>>, %x: tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>> {
  %0 = "tf.TensorListPushBack"(%list, %x) : (tensor<!tf_type.variant<tensor<f32>>>, tensor<f32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return %0 : tensor<!tf_type.variant<tensor<f32>>>
}

// -----

// The list is full in one branch only, so its length is not its capacity.
// CHECK-LABEL: @main
// CHECK: %[[EITHER:.*]]:2 = "tf.IfRegion"
// CHECK: %[[LENGTH:.*]] = "tf.Reshape"(%[[EITHER]]#1,
// CHECK-NEXT: return %[[LENGTH]]
func.func @main(%p: tensor<i1>) -> tensor<i32> {
  %shape = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
  %capacity = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
  %full = "tf.TensorListReserve"(%shape, %capacity) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %empty = "tf.EmptyTensorList"(%shape, %capacity) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  %0 = "tf.IfRegion"(%p) <{is_stateless = true}> ({
    "tf.Yield"(%full) : (tensor<!tf_type.variant<tensor<f32>>>) -> ()
  }, {
    "tf.Yield"(%empty) : (tensor<!tf_type.variant<tensor<f32>>>) -> ()
  }) : (tensor<i1>) -> tensor<!tf_type.variant<tensor<f32>>>
  %1 = "tf.TensorListLength"(%0) : (tensor<!tf_type.variant<tensor<f32>>>) -> tensor<i32>
  return %1 : tensor<i32>
}

// -----

func.func @main(%capacity: tensor<i32>) {
  %shape = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
  // expected-error @below {{unknown max element count}}
  %list = "tf.EmptyTensorList"(%shape, %capacity) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  return
}

// -----

func.func @main() {
  %shape = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
  %capacity = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
  %list = "tf.EmptyTensorList"(%shape, %capacity) : (tensor<0xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<f32>>>
  // expected-error @below {{cannot use a tensor in its place}}
  "tf.Inspect"(%list) : (tensor<!tf_type.variant<tensor<f32>>>) -> ()
  return
}

// -----

// A list that fits no buffer, but is written at constant indices.
// CHECK-LABEL: @main
// CHECK-NOT: TensorList
// CHECK: "tf.Pack"(%arg1, %arg0)
func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<2x?xf32> {
  %open = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
  %list = "tf.EmptyTensorList"(%open, %open) : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  %0 = "tf.TensorListPushBack"(%list, %b) : (tensor<!tf_type.variant<tensor<*xf32>>>, tensor<?xf32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  %1 = "tf.TensorListPushBack"(%0, %a) : (tensor<!tf_type.variant<tensor<*xf32>>>, tensor<?xf32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  %2 = "tf.TensorListStack"(%1, %open) : (tensor<!tf_type.variant<tensor<*xf32>>>, tensor<i32>) -> tensor<2x?xf32>
  return %2 : tensor<2x?xf32>
}
