// RUN: tfcall-opt --split-input-file --tf-functionalize-control-flow %s | FileCheck %s
// RUN: tfcall-opt --split-input-file --tf-functionalize-control-flow --explain %s 2>&1 | FileCheck --check-prefix=WHY %s

// CHECK-LABEL: func.func @main
// CHECK-NEXT:    %[[Y:.*]] = "tf.If"(%arg1, %arg0) <{else_branch = @main_else, is_stateless = true, then_branch = @main_then}>
// CHECK-NEXT:    return %[[Y]]
// CHECK-LABEL: func.func private @main_then
// CHECK-NEXT:    "tf.Sin"(%arg0)
// CHECK-LABEL: func.func private @main_else
// CHECK-NEXT:    "tf.Cos"(%arg0)
func.func @main(%x: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
  %y = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : tensor<f32>
    %sin, %c1 = tf_executor.island wraps "tf.Sin"(%yes) : (tensor<f32>) -> tensor<f32>
    %cos, %c2 = tf_executor.island wraps "tf.Cos"(%no) : (tensor<f32>) -> tensor<f32>
    %either, %index, %c3 = tf_executor.Merge %cos, %sin : tensor<f32>
    tf_executor.fetch %either : tensor<f32>
  }
  return %y : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @doubling
// CHECK-NEXT:    %[[Y:.*]]:2 = "tf.While"(%arg0, %arg1) <{body = @doubling_body, cond = @doubling_cond, is_stateless = true, parallel_iterations = 3 : i64, shape_invariant}>
// CHECK-NEXT:    return %[[Y]]#0
// CHECK-LABEL: func.func private @doubling_cond
// CHECK-NEXT:    "tf.Less"(%arg0, %arg1)
// CHECK-LABEL: func.func private @doubling_body
// CHECK-NEXT:    %[[TWICE:.*]] = "tf.AddV2"(%arg0, %arg0)
// CHECK-NEXT:    return %[[TWICE]], %arg1
func.func @doubling(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %y = tf_executor.graph {
    %start, %c0 = tf_executor.Enter %x frame "loop" parallel_iterations 3 : tensor<f32>
    %bound, %c1 = tf_executor.Enter %limit frame "loop" parallel_iterations 3 constant : tensor<f32>
    %next, %token, %c2 = tf_executor.NextIteration.Source : tensor<f32>
    %now, %index, %c3 = tf_executor.Merge %start, %next : tensor<f32>
    %less, %c4 = tf_executor.island wraps "tf.Less"(%now, %bound) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %go, %c5 = tf_executor.LoopCond %less : tensor<i1>
    %last, %on, %c6 = tf_executor.Switch %now, %go : tensor<f32>
    %twice, %c7 = tf_executor.island wraps "tf.AddV2"(%on, %on) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    tf_executor.NextIteration.Sink[%token] %twice : tensor<f32>
    %result, %c8 = tf_executor.Exit %last : tensor<f32>
    tf_executor.fetch %result : tensor<f32>
  }
  return %y : tensor<f32>
}

// -----

// With both selectors true the Merge has two live values, and with both false it has none.
// CHECK-LABEL: func.func @two_selectors
// CHECK:         tf_executor.Merge
// WHY: remark: v1 control flow stays in @two_selectors: this tf_executor.Merge does not take one value from each side of one selector
func.func @two_selectors(%x: tensor<f32>, %p: tensor<i1>, %q: tensor<i1>) -> tensor<f32> {
  %y = tf_executor.graph {
    %not_p, %if_p, %c0 = tf_executor.Switch %x, %p : tensor<f32>
    %not_q, %if_q, %c1 = tf_executor.Switch %x, %q : tensor<f32>
    %either, %index, %c2 = tf_executor.Merge %if_p, %if_q : tensor<f32>
    tf_executor.fetch %either : tensor<f32>
  }
  return %y : tensor<f32>
}
