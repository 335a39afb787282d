// RUN: tfcall-opt %s --inline --symbol-dce --tf-remove-unused-arguments -o %t 2>&1 | FileCheck %s --check-prefix=WARNING
// RUN: FileCheck %s < %t
// RUN: tfcall-opt %t | diff - %t

// WARNING: warning: the custom syntax of 'tfl.add' is not known
// WARNING-NOT: warning

// CHECK-LABEL: func.func @custom
// CHECK-NEXT: %sum = tfl.add %x, %x {fused_activation_function = "NONE"}
// CHECK-NEXT: call @named_in_text(%sum)
func.func @custom(%x: tensor<f32>) {
  %sum = tfl.add %x, %x {fused_activation_function = "NONE"} : tensor<f32>
  call @named_in_text(%sum) : (tensor<f32>) -> ()
  return
}
// CHECK: func.func private @named_in_text(%arg0: tensor<f32>)
func.func private @named_in_text(%unused: tensor<f32>) {
  return
}

// CHECK-LABEL: func.func @generic
// CHECK-NEXT: "house.log"(%arg0) <{level = #house.level<high>}> : (tensor<f32>) -> !house.receipt
// CHECK-NEXT: return
func.func @generic(%x: tensor<f32>) {
  %0 = "house.log"(%x) <{level = #house.level<high>}> : (tensor<f32>) -> !house.receipt
  call @named_in_text(%x) : (tensor<f32>) -> ()
  return
}
