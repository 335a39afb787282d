// builtin.mlir-opt.mlirbc: mlir-opt-22 --allow-unregistered-dialect --emit-bytecode < builtin.mlir
// builtin.tensorflow.mlirbc: tf.mlir.experimental.write_bytecode(path, text), in TensorFlow 2.22
"tf.Numbers"() {a = [true, -3 : i4, 255 : ui8, -3 : si16, 65535 : ui16, -9223372036854775808, 7 : index, -3 : i128, 0 : i100],
  b = [1.5 : f16, -0.0 : bf16, 0x7FC00001 : f32, -2.5, 1.0 : f80, -1.0 : f128, 1.0 : tf32, 1.5 : f8E4M3FN, 1.0 : f4E2M1FN]} : () -> ()
"tf.Plain"() {a = ["", "a\00\FF", "typed" : i32, unit, @f, @m::@n::@"o p", {x, y = []}, distinct[0]<1>, distinct[1]<>, distinct[0]<1>]} : () -> ()
"tf.Constants"() {a = dense<true> : tensor<9xi1>, b = dense<false> : tensor<i1>, c = dense<[true, false, true, true, false, false, false, false, true]> : tensor<9xi1>,
  d = dense<[1, -2]> : tensor<2xi4>, e = dense<> : tensor<0x3xf32>, f = dense<1.5> : tensor<1000000x1000000xf32>, g = dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>,
  h = dense<["a", "b"]> : tensor<2x!tf_type.string>, i = dense<"same"> : tensor<3x!tf_type.string>, j = sparse<[[0, 1], [1, 2]], [5, 6]> : tensor<2x3xi32>,
  k = [array<i1: true, false>, array<i32: -1, 2>, array<f32: 1.5>, array<i64>], l = dense_resource<weights> : tensor<2xi32>, m = dense_resource<__elided__> : tensor<9xf32>} : () -> ()
"tf.Types"() {a = [none, tuple<i1, f32>, (i1) -> (), tensor<*xf32>, tensor<?x3xf32, "code">, vector<2x[3]xi8>, vector<4xf32>, memref<2xf32>, memref<?xf32, 1>, memref<*xf32>,
  memref<*xf32, 2>, memref<2x2xf32, strided<[2, ?], offset: 5>>, tensor<!tf_type.resource<tensor<2xf32>>>]} : () -> ()
"tf.Maps"() {a = [affine_map<(d0, d1)[s0] -> (d0 + d1 * 3, d0 mod 5, d1 floordiv s0, d0 ceildiv 7, -9, d0 - d1)>, affine_map<(d0, d1, d2) -> (d2, d0, d1)>,
  affine_map<(d0, d1, d2) -> (d2, d0)>, affine_map<(d0) -> (d0)>, affine_map<() -> ()>, affine_set<(d0)[s0] : (d0 - 1 >= 0, s0 == 0)>]} : () -> ()
"tf.Quantized"() {a = [!quant.uniform<i8<-3:5>:f32, 2.0:3>, !quant.uniform<u8:f32:1, {2.0:3, 0.1}>, !quant.uniform<u8:f32:{0:1, 1:2}, {{0.1:3, 4.0:1}}>,
  !quant.any<i8>, !quant.any<u4:f32>, !quant.calibrated<f32<-1.0:1.0>>]} : () -> ()
"tf.Located"() {a = [loc("f":1:2 to 3:4), loc("f":1:2 to :4), loc(unknown), loc(fused<"why">["a", "b"]), loc(fused["a", "b"("f":3:3)])]} : () -> () loc(callsite("a" at "g":5:6))

{-#
  dialect_resources: {builtin: {weights: "0x080000000100000002000000"}}
#-}
