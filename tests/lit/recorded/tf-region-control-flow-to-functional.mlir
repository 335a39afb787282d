module {
  func.func private @tf.IfRegion_else(%arg0: tensor<f32>) -> tensor<f32> {
    return %arg0 : tensor<f32>
  }
  func.func private @tf.IfRegion_then(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>) -> tensor<f32> {
    %0 = "tf.If"(%arg0, %arg1) <{else_branch = @tf.IfRegion_else, is_stateless = true, then_branch = @tf.IfRegion_then}> {_xla_propagate_compile_time_consts = true} : (tensor<i1>, tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

// -----
module {
  func.func @only_calls(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.While"(%arg0) <{body = @body, cond = @condition, is_stateless = false, parallel_iterations = 10 : i64}> {_xla_propagate_compile_time_consts = true} : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func private @condition(tensor<f32>) -> tensor<i1>
  func.func private @body(tensor<f32>) -> tensor<f32>
}

