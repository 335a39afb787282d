// RUN: tfcall-opt --split-input-file --tf-simplify-v1-control-flow %s | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NOT: tf_executor
// CHECK: tf.Cos
// CHECK-NEXT: return
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %training, %c0 = tf_executor.island wraps "tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
    %no, %yes, %c1 = tf_executor.Switch %x, %training : tensor<f32>
    %sine, %c2 = tf_executor.island wraps "tf.Sin"(%no) : (tensor<f32>) -> tensor<f32>
    %cosine, %c3 = tf_executor.island wraps "tf.Cos"(%yes) : (tensor<f32>) -> tensor<f32>
    %either, %index, %c4 = tf_executor.Merge %sine, %cosine : tensor<f32>
    tf_executor.fetch %either : tensor<f32>
  }
  return %0 : tensor<f32>
}

// -----

// The constant still waits for its side of the Switch, through the one Identity that stays.
// CHECK-LABEL: @conditional
// CHECK-NEXT: %0 = "tf.Exp"(%arg0)
// CHECK-NEXT: %1 = tf_executor.graph {
// CHECK-NEXT: tf_executor.Switch %0, %arg1
// CHECK-NEXT: %[[PIVOT:[a-z_0-9]+]] = tf_executor.island wraps "tf.Identity"(%trueOutput)
// CHECK-NEXT: tf_executor.island(%[[PIVOT]]) wraps "tf.Const"
// CHECK-NEXT: tf_executor.Merge %falseOutput,
// CHECK-NEXT: tf_executor.fetch
// CHECK-NEXT: }
// CHECK-NEXT: %2 = "tf.Log"(%1)
func.func @conditional(%x: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %e, %c0 = tf_executor.island wraps "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    %no, %yes, %c1 = tf_executor.Switch %e, %p : tensor<f32>
    %same, %c2 = tf_executor.island wraps "tf.Identity"(%no) : (tensor<f32>) -> tensor<f32>
    %pivot, %c3 = tf_executor.island wraps "tf.Identity"(%yes) : (tensor<f32>) -> tensor<f32>
    %one, %c4 = tf_executor.island(%c3) wraps "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
    %either, %index, %c5 = tf_executor.Merge %same, %one : tensor<f32>
    %l, %c6 = tf_executor.island wraps "tf.Log"(%either) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %l : tensor<f32>
  }
  return %0 : tensor<f32>
}

// -----

// A Merge of two selectors' sides may be dead, so what uses it stays in the graph.
// CHECK-LABEL: @may_be_dead
// CHECK: wraps "tf.Sin"
func.func @may_be_dead(%x: tensor<f32>, %p: tensor<i1>, %q: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %not_p, %if_p, %c0 = tf_executor.Switch %x, %p : tensor<f32>
    %not_q, %if_q, %c1 = tf_executor.Switch %x, %q : tensor<f32>
    %some, %i, %c2 = tf_executor.Merge %not_p, %if_q : tensor<f32>
    %sine, %c3 = tf_executor.island wraps "tf.Sin"(%some) : (tensor<f32>) -> tensor<f32>
    %any, %j, %c4 = tf_executor.Merge %sine, %if_p, %not_q : (tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<i32>, !tf_executor.control)
    tf_executor.fetch %any : tensor<f32>
  }
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: @index
// CHECK-NOT: tf_executor
// CHECK: dense<1> : tensor<i32>
func.func @index(%x: tensor<f32>) -> tensor<i32> {
  %true = "tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
  %0 = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %true : tensor<f32>
    %either, %index, %c1 = tf_executor.Merge %no, %yes : tensor<f32>
    tf_executor.fetch %index : tensor<i32>
  }
  return %0 : tensor<i32>
}

// -----

// Fetching a dead value fails at run time, and still must.
// CHECK-LABEL: @dead_fetch
// CHECK: tf_executor.Switch
func.func @dead_fetch(%x: tensor<f32>) -> tensor<f32> {
  %true = "tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
  %0 = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %true : tensor<f32>
    tf_executor.fetch %no : tensor<f32>
  }
  return %0 : tensor<f32>
}

// -----

// The sine takes the value that the pivot hands on, so it need not wait for the pivot too.
// CHECK-LABEL: @implied_pivot
// CHECK-NOT: tf.Identity
// CHECK: tf_executor.island wraps "tf.Sin"(%trueOutput)
func.func @implied_pivot(%x: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %false, %true, %switched = tf_executor.Switch %x, %p : (tensor<f32>, tensor<i1>) -> (tensor<f32>, tensor<f32>, !tf_executor.control)
    %pivot, %taken = tf_executor.island wraps "tf.Identity"(%true) : (tensor<f32>) -> tensor<f32>
    %sine, %done = tf_executor.island(%taken) wraps "tf.Sin"(%true) : (tensor<f32>) -> tensor<f32>
    %merged, %index, %joined = tf_executor.Merge %false, %sine : tensor<f32>
    tf_executor.fetch %merged : tensor<f32>
  }
  return %0 : tensor<f32>
}
