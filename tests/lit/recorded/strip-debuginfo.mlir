#loc = loc(unknown)
module {
  func.func @main(%arg0: tensor<f32> loc(unknown)) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32> loc(#loc)
    return %0 : tensor<f32> loc(#loc)
  } loc(#loc)
} loc(#loc)

