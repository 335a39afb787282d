// RUN: tfcall-opt %s --split-input-file -o %t
// RUN: diff %t %S/recorded/syntax-hlo.mlir
// RUN: tfcall-opt %s --mlir-print-op-generic --mlir-print-debuginfo | tfcall-opt | diff - %t

!v = tensor<4xf32>
!m = tensor<4x4xf32>

func.func @stablehlo(%v: !v, %m: !m, %i: tensor<i32>, %image: tensor<1x8x8x3xf32>, %filter: tensor<3x3x3x2xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.add %v, %v : !v
  %1 = stablehlo.convert %v : (!v) -> tensor<4xi32>
  %2 = stablehlo.compare LT, %v, %0, FLOAT : (!v, !v) -> tensor<4xi1>
  %3 = stablehlo.select %2, %v, %0 : tensor<4xi1>, !v
  %4 = stablehlo.broadcast_in_dim %v, dims = [1] : (!v) -> !m
  %5 = stablehlo.broadcast %v, sizes = [4] : (!v) -> !m
  %6 = stablehlo.reshape %m : (!m) -> tensor<16xf32>
  %7 = stablehlo.transpose %m, dims = [1, 0] : (!m) -> !m
  %8 = stablehlo.concatenate %v, %v, dim = 0 : (!v, !v) -> tensor<8xf32>
  %9 = stablehlo.slice %m [0:4:2, 1:2] : (!m) -> tensor<2x1xf32>
  %10 = stablehlo.dynamic_slice %v, %i, sizes = [2] : (!v, tensor<i32>) -> tensor<2xf32>
  %11 = stablehlo.pad %v, %zero, low = [1], high = [1], interior = [0] : (!v, tensor<f32>) -> tensor<6xf32>
  %12 = stablehlo.dot %m, %m, precision = [DEFAULT, HIGHEST] : (!m, !m) -> !m
  %13 = stablehlo.dot_general %m, %m, batching_dims = [0] x [0], contracting_dims = [1] x [1] : (!m, !m) -> !v
  %14 = stablehlo.convolution(%image, %filter) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [2, 2], pad = [[0, 1], [0, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x3xf32>, tensor<3x3x3x2xf32>) -> tensor<1x4x4x2xf32>
  %15 = stablehlo.reduce(%m init: %zero) applies stablehlo.add across dimensions = [0] : (!m, tensor<f32>) -> !v
  %16 = stablehlo.reduce(%m init: %zero) across dimensions = [1] : (!m, tensor<f32>) -> !v
    reducer(%a: tensor<f32>, %b: tensor<f32>) {
      %size = stablehlo.abs %b : tensor<f32>
      %most = stablehlo.maximum %a, %size : tensor<f32>
      stablehlo.return %most : tensor<f32>
    }
  %17 = stablehlo.while(%n = %i) : tensor<i32>
    cond {
      %more = stablehlo.compare GT, %n, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      stablehlo.return %n : tensor<i32>
    }
  %18 = stablehlo.tuple %v, %i : tuple<!v, tensor<i32>>
  %19 = stablehlo.get_tuple_element %18[1] : (tuple<!v, tensor<i32>>) -> tensor<i32>
  %20 = stablehlo.custom_call @kernel(%v) {has_side_effect = true} : (!v) -> !v
  %21 = stablehlo.iota dim = 0 : !v
  %22 = stablehlo.complex %v, %v : tensor<4xcomplex<f32>>
  %23 = stablehlo.fft %22, type = FFT, length = [4] : (tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  %24 = stablehlo.reverse %v, dims = [0] : !v
  %25 = stablehlo.reduce_precision %v, format = e5m10 : !v
  %26:2 = stablehlo.optimization_barrier %v, %i : !v, tensor<i32>
  %27 = stablehlo.cholesky %m, lower = true : !m
  %28 = stablehlo.einsum %m, %m, config = "ab,bc->ac" : (!m, !m) -> !m
  %29 = stablehlo.composite "house.wave" %v {decomposition = @wave} : (!v) -> !v
  %30 = stablehlo.create_token : !stablehlo.token
  %31 = stablehlo.get_dimension_size %m, dim = 1 : (!m) -> tensor<i32>
  %extents = stablehlo.constant dense<4> : tensor<1xi64>
  %32 = stablehlo.rng %zero, %zero, %extents, distribution = UNIFORM : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> !v
  %33 = stablehlo.dynamic_iota %extents, dim = 0 : (tensor<1xi64>) -> !v
  return
}

func.func private @wave(%v: !v) -> !v {
  %0 = chlo.constant dense<2.0> : tensor<f32>
  %1 = chlo.broadcast_multiply %v, %0 : (!v, tensor<f32>) -> !v
  %2 = chlo.erf %1 : !v -> !v
  return %2 : !v
}

func.func @shapes(%x: tensor<?xf32>, %flag: i1) -> tensor<1xindex> {
  %0 = shape.shape_of %x : tensor<?xf32> -> tensor<1xindex>
  %1 = shape.const_shape [4] : tensor<1xindex>
  %2 = shape.cstr_broadcastable %0, %1 : tensor<1xindex>, tensor<1xindex>
  %3 = shape.cstr_require %flag, "must hold"
  %4 = shape.assuming_all %2, %3
  %5 = shape.shape_eq %0, %1 : tensor<1xindex>, tensor<1xindex>
  %6 = shape.assuming %4 -> (tensor<1xindex>) {
    %7 = shape.broadcast %0, %1 : tensor<1xindex>, tensor<1xindex> -> tensor<1xindex>
    shape.assuming_yield %7 : tensor<1xindex>
  }
  return %6 : tensor<1xindex>
}

func.func @scalars(%x: tensor<?xf32>) {
  %first = arith.constant 0 : index
  %0 = tensor.dim %x, %first : tensor<?xf32>
  %1 = tensor.extract %x[%first] : tensor<?xf32>
  %2 = tensor.insert %1 into %x[%first] : tensor<?xf32>
  %3 = tensor.from_elements %0, %0 : tensor<2xindex>
  %4 = tensor.cast %x : tensor<?xf32> to !v
  %5 = tensor.empty(%0) : tensor<?xf32>
  %6 = tensor.rank %x : tensor<?xf32>
  %7 = arith.index_cast %0 : index to i32
  %8 = arith.addi %7, %7 overflow<nsw> : i32
  %9 = arith.andi %7, %8 : i32
  %10 = arith.mulf %1, %1 fastmath<nnan,ninf> : f32
  %11 = arith.cmpi slt, %8, %9 : i32
  %12 = arith.cmpf oge, %1, %10 : f32
  %13 = arith.select %11, %1, %10 : f32
  %14 = arith.trunci %7 : i32 to i8
  return
}
