// RUN: tfcall-opt %s --split-input-file --freeze | FileCheck %s
// RUN: tfcall-opt %s --split-input-file --freeze --freeze | FileCheck %s

// CHECK-LABEL: module
// CHECK-NOT: @weight
// CHECK: sym_name = "calls"
// CHECK-NEXT: func.func @serve(%arg0: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @calls})
// CHECK-NEXT: %[[WEIGHT:.*]] = "tf.Const"() <{value = dense<2.000000e+00>
// CHECK-NEXT: "tf.AssignAddVariableOp"(%arg0, %[[WEIGHT]])
!handle = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "weight", type = tensor<f32>, value = dense<2.0> : tensor<f32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "calls", type = tensor<f32>, value = dense<0.0> : tensor<f32>}> : () -> ()
  func.func @serve(%weight: !handle {tf_saved_model.bound_input = @weight}, %calls: !handle {tf_saved_model.bound_input = @calls}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.ReadVariableOp"(%weight) : (!handle) -> tensor<f32>
    "tf.AssignAddVariableOp"(%calls, %0) : (!handle, tensor<f32>) -> ()
    return
  }
}

// -----

// A handle leaves the loop and the branch. An unread variable goes, and so does the emptied initializer.
// CHECK-LABEL: module
// CHECK-NEXT: func.func @serve
// CHECK-NEXT: "tf.While"(%arg0) <{{.*}}> : (tensor<f32>) -> tensor<f32>
// CHECK: func.func private @more(%arg0: tensor<f32>) -> tensor<f32>
// CHECK: func.func private @step(%arg0: tensor<f32>) -> tensor<f32> attributes {tf._input_shapes = [#tf_type.shape<>]}
// CHECK-NEXT: "tf.If"(%{{.*}}) <{{.*}}> : (tensor<f32>) -> tensor<f32>
// CHECK: func.func private @side() -> tensor<f32>
// CHECK-NEXT: dense<3.000000e+00>
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<3.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<f32>) -> ()
  %unread = "tf.VarHandleOp"() <{shared_name = "unread"}> : () -> !handle
  %unread0 = "tf.Const"() <{value = dense<4.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%unread, %unread0) : (!handle, tensor<f32>) -> ()
  return
}
func.func @serve(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %h, %y = "tf.While"(%w, %x) <{cond = @more, body = @step, is_stateless = false}> : (!handle, tensor<f32>) -> (!handle, tensor<f32>)
  return %y : tensor<f32>
}
func.func private @more(%h: !handle, %x: tensor<f32>) -> (tensor<f32>) {
  return %x : tensor<f32>
}
func.func private @step(%h: !handle, %x: tensor<f32>) -> (!handle, tensor<f32>) attributes {tf._input_shapes = [#tf_type.shape<*>, #tf_type.shape<>]} {
  %y = "tf.If"(%x, %h) <{then_branch = @side, else_branch = @other, is_stateless = false}> : (tensor<f32>, !handle) -> tensor<f32>
  %same = "tf.Identity"(%h) : (!handle) -> !handle
  return %same, %y : !handle, tensor<f32>
}
func.func private @side(%h: !handle) -> (tensor<f32>) {
  %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
  return %r : tensor<f32>
}
func.func private @other(%h: !handle) -> (tensor<f32>) {
  %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
  return %r : tensor<f32>
}
}

// -----

// A weight that is not small, and is read in two places, travels as a value.
// CHECK-LABEL: module
// CHECK: %[[WORDS:.*]] = "tf.Const"() <{value = dense<["a", "b"]>
// CHECK-NEXT: "tf.If"(%arg0, %[[WORDS]])
// CHECK-NOT: tf.Const
// CHECK: @side(%arg0: tensor<2x!tf_type.string>)
// CHECK-NEXT: return %arg0
// CHECK-NOT: tf.Const
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<["a", "b"]> : tensor<2x!tf_type.string>}> : () -> tensor<2x!tf_type.string>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<2x!tf_type.string>) -> ()
  return
}
func.func @serve(%p: tensor<i1> {tf_saved_model.index_path = ["p"]}) -> (tensor<2x!tf_type.string> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %y = "tf.If"(%p, %w) <{then_branch = @side, else_branch = @other, is_stateless = false}> : (tensor<i1>, !handle) -> tensor<2x!tf_type.string>
  return %y : tensor<2x!tf_type.string>
}
func.func private @side(%h: !handle) -> (tensor<2x!tf_type.string>) {
  %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<2x!tf_type.string>
  return %r : tensor<2x!tf_type.string>
}
func.func private @other(%h: !handle) -> (tensor<2x!tf_type.string>) {
  %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<2x!tf_type.string>
  return %r : tensor<2x!tf_type.string>
}
}

// -----

// A handle that is picked at run time becomes a value that is picked at run time.
// CHECK-LABEL: module
// CHECK-DAG: %[[A:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}>
// CHECK-DAG: %[[B:.*]] = "tf.Const"() <{value = dense<[2.000000e+00, 3.000000e+00]>
// CHECK: "tf.IfRegion"
// CHECK-NEXT: "tf.Yield"(%[[A]])
// CHECK: "tf.Yield"(%[[B]])
// CHECK-NEXT: -> tensor<*xf32>
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %a = "tf.VarHandleOp"() <{shared_name = "a"}> : () -> !handle
  %a0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%a, %a0) : (!handle, tensor<f32>) -> ()
  %b = "tf.VarHandleOp"() <{shared_name = "b"}> : () -> !handle
  %b0 = "tf.Const"() <{value = dense<[2.0, 3.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  "tf.AssignVariableOp"(%b, %b0) : (!handle, tensor<2xf32>) -> ()
  return
}
func.func @serve(%p: tensor<i1> {tf_saved_model.index_path = ["p"]}) -> (tensor<*xf32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %a = "tf.VarHandleOp"() <{shared_name = "a"}> : () -> !handle
  %b = "tf.VarHandleOp"() <{shared_name = "b"}> : () -> !handle
  %h = "tf.IfRegion"(%p) <{is_stateless = true}> ({
    "tf.Yield"(%a) : (!handle) -> ()
  }, {
    "tf.Yield"(%b) : (!handle) -> ()
  }) : (tensor<i1>) -> !handle
  %y = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
}

// -----

// CHECK-LABEL: module
// CHECK-DAG: %[[TABLE:.*]] = "tf.Const"() <{value = dense<{{.*}}> : tensor<2x2xf32>}>
// CHECK-DAG: %[[AXIS:.*]] = "tf.Const"() <{value = dense<1> : tensor<i32>}>
// CHECK: "tf.GatherV2"(%[[TABLE]], %arg0, %[[AXIS]]) <{batch_dims = 1 : i64}>
// CHECK-NEXT: "tf.GatherNd"(%[[TABLE]], %arg0)
// CHECK-NOT: resource
// CHECK: return
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<2x2xf32>) -> ()
  return
}
func.func @serve(%i: tensor<2xi32> {tf_saved_model.index_path = ["i"]}) -> (tensor<2xf32> {tf_saved_model.index_path = ["rows"]}, tensor<f32> {tf_saved_model.index_path = ["one"]}, tensor<2xi32> {tf_saved_model.index_path = ["shape"]}, tensor<i1> {tf_saved_model.index_path = ["ready"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %rows = "tf.ResourceGather"(%w, %i) <{batch_dims = 1 : i64}> : (!handle, tensor<2xi32>) -> tensor<2xf32>
  %one = "tf.ResourceGatherNd"(%w, %i) : (!handle, tensor<2xi32>) -> tensor<f32>
  %shape = "tf.VariableShape"(%w) : (!handle) -> tensor<2xi32>
  %ready = "tf.VarIsInitializedOp"(%w) : (!handle) -> tensor<i1>
  return %rows, %one, %shape, %ready : tensor<2xf32>, tensor<f32>, tensor<2xi32>, tensor<i1>
}
}

// -----

// The initializers run in order, and each read sees the value of its moment: early = 2 * 2, w = 2 + 4.
// CHECK-LABEL: module
// CHECK-NEXT: func.func @serve
// CHECK-DAG: %[[EARLY:.*]] = "tf.Const"() <{value = dense<4.000000e+00>
// CHECK-DAG: %[[W:.*]] = "tf.Const"() <{value = dense<6.000000e+00>
// CHECK: return %[[EARLY]], %[[W]]
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@init, @restore]}> : () -> ()
func.func @init() attributes {tf_saved_model.exported_names = ["init"], tf_saved_model.initializer_type = "init_op"} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %early = "tf.VarHandleOp"() <{shared_name = "early"}> : () -> !handle
  %old = "tf.ReadVariableOp"(%w) : (!handle) -> tensor<f32>
  %square = "tf.Mul"(%old, %old) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  "tf.AssignVariableOp"(%early, %square) : (!handle, tensor<f32>) -> ()
  "tf.AssignAddVariableOp"(%w, %square) : (!handle, tensor<f32>) -> ()
  return
}
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<2.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<f32>) -> ()
  return
}
func.func @serve() -> (tensor<f32> {tf_saved_model.index_path = ["a"]}, tensor<f32> {tf_saved_model.index_path = ["b"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %early = "tf.VarHandleOp"() <{shared_name = "early"}> : () -> !handle
  %a = "tf.ReadVariableOp"(%early) : (!handle) -> tensor<f32>
  %b = "tf.ReadVariableOp"(%w) : (!handle) -> tensor<f32>
  return %a, %b : tensor<f32>, tensor<f32>
}
}

// -----

// Once `learns` is a constant, the write is out of reach.
// CHECK-LABEL: module
// CHECK-NEXT: func.func @serve
// CHECK-NEXT: dense<5.000000e+00>
// CHECK-NEXT: return
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %learns = "tf.VarHandleOp"() <{shared_name = "learns"}> : () -> !handle
  %learns0 = "tf.Const"() <{value = dense<false> : tensor<i1>}> : () -> tensor<i1>
  "tf.AssignVariableOp"(%learns, %learns0) : (!handle, tensor<i1>) -> ()
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<5.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<f32>) -> ()
  return
}
func.func @serve(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %learns = "tf.VarHandleOp"() <{shared_name = "learns"}> : () -> !handle
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %p = "tf.ReadVariableOp"(%learns) : (!handle) -> tensor<i1>
  "tf.IfRegion"(%p) <{is_stateless = false}> ({
    "tf.AssignVariableOp"(%w, %x) : (!handle, tensor<f32>) -> ()
    "tf.Yield"() : () -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) : (tensor<i1>) -> ()
  %y = "tf.ReadVariableOp"(%w) : (!handle) -> tensor<f32>
  return %y : tensor<f32>
}
}

// -----

// A function that gets a written variable and an unwritten one is copied.
// CHECK-LABEL: module
// CHECK-NOT: shared_name = "w"
// CHECK: func.func @serve
// CHECK-NOT: shared_name = "w"
// CHECK: f = @get}> : (tensor<!tf_type.resource>)
// CHECK: f = @get_0}> : ()
// CHECK: func.func private @get_0()
// CHECK-NEXT: dense<7.000000e+00>
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %n = "tf.VarHandleOp"() <{shared_name = "n"}> : () -> !handle
  %n0 = "tf.Const"() <{value = dense<0.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%n, %n0) : (!handle, tensor<f32>) -> ()
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<7.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<f32>) -> ()
  return
}
func.func @serve(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}) -> (tensor<f32> {tf_saved_model.index_path = ["a"]}, tensor<f32> {tf_saved_model.index_path = ["b"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %n = "tf.VarHandleOp"() <{shared_name = "n"}> : () -> !handle
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  "tf.AssignVariableOp"(%n, %x) : (!handle, tensor<f32>) -> ()
  %a = "tf.StatefulPartitionedCall"(%n) <{config = "", config_proto = "", executor_type = "", f = @get}> : (!handle) -> tensor<f32>
  %b = "tf.StatefulPartitionedCall"(%w) <{config = "", config_proto = "", executor_type = "", f = @get}> : (!handle) -> tensor<f32>
  return %a, %b : tensor<f32>, tensor<f32>
}
func.func private @get(%h: !handle) -> (tensor<f32>) attributes {tf._noinline = true} {
  %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
  return %r : tensor<f32>
}
}

// -----

// What a dataset's function captures comes last, in the op and in the function.
// CHECK-LABEL: module
// CHECK: "tf.ScanDataset"(%arg0, %arg1, %arg1) {Targuments = [f32], Tstate = [f32], f = @scan
// CHECK: func.func private @scan(%arg0: tensor<f32>, %arg1: tensor<f32>, %arg2: tensor<f32>)
// CHECK-NEXT: dense<8.000000e+00>
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<8.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<f32>) -> ()
  return
}
func.func @serve(%data: tensor<!tf_type.variant> {tf_saved_model.index_path = ["data"]}, %x: tensor<f32> {tf_saved_model.index_path = ["x"]}) -> (tensor<!tf_type.variant> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %y = "tf.ScanDataset"(%data, %x, %w, %x) {Targuments = [!tf_type.resource, f32], Tstate = [f32], f = @scan} : (tensor<!tf_type.variant>, tensor<f32>, !handle, tensor<f32>) -> tensor<!tf_type.variant>
  return %y : tensor<!tf_type.variant>
}
func.func private @scan(%state: tensor<f32>, %item: tensor<f32>, %h: !handle, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
  return %r, %x : tensor<f32>, tensor<f32>
}
}

// -----

// In a v1 graph the value takes the handle's way, so that a read stays in its branch. So does a new constant.
// CHECK-LABEL: module
// CHECK: %[[W:[^,]*]], %{{.*}} = tf_executor.island wraps "tf.Const"() <{value = dense<[1.000000e+00, 2.000000e+00]>
// CHECK-NEXT: %[[NO:[^,]*]], %[[YES:[^,]*]], %{{.*}} = tf_executor.Switch %[[W]], %arg0 : tensor<2xf32> {T = f32}
// CHECK-NEXT: "tf.Identity"(%[[NO]])
// CHECK-NEXT: , %[[PIVOT:.*]] = tf_executor.island wraps "tf.Identity"(%[[YES]])
// CHECK-NEXT: tf_executor.island(%[[PIVOT]]) wraps "tf.Const"() <{value = dense<0>
// CHECK-NEXT: "tf.GatherV2"(%[[YES]], %arg1,
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %w = "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
  %w0 = "tf.Const"() <{value = dense<[1.0, 2.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  "tf.AssignVariableOp"(%w, %w0) : (!handle, tensor<2xf32>) -> ()
  return
}
func.func @serve(%p: tensor<i1> {tf_saved_model.index_path = ["p"]}, %i: tensor<2xi32> {tf_saved_model.index_path = ["i"]}) -> (tensor<2xf32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %y = tf_executor.graph {
    %w, %c0 = tf_executor.island wraps "tf.VarHandleOp"() <{shared_name = "w"}> : () -> !handle
    %no, %yes, %c1 = tf_executor.Switch %w, %p : !handle {T = !tf_type.resource}
    %a, %c2 = tf_executor.island wraps "tf.ReadVariableOp"(%no) : (!handle) -> tensor<2xf32>
    %b, %c3 = tf_executor.island wraps "tf.ResourceGather"(%yes, %i) : (!handle, tensor<2xi32>) -> tensor<2xf32>
    %either, %which, %c4 = tf_executor.Merge %a, %b : tensor<2xf32>
    tf_executor.fetch %either : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}
}

// -----

// A reference variable is read by every input that takes no reference, that of an assignment too.
// CHECK-LABEL: module
// CHECK-NOT: shared_name = "w"
// CHECK: func.func @serve
// CHECK-DAG: %[[W:.*]] = "tf.Const"() <{value = dense<9.000000e+00>
// CHECK-DAG: %[[N:.*]] = "tf.VariableV2"() <{{.*}}shared_name = "n"}>
// CHECK: "tf.AssignAdd"(%[[N]], %[[W]])
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %w = "tf.VariableV2"() <{shape = #tf_type.shape<>, shared_name = "w"}> : () -> tensor<!tf_type.f32ref>
  %n = "tf.VariableV2"() <{shape = #tf_type.shape<>, shared_name = "n"}> : () -> tensor<!tf_type.f32ref>
  %nine = "tf.Const"() <{value = dense<9.0> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.Assign"(%w, %nine) : (tensor<!tf_type.f32ref>, tensor<f32>) -> tensor<!tf_type.f32ref>
  %1 = "tf.Assign"(%n, %0) : (tensor<!tf_type.f32ref>, tensor<!tf_type.f32ref>) -> tensor<!tf_type.f32ref>
  return
}
func.func @serve() attributes {tf_saved_model.exported_names = ["serve"]} {
  %w = "tf.VariableV2"() <{shape = #tf_type.shape<>, shared_name = "w"}> : () -> tensor<!tf_type.f32ref>
  %n = "tf.VariableV2"() <{shape = #tf_type.shape<>, shared_name = "n"}> : () -> tensor<!tf_type.f32ref>
  %0 = "tf.AssignAdd"(%n, %w) : (tensor<!tf_type.f32ref>, tensor<!tf_type.f32ref>) -> tensor<!tf_type.f32ref>
  return
}
}

// -----

// A variable that only hands an asset's path on within the initializer goes.
// CHECK-LABEL: module
// CHECK: func.func @init(%arg0:
// CHECK-NEXT: "tf.HashTableV2"
// CHECK-NEXT: "tf.InitializeTableFromTextFileV2"(%0, %arg0)
!handle = tensor<!tf_type.resource>
!text = tensor<!tf_type.string>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@init]}> : () -> ()
"tf_saved_model.asset"() <{filename = "words.txt", sym_name = "words"}> : () -> ()
func.func @init(%file: !text {tf_saved_model.bound_input = @words}) attributes {tf_saved_model.exported_names = ["init"]} {
  %path = "tf.VarHandleOp"() <{shared_name = "path"}> : () -> !handle
  "tf.AssignVariableOp"(%path, %file) : (!handle, !text) -> ()
  %0 = "tf.ReadVariableOp"(%path) : (!handle) -> !text
  %table = "tf.HashTableV2"() <{key_dtype = !tf_type.string, shared_name = "t", value_dtype = i64}> : () -> !handle
  "tf.InitializeTableFromTextFileV2"(%table, %0) <{key_index = -2 : i64, value_index = -1 : i64}> : (!handle, !text) -> ()
  return
}
}

// -----

// No signature feeds the placeholder, so the v1 branch that writes is never taken.
// CHECK-LABEL: module
// CHECK-NOT: Var
// CHECK: dense<5.000000e+00>
// CHECK-NEXT: return
!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"]} {
  %mean = "tf.VarHandleOp"() <{shared_name = "mean"}> : () -> !handle
  %five = "tf.Const"() <{value = dense<5.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%mean, %five) : (!handle, tensor<f32>) -> ()
  return
}
func.func @serve(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %y = tf_executor.graph {
    %false, %c0 = tf_executor.island wraps "tf.Const"() <{value = dense<false> : tensor<i1>}> : () -> tensor<i1>
    %training, %c1 = tf_executor.island wraps "tf.PlaceholderWithDefault"(%false) : (tensor<i1>) -> tensor<i1>
    %mean, %c2 = tf_executor.island wraps "tf.VarHandleOp"() <{shared_name = "mean"}> : () -> !handle
    %no, %yes, %c3 = tf_executor.Switch %mean, %training : !handle
    %updated = tf_executor.island wraps "tf.AssignVariableOp"(%yes, %x) : (!handle, tensor<f32>) -> ()
    %new, %c4 = tf_executor.island(%updated) wraps "tf.ReadVariableOp"(%yes) : (!handle) -> tensor<f32>
    %old, %c5 = tf_executor.island wraps "tf.ReadVariableOp"(%no) : (!handle) -> tensor<f32>
    %either, %which, %c6 = tf_executor.Merge %old, %new : tensor<f32>
    tf_executor.fetch %either : tensor<f32>
  }
  return %y : tensor<f32>
}
}
