// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: python -c "import numpy; numpy.save('x.npy', numpy.float32([1, -2]))"
// RUN: tfcall-opt %s --run x.npy | FileCheck %s --check-prefix=ANSWER
// RUN: tfcall-opt %s --canonicalize --check -o out.mlir 2>&1 | FileCheck %s --check-prefix=SAME
// RUN: sed s/tf.Abs/tf.Neg/ %s > other.mlir
// RUN: not tfcall-opt %s --check-against other.mlir --check-with x.npy 2>&1 | FileCheck %s --check-prefix=DIFFERS
// RUN: tfcall-opt %s --check-against other.mlir --check-with x.npy --check-tolerance 2 -o /dev/null
// RUN: python -c "import numpy; numpy.savez('none.npz')"
// RUN: tfcall-opt %s --set-input input_0=x.npy --rename output_0=y --run none.npz | FileCheck %s --check-prefix=SET
// RUN: tfcall-opt %s --info --list-tensors | FileCheck %s --check-prefix=INFO
// RUN: not tfcall-opt %s --checkpoint values 2>&1 | FileCheck %s --check-prefix=VALUES

// SET: y float32 [2] 1.0 2.0
// INFO: input input_0 float32 [?]
// VALUES: error: --checkpoint gives values to a TensorFlow graph, and this is MLIR text
// ANSWER: output_0 float32 [2] 1.0 2.0
// SAME: remark: checked 2 requests and 1 output: there is no difference
// DIFFERS: error: the result differs from other.mlir: the output 'output_0' is off by up to 4, which is 2 of its largest value
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tf.Abs"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = "tf.Abs"(%0) : (tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}
