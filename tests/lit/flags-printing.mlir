// RUN: tfcall-opt %s --mlir-print-op-generic | FileCheck %s --check-prefix=GENERIC
// RUN: tfcall-opt %s --mlir-elide-elementsattrs-if-larger=2 | FileCheck %s --check-prefix=ELIDED
// RUN: tfcall-opt -allow-unregistered-dialect --mlir-disable-threading < %s | FileCheck %s
// RUN: tfcall-opt %s --mlir-print-local-scope | FileCheck %s --check-prefix=LOCAL

// GENERIC: "func.func"() <{function_type = () -> (), sym_name = "main"}> ({
// GENERIC: "func.return"() : () -> ()
// ELIDED: {few = dense<[1, 2]> : tensor<2xi8>, many = dense_resource<__elided__> : tensor<3xi8>
// ELIDED-SAME: same = dense<7> : tensor<99xi8>
// CHECK: #map = affine_map<(d0) -> (d0 + 1)>
// CHECK: map = #map
// LOCAL: map = affine_map<(d0) -> (d0 + 1)>
func.func @main() {
  "tf.Mystery"() {few = dense<[1, 2]> : tensor<2xi8>, many = dense<[1, 2, 3]> : tensor<3xi8>, map = affine_map<(i) -> (i + 1)>, same = dense<7> : tensor<99xi8>} : () -> ()
  return
}
