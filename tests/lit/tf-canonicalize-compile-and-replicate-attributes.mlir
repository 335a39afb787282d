// RUN: tfcall-opt %s --split-input-file --tf-canonicalize-compile-and-replicate-attributes --verify-diagnostics | FileCheck %s

// CHECK: {_replication_info = "cluster", _xla_compile_device_type = "TPU"}
// CHECK: {_xla_compile_device_type = "GPU", device = "/gpu:0"}
// CHECK: "tf.NoOp"() : () -> ()
func.func @main() {
  "tf.NoOp"() {_tpu_replicate = "cluster"} : () -> ()
  "tf.NoOp"() {_XlaMustCompile = true, device = "/gpu:0"} : () -> ()
  "tf.NoOp"() {_XlaMustCompile = false} : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @below {{'device' has invalid value}}
  "tf.NoOp"() {_XlaMustCompile = true, device = "/device:FPGA:0"} : () -> ()
  return
}
