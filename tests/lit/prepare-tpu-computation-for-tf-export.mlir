// RUN: tfcall-opt %s --split-input-file --prepare-tpu-computation-for-tf-export --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @main(%arg0: tensor<4xf32>)
// CHECK-NEXT: %0 = "tf.XlaSharding"(%arg0) <{_XlaSharding = "{replicated}", sharding = "{replicated}"}>
// CHECK-NEXT: "tf.XlaSendToHost"(%0) <{key = "out_dtoh_0"}> {_xla_original_oc_node_name = "send", _xla_token_input_nodes = ["_xla_token_arg_node"]}
// CHECK-NEXT: "tf.XlaRecvFromHost"() <{key = "in_htod_0", {{.*}} _xla_token_input_nodes = ["send"]}
func.func @main(%x: tensor<4xf32> {mhlo.sharding = "{replicated}"}) -> tensor<f32> {
  "tf.XlaSendToHost"(%x) <{key = "out"}> : (tensor<4xf32>) -> () loc("send")
  %0 = "tf.XlaRecvFromHost"() <{key = "in", shape = #tf_type.shape<>}> : () -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: @reaches
// CHECK: f = @quiet}> :
// CHECK: f = @talks}> {_xla_original_oc_node_name = "call", _xla_token_input_nodes = ["_xla_token_arg_node"]}
// CHECK: f = @talks}> {_xla_original_oc_node_name = "call1", _xla_token_input_nodes = ["call"]}
// CHECK: }) {_xla_original_oc_node_name = "tf.CaseRegion", _xla_token_input_nodes = ["_xla_token_arg_node"]}
func.func @reaches(%i: tensor<i32>, %x: tensor<f32>) {
  "tf.CaseRegion"(%i) <{is_stateless = false}> ({
    "tf.StatefulPartitionedCall"() <{config = "", config_proto = "", executor_type = "", f = @quiet}> : () -> ()
    "tf.StatefulPartitionedCall"(%x) <{config = "", config_proto = "", executor_type = "", f = @talks}> : (tensor<f32>) -> () loc("call")
    "tf.StatefulPartitionedCall"(%x) <{config = "", config_proto = "", executor_type = "", f = @talks}> : (tensor<f32>) -> () loc("call")
    "tf.Yield"() : () -> ()
  }) : (tensor<i32>) -> ()
  return
}
func.func private @quiet()
// CHECK-LABEL: func.func private @talks
// CHECK-NEXT: "tf.XlaHostCompute"(%arg0) {{.*}} recv_key = "r", send_key = "s", shape_inference_graph = @host_func, shapes = [#tf_type.shape<>]
// CHECK: func.func @host_func
// CHECK-NEXT: %0 = "tf._XlaCompileMlirPlaceholderProgramKey"()
// CHECK-NEXT: %1 = "tf._XlaRecvAtHost"(%0) {{.*}} key = "s"
// CHECK-NEXT: %2 = "tf.Sin"(%1)
// CHECK-NEXT: "tf._XlaSendFromHost"(%2, %0) {{.*}} key = "r"
func.func private @talks(%x: tensor<f32>) {
  %0 = "tf._XlaHostComputeMlir"(%x) <{recv_key = "r", send_key = "s", host_mlir_module = "func.func @host_func(%a: tensor<f32>) -> tensor<f32> {\0A %0 = \22tf.Sin\22(%a) : (tensor<f32>) -> tensor<f32>\0A return %0 : tensor<f32>\0A}"}> : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @carries_no_token(%x: tensor<f32>) {
  // expected-error @below {{does not support subcomputations}}
  call @sends(%x) : (tensor<f32>) -> ()
  return
}
func.func private @sends(%x: tensor<f32>) {
  "tf.XlaSendToHost"(%x) <{key = "out"}> : (tensor<f32>) -> ()
  return
}
