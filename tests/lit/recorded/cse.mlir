module {
  func.func @main(%arg0: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0, %0 : tensor<f32>, tensor<f32>
  }
}

// -----
module {
  func.func @reads(%arg0: tensor<!tf_type.resource<tensor<f32>>>, %arg1: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
    %0 = "tf.ReadVariableOp"(%arg0) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    "tf.AssignVariableOp"(%arg0, %arg1) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %1 = "tf.ReadVariableOp"(%arg0) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    return %0, %0, %1 : tensor<f32>, tensor<f32>, tensor<f32>
  }
}

