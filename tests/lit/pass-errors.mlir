// RUN: tfcall-opt %s --split-input-file --verify-diagnostics --tf-guarantee-all-funcs-one-use --tf-launch-to-device-attribute --tf-executor-to-functional-conversion

func.func @again() {
  // expected-error @+1 {{is recursive}}
  call @again() : () -> ()
  return
}

// -----

func.func @other_device(%x: tensor<f32>) {
  // expected-error @below {{but its launch is on}}
  "tf_device.launch"() <{device = "/device:GPU:0"}> ({
    %0 = "tf.Sin"(%x) {device = "/device:CPU:0"} : (tensor<f32>) -> tensor<f32>
    tf_device.return
  }) : () -> ()
  return
}

// -----

func.func @v1(%x: tensor<f32>, %flag: tensor<i1>) {
  tf_executor.graph {
    // expected-error-re @+1 {{v1 control {{.*}}}}
    %0:3 = tf_executor.Switch %x, %flag : tensor<f32>
    tf_executor.fetch
  }
  return
}
