// RUN: rm -rf %t && mkdir %t && cp %s %t/a.mlir && cp %s %t/b.mlir
// RUN: tfcall-opt --symbol-dce --diff %t/a.mlir | FileCheck %s --check-prefix=DIFF
// RUN: diff %s %t/a.mlir
// RUN: tfcall-opt --symbol-dce --out-dir %t/out --jobs 2 %t/a.mlir %t/b.mlir
// RUN: FileCheck %s < %t/out/b.mlir
// RUN: tfcall-opt --symbol-dce --in-place %t/a.mlir %t/b.mlir
// RUN: diff %t/a.mlir %t/out/a.mlir
// RUN: tfcall-opt --symbol-dce %s --output %t/c.mlir
// RUN: diff %t/a.mlir %t/c.mlir
// RUN: tfcall-opt --load-pass-plugin %S/../../docs/examples/default_device.py --default-device=device=/device:GPU:0 %s | FileCheck %s --check-prefix=PLUGIN

// DIFF: {{^-}}func.func private @unused()
// CHECK: func.func @main
// CHECK-NOT: @unused
// PLUGIN: "tf.NoOp"() {device = "/device:GPU:0"}
func.func @main() {
  "tf.NoOp"() : () -> ()
  return
}
func.func private @unused()
