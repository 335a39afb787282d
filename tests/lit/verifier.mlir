// RUN: tfcall-opt %s --split-input-file --verify-diagnostics

func.func @undefined() -> tensor<f32> {
  // expected-error @+1 {{%ghost}}
  return %ghost : tensor<f32>
}

// -----

func.func @defined_twice(%x: tensor<f32>) {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  // expected-error @+1 {{%0}}
  %0 = "tf.Cos"(%x) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @used_early(%x: tensor<f32>) {
  // expected-error @+1 {{dominate}}
  %0 = "tf.Sin"(%1) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Cos"(%x) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @one_path(%x: tensor<f32>, %flag: i1) -> tensor<f32> {
  cf.cond_br %flag, ^set, ^join
^set:
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  cf.br ^join
^join:
  // expected-error @+1 {{dominate}}
  return %0 : tensor<f32>
}

// -----

func.func @other_type(%x: tensor<i32>) {
  // expected-error @+1 {{tensor<i32>}}
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @no_terminator(%x: tensor<f32>) {
  // expected-error @+1 {{terminator}}
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
}

// -----

%outer = "tf.Const"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
"func.func"() <{function_type = () -> tensor<f32>, sym_name = "not_isolated"}> ({
  // expected-error @+1 {{outside}}
  "func.return"(%outer) : (tensor<f32>) -> ()
}) : () -> ()

// -----

func.func private @twin()
// expected-error @+1 {{twin}}
func.func private @twin()

// -----

func.func @wrong_result(%x: tensor<i32>) -> tensor<f32> {
  // expected-error @+1 {{tensor<i32>}}
  return %x : tensor<i32>
}

// -----

func.func @no_callee() {
  // expected-error @+1 {{@nowhere}}
  "tf.PartitionedCall"() <{f = @nowhere}> : () -> ()
  return
}

// -----

func.func @wrong_arguments(%x: tensor<f32>) {
  // expected-error @+1 {{func.call}}
  call @wrong_arguments() : () -> ()
  return
}

// -----

func.func @wrong_branch(%flag: tensor<i1>) {
  // expected-error @+1 {{tf.If}}
  "tf.If"(%flag) <{else_branch = @wrong_branch, is_stateless = true, then_branch = @wrong_branch}> : (tensor<i1>) -> ()
  return
}

// -----

func.func @bare_op_in_graph(%x: tensor<f32>) {
  tf_executor.graph {
    // expected-error @+1 {{tf.Sin}}
    %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch
  }
  return
}

// -----

func.func @typo() {
  // expected-error @+1 {{tf_executor.grpah}}
  tf_executor.grpah {
  }
  return
}

// -----

module attributes {tf_saved_model.semantics} {
  // expected-error @+1 {{export}}
  func.func @public_but_not_exported() {
    return
  }
}
