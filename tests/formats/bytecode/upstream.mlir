// upstream.vN.mlirbc: mlir-opt-22 --allow-unregistered-dialect --emit-bytecode --emit-bytecode-version=N < upstream.mlir
ml_program.global private mutable @total(dense<1.0> : tensor<f32>) : tensor<f32>
func.func private @declared(i32 {house.mark}) -> i32 attributes {no_inline}
func.func @main(%flag: i1, %n: i32 loc(unknown), %x: f32, %t: tensor<?x4xf32>, %i: index) -> i32 {
  %sum = arith.addf %x, %x fastmath<fast> : f32
  %less = arith.cmpi slt, %n, %n : i32
  %wide = arith.extui %n : i32 to i64
  %real = arith.uitofp %n : i32 to f32
  %part = "tensor.extract_slice"(%t, %i) <{operandSegmentSizes = array<i32: 1, 0, 1, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: -9223372036854775808, 4>, static_strides = array<i64: 1, 1>}> : (tensor<?x4xf32>, index) -> tensor<?x4xf32>
  %all = "tensor.extract_slice"(%t) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 1, 4>, static_strides = array<i64: 1, 1>}> : (tensor<?x4xf32>) -> tensor<1x4xf32>
  %last = scf.for %at = %n to %n step %n iter_args(%carried = %x) -> f32 : i32 {
    %more = arith.mulf %carried, %sum : f32
    scf.yield %more : f32
  }
  "house.graph"() ({
    %early:2 = "house.first"(%late, %n) : (i32, i32) -> (i32, i32)
    %late = "house.second"(%early#1, %early#0, %early#1) : (i32, i32, i32) -> i32
  }, {}) : () -> ()
  cf.cond_br %less, ^defines, ^other(%n : i32)
^uses:
  return %called : i32
^defines:
  %called = call @declared(%n) : (i32) -> i32
  cf.br ^uses
^other(%passed: i32):
  cf.switch %passed : i32, [default: ^defines, 4: ^other(%passed : i32)]
}

{-#
  external_resources: {house: {flag: true, text: "a b", blob: "0x04000000AB"}}
#-}
