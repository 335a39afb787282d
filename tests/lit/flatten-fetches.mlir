// RUN: tfcall-opt %s --split-input-file --flatten 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < %t
// RUN: tfcall-opt %s --split-input-file --canonicalize | FileCheck %s --check-prefix=CANONICAL
// RUN: tfcall-opt %s --split-input-file --tf-executor-to-functional-conversion 2>&1 | FileCheck %s --check-prefix=LIFTED

// An entry runs only what it fetches, and what must execute. A function also runs its nodes with state.
// CHECK-LABEL: func.func @entry
// CHECK-NEXT: "tf.AssignAddVariableOp"
// CHECK-NEXT: "tf.CheckNumerics"
// CHECK-NEXT: "tf.AssignSubVariableOp"
// CHECK-NEXT: return
// LIFTED: warning: no fetch needs this node, but once lifted it runs
!handle = tensor<!tf_type.resource<tensor<f32>>>
func.func @entry(%v: !handle, %x: tensor<f32>) attributes {tf.entry_function = {}} {
  tf_executor.graph {
    %reset = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x) : (!handle, tensor<f32>) -> ()
    %add = tf_executor.island wraps "tf.AssignAddVariableOp"(%v, %x) : (!handle, tensor<f32>) -> ()
    %checked:2 = tf_executor.island wraps "tf.CheckNumerics"(%x) {message = ""} : (tensor<f32>) -> tensor<f32>
    %call:2 = tf_executor.island(%add) wraps "tf.LegacyCall"(%v, %x) {f = @subtract} : (!handle, tensor<f32>) -> tensor<f32>
    tf_executor.fetch %call#1 : !tf_executor.control
  }
  return
}
func.func private @subtract(%v: !handle, %x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %write = tf_executor.island wraps "tf.AssignSubVariableOp"(%v, %x) : (!handle, tensor<f32>) -> ()
    %same:2 = tf_executor.island { tf_executor.yield %x : tensor<f32> }
    tf_executor.fetch %same#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @one_node
// CHECK-NEXT: return
// CANONICAL-LABEL: func.func @one_node
// CANONICAL-NEXT: tf_executor.graph
func.func @one_node(%x: tensor<!tf_type.string>) -> tensor<!tf_type.string> attributes {tf.entry_function = {}} {
  %0 = tf_executor.graph {
    %print = tf_executor.island wraps "tf.PrintV2"(%x) : (tensor<!tf_type.string>) -> ()
    tf_executor.fetch %x : tensor<!tf_type.string>
  }
  return %0 : tensor<!tf_type.string>
}

// -----

// When it loads a SavedModel, TensorFlow inlines each partitioned call: every call draws for itself, and
// runs only what the callee returns.
// CHECK-LABEL: func.func @serve
// CHECK-NEXT: "tf.Const"
// CHECK-NEXT: "tf.RandomUniform"
// CHECK-NEXT: "tf.RandomUniform"
// CHECK-NEXT: "tf.Assert"
// CHECK-NEXT: return
module attributes {tf_saved_model.semantics} {
  func.func @serve(%v: tensor<i1> {tf_saved_model.index_path = [0]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.PartitionedCall"() {f = @draw} : () -> tensor<f32>
    %1 = "tf.PartitionedCall"() {f = @draw} : () -> tensor<f32>
    "tf.Assert"(%v, %0, %1) : (tensor<i1>, tensor<f32>, tensor<f32>) -> ()
    return
  }
  func.func private @draw() -> tensor<f32> {
    %0 = tf_executor.graph {
      %shape:2 = tf_executor.island wraps "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
      %drawn:2 = tf_executor.island wraps "tf.RandomUniform"(%shape#0) : (tensor<0xi32>) -> tensor<f32>
      %time:2 = tf_executor.island wraps "tf.Timestamp"() : () -> tensor<f64>
      tf_executor.fetch %drawn#0 : tensor<f32>
    }
    return %0 : tensor<f32>
  }
}

// -----

// CHECK-LABEL: func.func @main
// CHECK-NEXT: tf_executor.graph
// CHECK-NEXT: "tf.Placeholder"
// WARNING: warning: the graph of @main fetches nothing, so it stays whole; {{.*}} --outputs=NAME
func.func @main() {
  tf_executor.graph {
    %x:2 = tf_executor.island wraps "tf.Placeholder"() : () -> tensor<f32>
    tf_executor.fetch
  }
  return
}

// -----

// WARNING: warning: no function was public, so nothing is left; remove `private`
func.func private @hidden() {
  return
}
