// RUN: tfcall-opt %s --split-input-file --tf-shape-inference | FileCheck %s

// A public function may be called from outside with any shape that it declares.
// CHECK: func.func @count(%arg0: tensor<?xf32>)
// CHECK: func.func @side(%arg0: tensor<?xf32>)
module attributes {tf.versions = {}} {
  func.func @main(%x: tensor<2xf32>, %i: tensor<i32>) -> (tensor<i32>, tensor<?xf32>) {
    %0 = "tf.PartitionedCall"(%x) <{f = @count}> : (tensor<2xf32>) -> tensor<i32>
    %1 = "tf.Case"(%i, %x) <{branches = [@side], is_stateless = true}> : (tensor<i32>, tensor<2xf32>) -> tensor<?xf32>
    return %0, %1 : tensor<i32>, tensor<?xf32>
  }
  func.func @count(%x: tensor<?xf32>) -> tensor<i32> {
    %0 = "tf.Size"(%x) : (tensor<?xf32>) -> tensor<i32>
    return %0 : tensor<i32>
  }
  func.func @side(%x: tensor<?xf32>) -> tensor<?xf32> {
    return %x : tensor<?xf32>
  }
}

// -----

// Known sizes travel beside an unknown one, through arithmetic on a shape.
// CHECK: func.func @heads({{.*}}) -> (tensor<?x10x4x16xf32>, tensor<?x640xf32>, tensor<64x10xf32>)
module attributes {tf.versions = {}} {
  func.func @heads(%x: tensor<?x10x64xf32>, %v: tensor<f32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
    %four = "tf.Const"() <{value = dense<4> : tensor<i32>}> : () -> tensor<i32>
    %rest = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
    %zero = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %order = "tf.Const"() <{value = dense<[2, 1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %s = "tf.Shape"(%x) : (tensor<?x10x64xf32>) -> tensor<*xi32>
    %n:3 = "tf.Unpack"(%s) : (tensor<*xi32>) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>)
    %depth = "tf.FloorDiv"(%n#2, %four) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %split = "tf.Pack"(%n#0, %n#1, %four, %depth) : (tensor<*xi32>, tensor<*xi32>, tensor<i32>, tensor<*xi32>) -> tensor<*xi32>
    %0 = "tf.Reshape"(%x, %split) : (tensor<?x10x64xf32>, tensor<*xi32>) -> tensor<*xf32>
    %flat = "tf.Pack"(%n#0, %rest) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %1 = "tf.Reshape"(%0, %flat) : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %picked = "tf.GatherV2"(%s, %order, %zero) : (tensor<*xi32>, tensor<2xi32>, tensor<i32>) -> tensor<*xi32>
    %wide = "tf.Cast"(%picked) : (tensor<*xi32>) -> tensor<*xi64>
    %2 = "tf.Fill"(%wide, %v) : (tensor<*xi64>, tensor<f32>) -> tensor<*xf32>
    return %0, %1, %2 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}

// -----

// A loop keeps only the sizes that no round changes, and a counter is not its first value.
// CHECK: func.func @grows({{.*}}) -> (tensor<?x3xf32>, tensor<2x3xf32>, tensor<?xi32>)
// CHECK: func.func private @body(%arg0: tensor<?x3xf32>, %arg1: tensor<2x3xf32>, %arg2: tensor<i32>)
module attributes {tf.versions = {}} {
  func.func @grows(%x: tensor<2x3xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xi32>) {
    %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %0:3 = "tf.While"(%x, %x, %one) <{body = @body, cond = @go_on, is_stateless = true}> : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<i32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xi32>)
    %1 = "tf.Range"(%one, %0#2, %one) : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    return %0#0, %0#1, %1 : tensor<*xf32>, tensor<*xf32>, tensor<*xi32>
  }
  func.func private @body(%all: tensor<*xf32>, %x: tensor<*xf32>, %i: tensor<*xi32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xi32>) {
    %zero = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.ConcatV2"(%all, %x, %zero) : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
    %1 = "tf.Sin"(%x) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tf.AddV2"(%i, %i) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    return %0, %1, %2 : tensor<*xf32>, tensor<*xf32>, tensor<*xi32>
  }
  func.func private @go_on(tensor<*xf32>, tensor<*xf32>, tensor<*xi32>) -> tensor<i1>
}

// -----

// The same holds for a v1 loop.
// CHECK: func.func @v1({{.*}}) -> tensor<?x3xf32>
module attributes {tf.versions = {}} {
  func.func @v1(%x: tensor<2x3xf32>) -> tensor<*xf32> {
    %0 = tf_executor.graph {
      %next, %token, %c0 = tf_executor.NextIteration.Source : tensor<*xf32>
      %in, %c1 = tf_executor.Enter %x frame "loop" : (tensor<2x3xf32>) -> (tensor<*xf32>, !tf_executor.control)
      %now, %index, %c2 = tf_executor.Merge %in, %next : tensor<*xf32>
      %more, %c3 = tf_executor.island wraps "tf.GoOn"(%now) : (tensor<*xf32>) -> tensor<i1>
      %go, %c4 = tf_executor.LoopCond %more : tensor<i1>
      %done, %again, %c5 = tf_executor.Switch %now, %go : tensor<*xf32>
      %axis, %c6 = tf_executor.island(%c2) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
      %longer, %c7 = tf_executor.island wraps "tf.ConcatV2"(%again, %again, %axis) : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
      tf_executor.NextIteration.Sink[%token] %longer : tensor<*xf32>
      %out, %c8 = tf_executor.Exit %done : tensor<*xf32>
      tf_executor.fetch %out : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
}

// -----

// A list's items have the shape of all that was stored, not of the first or the last.
// CHECK: func.func @lists({{.*}}) -> (tensor<5x2x3xf32>, tensor<?x3xf32>)
!list = tensor<!tf_type.variant<tensor<*xf32>>>
module attributes {tf.versions = {}} {
  func.func @lists(%x: tensor<2x3xf32>, %y: tensor<4x3xf32>, %i: tensor<i32>) -> (tensor<*xf32>, tensor<*xf32>) {
    %any = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
    %five = "tf.Const"() <{value = dense<5> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.TensorListReserve"(%any, %five) : (tensor<i32>, tensor<i32>) -> !list
    %1 = "tf.TensorListSetItem"(%0, %i, %x) : (!list, tensor<i32>, tensor<2x3xf32>) -> !list
    %2 = "tf.TensorListStack"(%1, %any) : (!list, tensor<i32>) -> tensor<*xf32>
    %3 = "tf.TensorListSetItem"(%1, %i, %y) : (!list, tensor<i32>, tensor<4x3xf32>) -> !list
    %4 = "tf.TensorListGetItem"(%3, %i, %any) : (!list, tensor<i32>, tensor<i32>) -> tensor<*xf32>
    return %2, %4 : tensor<*xf32>, tensor<*xf32>
  }
}

// -----

// An unchecked assignment may resize a variable. One that is computed from the variable need not.
// CHECK: func.func @read() -> (tensor<?x3xf32>, tensor<7xf32>)
!resized = tensor<!tf_type.resource<tensor<2x3xf32>>>
!steady = tensor<!tf_type.resource<tensor<7xf32>>>
module attributes {tf.versions = {}} {
  func.func @read() -> (tensor<*xf32>, tensor<*xf32>) {
    %a = "tf.VarHandleOp"() <{shared_name = "a"}> : () -> !resized
    %b = "tf.VarHandleOp"() <{shared_name = "b"}> : () -> !steady
    %0 = "tf.ReadVariableOp"(%a) : (!resized) -> tensor<*xf32>
    %1 = "tf.ReadVariableOp"(%b) : (!steady) -> tensor<*xf32>
    return %0, %1 : tensor<*xf32>, tensor<*xf32>
  }
  func.func @write(%x: tensor<4x3xf32>) {
    %a = "tf.VarHandleOp"() <{shared_name = "a"}> : () -> !resized
    %b = "tf.VarHandleOp"() <{shared_name = "b"}> : () -> !steady
    "tf.AssignVariableOp"(%a, %x) : (!resized, tensor<4x3xf32>) -> ()
    %0 = "tf.ReadVariableOp"(%b) : (!steady) -> tensor<*xf32>
    %1 = "tf.Sin"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    "tf.AssignVariableOp"(%b, %1) : (!steady, tensor<*xf32>) -> ()
    return
  }
}

// -----

// Code that may never run may contradict itself, or the branch that it is in.
// CHECK: func.func private @unfit(%arg0: tensor<3xf32>) -> tensor<*xf32>
// CHECK-NEXT: "tf.MatMul"({{.*}}) -> tensor<*xf32>
// CHECK: func.func private @other(%arg0: tensor<3xf32>) -> tensor<*xf32>
// CHECK-NEXT: "tf.Cast"(%arg0) {{.*}} -> tensor<*xf32>
module attributes {tf.versions = {}} {
  func.func @main(%i: tensor<i32>, %x: tensor<3xf32>) -> tensor<2x2xf32> {
    %unused = "tf.MatMul"(%x, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<*xf32>
    %0 = "tf.Case"(%i, %x) <{branches = [@unfit, @other], is_stateless = true}> : (tensor<i32>, tensor<3xf32>) -> tensor<2x2xf32>
    return %0 : tensor<2x2xf32>
  }
  func.func private @unfit(%x: tensor<*xf32>) -> tensor<*xf32> {
    %0 = "tf.MatMul"(%x, %x) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    return %0 : tensor<*xf32>
  }
  func.func private @other(%x: tensor<*xf32>) -> tensor<*xf32> {
    return %x : tensor<*xf32>
  }
}

// -----

// So may what follows a Switch.
// CHECK: func.func @guarded({{.*}}) -> tensor<*xf32>
module attributes {tf.versions = {}} {
  func.func @guarded(%p: tensor<i1>, %x: tensor<3xf32>) -> tensor<*xf32> {
    %0 = tf_executor.graph {
      %no, %yes, %c0 = tf_executor.Switch %x, %p : tensor<3xf32>
      %product, %c1 = tf_executor.island wraps "tf.MatMul"(%yes, %yes) : (tensor<3xf32>, tensor<3xf32>) -> tensor<*xf32>
      %either, %index, %c2 = tf_executor.Merge %no, %product : (tensor<3xf32>, tensor<*xf32>) -> (tensor<*xf32>, tensor<i32>, !tf_executor.control)
      tf_executor.fetch %either : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
}

// -----

// CHECK: func.func @lookup({{.*}}) -> (tensor<?x5xi64>, tensor<?x5x8xf32>)
module attributes {tf.versions = {}} {
  func.func @lookup(%keys: tensor<?x5xi64>, %none: tensor<i64>, %zeros: tensor<8xf32>) -> (tensor<*xi64>, tensor<*xf32>) {
    %ids = "tf.HashTableV2"() <{key_dtype = i64, value_dtype = i64}> : () -> tensor<!tf_type.resource>
    %rows = "tf.MutableHashTableOfTensorsV2"() <{key_dtype = i64, value_dtype = f32, value_shape = #tf_type.shape<8>}> : () -> tensor<!tf_type.resource>
    %0 = "tf.LookupTableFindV2"(%ids, %keys, %none) : (tensor<!tf_type.resource>, tensor<?x5xi64>, tensor<i64>) -> tensor<*xi64>
    %1 = "tf.LookupTableFindV2"(%rows, %0, %zeros) : (tensor<!tf_type.resource>, tensor<*xi64>, tensor<8xf32>) -> tensor<*xf32>
    return %0, %1 : tensor<*xi64>, tensor<*xf32>
  }
}
