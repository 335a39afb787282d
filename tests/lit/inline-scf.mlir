// RUN: tfcall-opt %s --inline --cse --symbol-dce | FileCheck %s

// CHECK: ml_program.global private mutable @total
ml_program.global private mutable @total(dense<1.0> : tensor<f32>) : tensor<f32>

// CHECK-NOT: @add_wave
func.func private @add_wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  ml_program.global_store @total = %0 : tensor<f32>
  return %0 : tensor<f32>
}

// Loads are merged, but not across a store, even one in a branch whose result is unused.
// CHECK-LABEL: func.func @store_in_branch
// CHECK-NEXT: %total = ml_program.global_load @total
// CHECK-NEXT: scf.if
// CHECK-NEXT: "tf.Sin"(%total)
// CHECK-NEXT: ml_program.global_store
// CHECK: %total_0 = ml_program.global_load @total
// CHECK-NEXT: return %total, %total, %total_0
func.func @store_in_branch(%flag: i1) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %first = ml_program.global_load @total : tensor<f32>
  %again = ml_program.global_load @total : tensor<f32>
  %unused = scf.if %flag -> tensor<f32> {
    %0 = func.call @add_wave(%first) : (tensor<f32>) -> tensor<f32>
    scf.yield %0 : tensor<f32>
  } else {
    scf.yield %first : tensor<f32>
  }
  %after = ml_program.global_load @total : tensor<f32>
  return %first, %again, %after : tensor<f32>, tensor<f32>, tensor<f32>
}

// Each turn sees the store of the one before.
// CHECK-LABEL: func.func @load_in_loop
// CHECK: scf.for
// CHECK-NEXT: [[INNER:%.*]] = ml_program.global_load @total
// CHECK-NEXT: "tf.Sin"([[INNER]])
func.func @load_in_loop(%n: index) -> tensor<f32> {
  %outer = ml_program.global_load @total : tensor<f32>
  scf.for %i = %n to %n step %n {
    %inner = ml_program.global_load @total : tensor<f32>
    %0 = func.call @add_wave(%inner) : (tensor<f32>) -> tensor<f32>
  }
  return %outer : tensor<f32>
}

func.func private @two_blocks(%flag: i1) {
  cf.cond_br %flag, ^act, ^skip
^act:
  "tf.Act"() : () -> ()
  return
^skip:
  return
}

// A branch of scf.if is one block.
// CHECK-LABEL: func.func @no_room
// CHECK-NEXT: scf.if
// CHECK-NEXT: func.call @two_blocks
func.func @no_room(%flag: i1) {
  scf.if %flag {
    func.call @two_blocks(%flag) : (i1) -> ()
  }
  return
}
