// RUN: tfcall-opt %s --freeze --report=%t.json | FileCheck %s
// RUN: FileCheck %s --check-prefix=REPORT < %t.json

// Every variable but `weight` must stay, each for another reason.
// CHECK-LABEL: func.func @serve
// CHECK: shared_name = "counter"
// CHECK-NEXT: shared_name = "custom"
// CHECK-NEXT: shared_name = "returned"
// CHECK-NEXT: shared_name = "absent"
// CHECK-NEXT: shared_name = "random"
// CHECK-NEXT: shared_name = "picked"
// CHECK-NEXT: shared_name = "mistyped"
// CHECK-NEXT: shared_name = "early"
// CHECK-NOT: shared_name = "weight"

// REPORT: "name": "counter"
// REPORT: "reason": "written"
// REPORT: "name": "picked"
// REPORT: "reason": "shared-handle"
// REPORT: "name": "custom"
// REPORT: "reason": "unknown-op"
// REPORT: "name": "returned"
// REPORT: "reason": "escapes"
// REPORT: "name": "mistyped"
// REPORT: "reason": "other-type"
// REPORT: "name": "early"
// REPORT: "reason": "read-early"
// REPORT: "name": "random"
// REPORT: "reason": "no-value"
// REPORT: "name": "absent"
// REPORT: "reason": "no-value"

!handle = tensor<!tf_type.resource>
module attributes {tf_saved_model.semantics} {
"tf_saved_model.session_initializer"() <{initializers = [@restore, @init]}> : () -> ()
func.func @restore() attributes {tf_saved_model.exported_names = ["restore"], tf_saved_model.initializer_type = "restore_op"} {
  %counter = "tf.VarHandleOp"() <{shared_name = "counter"}> : () -> !handle
  %counter0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%counter, %counter0) : (!handle, tensor<f32>) -> ()
  %custom = "tf.VarHandleOp"() <{shared_name = "custom"}> : () -> !handle
  %custom0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%custom, %custom0) : (!handle, tensor<f32>) -> ()
  %returned = "tf.VarHandleOp"() <{shared_name = "returned"}> : () -> !handle
  %returned0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%returned, %returned0) : (!handle, tensor<f32>) -> ()
  %picked = "tf.VarHandleOp"() <{shared_name = "picked"}> : () -> !handle
  %picked0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%picked, %picked0) : (!handle, tensor<f32>) -> ()
  %mistyped = "tf.VarHandleOp"() <{shared_name = "mistyped"}> : () -> !handle
  %mistyped0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%mistyped, %mistyped0) : (!handle, tensor<f32>) -> ()
  %early = "tf.VarHandleOp"() <{shared_name = "early"}> : () -> !handle
  %early0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%early, %early0) : (!handle, tensor<f32>) -> ()
  %weight = "tf.VarHandleOp"() <{shared_name = "weight"}> : () -> !handle
  %weight0 = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%weight, %weight0) : (!handle, tensor<f32>) -> ()
  return
}
func.func @init() attributes {tf_saved_model.exported_names = ["init"], tf_saved_model.initializer_type = "init_op"} {
  %early = "tf.VarHandleOp"() <{shared_name = "early"}> : () -> !handle
  %random = "tf.VarHandleOp"() <{shared_name = "random"}> : () -> !handle
  %old = "tf.StatefulPartitionedCall"(%early) <{config = "", config_proto = "", executor_type = "", f = @get}> : (!handle) -> tensor<f32>
  %two = "tf.Const"() <{value = dense<2.0> : tensor<f32>}> : () -> tensor<f32>
  "tf.AssignVariableOp"(%early, %two) : (!handle, tensor<f32>) -> ()
  "tf.Record"(%old) : (tensor<f32>) -> ()
  %noise = "tf.Noise"() : () -> tensor<f32>
  "tf.AssignVariableOp"(%random, %noise) : (!handle, tensor<f32>) -> ()
  return
}
func.func @serve(%p: tensor<i1> {tf_saved_model.index_path = ["p"]}) -> (!handle {tf_saved_model.index_path = ["returned"]}, tensor<f32> {tf_saved_model.index_path = ["a"]}, tensor<f32> {tf_saved_model.index_path = ["b"]}, tensor<f32> {tf_saved_model.index_path = ["c"]}, tensor<i32> {tf_saved_model.index_path = ["d"]}, tensor<f32> {tf_saved_model.index_path = ["e"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
  %counter = "tf.VarHandleOp"() <{shared_name = "counter"}> : () -> !handle
  %custom = "tf.VarHandleOp"() <{shared_name = "custom"}> : () -> !handle
  %returned = "tf.VarHandleOp"() <{shared_name = "returned"}> : () -> !handle
  %absent = "tf.VarHandleOp"() <{shared_name = "absent"}> : () -> !handle
  %random = "tf.VarHandleOp"() <{shared_name = "random"}> : () -> !handle
  %picked = "tf.VarHandleOp"() <{shared_name = "picked"}> : () -> !handle
  %mistyped = "tf.VarHandleOp"() <{shared_name = "mistyped"}> : () -> !handle
  %early = "tf.VarHandleOp"() <{shared_name = "early"}> : () -> !handle
  %weight = "tf.VarHandleOp"() <{shared_name = "weight"}> : () -> !handle
  %step = "tf.ReadVariableOp"(%weight) : (!handle) -> tensor<f32>
  "tf.AssignAddVariableOp"(%counter, %step) : (!handle, tensor<f32>) -> ()
  "tf.Custom"(%custom) : (!handle) -> ()
  %a = "tf.ReadVariableOp"(%absent) : (!handle) -> tensor<f32>
  %b = "tf.ReadVariableOp"(%random) : (!handle) -> tensor<f32>
  %h = "tf.IfRegion"(%p) <{is_stateless = true}> ({
    "tf.Yield"(%counter) : (!handle) -> ()
  }, {
    "tf.Yield"(%picked) : (!handle) -> ()
  }) : (tensor<i1>) -> !handle
  %c = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
  %d = "tf.ReadVariableOp"(%mistyped) : (!handle) -> tensor<i32>
  %e = "tf.ReadVariableOp"(%early) : (!handle) -> tensor<f32>
  return %returned, %a, %b, %c, %d, %e : !handle, tensor<f32>, tensor<f32>, tensor<f32>, tensor<i32>, tensor<f32>
}
func.func private @get(%h: !handle) -> (tensor<f32>) attributes {tf._noinline = true} {
  %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
  return %r : tensor<f32>
}
}
