func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %one:2 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %y:2 = tf_executor.island wraps "tf_device.launch_func"(%one#0, %x) <{device = "/device:GPU:0", func = @choose}> : (tensor<i32>, tensor<f32>) -> tensor<f32>
    tf_executor.fetch %y#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
func.func private @choose(%index: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Case"(%index, %x) <{branches = [@sine, @cosine], is_stateless = true}> : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @sine(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @cosine(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Cos"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
