module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>) -> tensor<f32> {
    %0 = "tf.IfRegion"(%arg0) <{_else_func_name = "else", _then_func_name = "then", is_stateless = true}> ({
      %1 = func.call @then(%arg1) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%1) : (tensor<f32>) -> ()
    }, {
      %1 = func.call @else(%arg1) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%1) : (tensor<f32>) -> ()
    }) : (tensor<i1>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func private @then(tensor<f32>) -> tensor<f32>
  func.func private @else(tensor<f32>) -> tensor<f32>
}

// -----
module {
  func.func @loop(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.WhileRegion"(%arg0) <{is_stateless = false, parallel_iterations = 10 : i64}> ({
    ^bb0(%arg1: tensor<f32>):
      %1 = func.call @condition(%arg1) : (tensor<f32>) -> tensor<i1>
      "tf.Yield"(%1) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg1: tensor<f32>):
      %1 = func.call @body(%arg1) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%1) : (tensor<f32>) -> ()
    }) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func private @condition(tensor<f32>) -> tensor<i1>
  func.func private @body(tensor<f32>) -> tensor<f32>
}

