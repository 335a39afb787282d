module {
  func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
    %0 = "tf.Sin"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}

// -----
module {
  func.func @dead_ops(%arg0: tensor<!tf_type.resource<tensor<f32>>>, %arg1: tensor<f32>) {
    "tf.AssignVariableOp"(%arg0, %arg1) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %0 = "tf.Mystery"(%arg1) : (tensor<f32>) -> tensor<f32>
    return
  }
  func.func @wraps_around() -> tensor<i32> {
    %cst = "tf.Const"() <{value = dense<-2147483648> : tensor<i32>}> : () -> tensor<i32>
    return %cst : tensor<i32>
  }
  func.func @last_dimension(%arg0: tensor<5x7xf32>) -> tensor<i32> {
    %cst = "tf.Const"() <{value = dense<7> : tensor<i32>}> : () -> tensor<i32>
    return %cst : tensor<i32>
  }
  func.func @blocks(%arg0: tensor<f32>) -> tensor<f32> {
    return %arg0 : tensor<f32>
  }
}

