module {
  func.func @main(%arg0: tensor<!tf_type.resource<tensor<f32>>>, %arg1: tensor<f32>) {
    "tf.XlaLaunch"(%arg1, %arg0) <{function = @store, operandSegmentSizes = array<i32: 0, 1, 1>}> : (tensor<f32>, tensor<!tf_type.resource<tensor<f32>>>) -> ()
    return
  }
  func.func private @store(%arg0: tensor<f32>, %arg1: tensor<!tf_type.resource<tensor<f32>>>) {
    "tf.AssignVariableOp"(%arg1, %arg0) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    return
  }
}

