module {
  func.func @stablehlo(%arg0: tensor<4xf32>, %arg1: tensor<4x4xf32>, %arg2: tensor<i32>, %arg3: tensor<1x8x8x3xf32>, %arg4: tensor<3x3x3x2xf32>) {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.add %arg0, %arg0 : tensor<4xf32>
    %1 = stablehlo.convert %arg0 : (tensor<4xf32>) -> tensor<4xi32>
    %2 = stablehlo.compare LT, %arg0, %0, FLOAT : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
    %3 = stablehlo.select %2, %arg0, %0 : tensor<4xi1>, tensor<4xf32>
    %4 = stablehlo.broadcast_in_dim %arg0, dims = [1] : (tensor<4xf32>) -> tensor<4x4xf32>
    %5 = stablehlo.broadcast %arg0, sizes = [4] : (tensor<4xf32>) -> tensor<4x4xf32>
    %6 = stablehlo.reshape %arg1 : (tensor<4x4xf32>) -> tensor<16xf32>
    %7 = stablehlo.transpose %arg1, dims = [1, 0] : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %8 = stablehlo.concatenate %arg0, %arg0, dim = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
    %9 = stablehlo.slice %arg1 [0:4:2, 1:2] : (tensor<4x4xf32>) -> tensor<2x1xf32>
    %10 = stablehlo.dynamic_slice %arg0, %arg2, sizes = [2] : (tensor<4xf32>, tensor<i32>) -> tensor<2xf32>
    %11 = stablehlo.pad %arg0, %cst, low = [1], high = [1], interior = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<6xf32>
    %12 = stablehlo.dot %arg1, %arg1, precision = [DEFAULT, HIGHEST] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %13 = stablehlo.dot_general %arg1, %arg1, batching_dims = [0] x [0], contracting_dims = [1] x [1] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4xf32>
    %14 = stablehlo.convolution(%arg3, %arg4) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [2, 2], pad = [[0, 1], [0, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x3xf32>, tensor<3x3x3x2xf32>) -> tensor<1x4x4x2xf32>
    %15 = stablehlo.reduce(%arg1 init: %cst) applies stablehlo.add across dimensions = [0] : (tensor<4x4xf32>, tensor<f32>) -> tensor<4xf32>
    %16 = stablehlo.reduce(%arg1 init: %cst) across dimensions = [1] : (tensor<4x4xf32>, tensor<f32>) -> tensor<4xf32>
     reducer(%arg5: tensor<f32>, %arg6: tensor<f32>)  {
      %34 = stablehlo.abs %arg6 : tensor<f32>
      %35 = stablehlo.maximum %arg5, %34 : tensor<f32>
      stablehlo.return %35 : tensor<f32>
    }
    %17 = stablehlo.while(%iterArg = %arg2) : tensor<i32>
    cond {
      %34 = stablehlo.compare GT, %iterArg, %arg2 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %34 : tensor<i1>
    } do {
      stablehlo.return %iterArg : tensor<i32>
    }
    %18 = stablehlo.tuple %arg0, %arg2 : tuple<tensor<4xf32>, tensor<i32>>
    %19 = stablehlo.get_tuple_element %18[1] : (tuple<tensor<4xf32>, tensor<i32>>) -> tensor<i32>
    %20 = stablehlo.custom_call @kernel(%arg0) {has_side_effect = true} : (tensor<4xf32>) -> tensor<4xf32>
    %21 = stablehlo.iota dim = 0 : tensor<4xf32>
    %22 = stablehlo.complex %arg0, %arg0 : tensor<4xcomplex<f32>>
    %23 = stablehlo.fft %22, type = FFT, length = [4] : (tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
    %24 = stablehlo.reverse %arg0, dims = [0] : tensor<4xf32>
    %25 = stablehlo.reduce_precision %arg0, format = e5m10 : tensor<4xf32>
    %26:2 = stablehlo.optimization_barrier %arg0, %arg2 : tensor<4xf32>, tensor<i32>
    %27 = stablehlo.cholesky %arg1, lower = true : tensor<4x4xf32>
    %28 = stablehlo.einsum %arg1, %arg1, config = "ab,bc->ac" : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %29 = stablehlo.composite "house.wave" %arg0 {decomposition = @wave} : (tensor<4xf32>) -> tensor<4xf32>
    %30 = stablehlo.create_token : !stablehlo.token
    %31 = stablehlo.get_dimension_size %arg1, dim = 1 : (tensor<4x4xf32>) -> tensor<i32>
    %c = stablehlo.constant dense<4> : tensor<1xi64>
    %32 = stablehlo.rng %cst, %cst, %c, distribution = UNIFORM : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<4xf32>
    %33 = stablehlo.dynamic_iota %c, dim = 0 : (tensor<1xi64>) -> tensor<4xf32>
    return
  }
  func.func private @wave(%arg0: tensor<4xf32>) -> tensor<4xf32> {
    %0 = chlo.constant dense<2.000000e+00> : tensor<f32>
    %1 = chlo.broadcast_multiply %arg0, %0 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %2 = chlo.erf %1 : tensor<4xf32> -> tensor<4xf32>
    return %2 : tensor<4xf32>
  }
  func.func @shapes(%arg0: tensor<?xf32>, %arg1: i1) -> tensor<1xindex> {
    %0 = shape.shape_of %arg0 : tensor<?xf32> -> tensor<1xindex>
    %1 = shape.const_shape [4] : tensor<1xindex>
    %2 = shape.cstr_broadcastable %0, %1 : tensor<1xindex>, tensor<1xindex>
    %3 = shape.cstr_require %arg1, "must hold"
    %4 = shape.assuming_all %2, %3
    %5 = shape.shape_eq %0, %1 : tensor<1xindex>, tensor<1xindex>
    %6 = shape.assuming %4 -> (tensor<1xindex>) {
      %7 = shape.broadcast %0, %1 : tensor<1xindex>, tensor<1xindex> -> tensor<1xindex>
      shape.assuming_yield %7 : tensor<1xindex>
    }
    return %6 : tensor<1xindex>
  }
  func.func @scalars(%arg0: tensor<?xf32>) {
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %arg0, %c0 : tensor<?xf32>
    %extracted = tensor.extract %arg0[%c0] : tensor<?xf32>
    %inserted = tensor.insert %extracted into %arg0[%c0] : tensor<?xf32>
    %from_elements = tensor.from_elements %dim, %dim : tensor<2xindex>
    %cast = tensor.cast %arg0 : tensor<?xf32> to tensor<4xf32>
    %0 = tensor.empty(%dim) : tensor<?xf32>
    %rank = tensor.rank %arg0 : tensor<?xf32>
    %1 = arith.index_cast %dim : index to i32
    %2 = arith.addi %1, %1 overflow<nsw> : i32
    %3 = arith.andi %1, %2 : i32
    %4 = arith.mulf %extracted, %extracted fastmath<nnan,ninf> : f32
    %5 = arith.cmpi slt, %2, %3 : i32
    %6 = arith.cmpf oge, %extracted, %4 : f32
    %7 = arith.select %5, %extracted, %4 : f32
    %8 = arith.trunci %1 : i32 to i8
    return
  }
}

