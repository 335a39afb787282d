// RUN: tfcall-opt %s -o %t
// RUN: FileCheck %s --strict-whitespace < %t
// RUN: tfcall-opt %s --mlir-print-op-generic | tfcall-opt | diff - %t

// CHECK: #extern = #ml_program.extern : tensor<4xi32>
// CHECK: ml_program.global private mutable @total(dense<1> : tensor<i32>) : tensor<i32>
// CHECK-NEXT: ml_program.global public @"1 a"(#extern) : tensor<4xi32> {house.mark}
ml_program.global private mutable @total(dense<1> : tensor<i32>) : tensor<i32>
ml_program.global public @"1 a"(#ml_program.extern : tensor<4xi32>) : tensor<4xi32> {house.mark}

// CHECK-LABEL: func.func @globals
// CHECK-NEXT: %total = ml_program.global_load @total : tensor<i32>
// CHECK-NEXT: %_1_a = ml_program.global_load_const @"1 a" : tensor<4xi32>
// CHECK-NEXT: ml_program.global_store @total = %total : tensor<i32>
func.func @globals() {
  %0 = ml_program.global_load @total : tensor<i32>
  %1 = ml_program.global_load_const @"1 a" : tensor<4xi32>
  ml_program.global_store @total = %0 : tensor<i32>
  return
}

// CHECK-LABEL: func.func @branches
// CHECK-NEXT: %0 = scf.if %arg0 -> (f32) {
// CHECK-NEXT:   scf.yield %arg1 : f32
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %arg1 : f32
// CHECK-NEXT: } {house.mark}
// CHECK-NEXT: scf.if %arg0 {
// CHECK-NEXT: }
// CHECK-NEXT: "scf.if"(%arg0) ({
// CHECK-NEXT:   scf.yield {house.mark}
func.func @branches(%flag: i1, %x: f32) {
  %0 = scf.if %flag -> f32 { scf.yield %x : f32 } else { scf.yield %x : f32 } {house.mark}
  scf.if %flag { scf.yield }
  scf.if %flag { scf.yield {house.mark} }
  return
}

// CHECK-LABEL: func.func @loops
// CHECK-NEXT: scf.for %arg3 = %arg1 to %arg1 step %arg1 {
// CHECK-NEXT: }
// CHECK-NEXT: %0 = scf.for unsigned %arg3 = %arg2 to %arg2 step %arg2 iter_args(%arg4 = %arg0) -> (i1)  : i32 {
// CHECK-NEXT:   scf.yield %arg4 : i1
// CHECK-NEXT: }
// CHECK-NEXT: %1 = scf.while (%arg3 = %arg0) : (i1) -> i32 {
// CHECK-NEXT:   scf.condition(%arg3) %arg2 : i32
// CHECK-NEXT: } do {
// CHECK-NEXT: ^bb0(%arg3: i32):
// CHECK-NEXT:   scf.yield %arg0 : i1
// CHECK-NEXT: } attributes {house.mark}
// CHECK-NEXT: "scf.execute_region"() ({
func.func @loops(%flag: i1, %n: index, %m: i32) {
  scf.for %i = %n to %n step %n {}
  %0 = scf.for unsigned %i = %m to %m step %m iter_args(%carried = %flag) -> i1 : i32 { scf.yield %carried : i1 }
  %1 = scf.while (%more = %flag) : (i1) -> i32 { scf.condition(%more) %m : i32 } do {
  ^bb0(%count: i32):
    scf.yield %flag : i1
  } attributes {house.mark}
  "scf.execute_region"() ({ scf.yield }) : () -> ()
  return
}

// CHECK-LABEL: func.func @other_custom_form
// CHECK-NEXT: scf.execute_region {
func.func @other_custom_form() {
  scf.execute_region {
    scf.yield
  }
  return
}
