"""The work that is timed inside a process, after its imports. Prints the seconds taken.

python peers.py WORK ARGUMENT...
"""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path

Work = Callable[[], object]
_REQUESTS = 20
_WARM_UP = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %y, %done = tf_executor.island wraps "tf.Mul"(%x, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    tf_executor.fetch %y : tensor<f32>
  }
  return %0 : tensor<f32>
}"""


def _warmed_up(run: Callable[[str, str], object], path: str, pipeline: str) -> Work:
    """A tiny module goes first, so that what either side loads on first use is left out."""
    run(_WARM_UP, pipeline)
    text = Path(path).read_text()
    return lambda: run(text, pipeline)


def our_passes(path: str, pipeline: str) -> Work:
    import tfcall_opt

    gc.disable()
    return _warmed_up(tfcall_opt.optimize, path, pipeline)


def tensorflow_passes(path: str, pipeline: str) -> Work:
    import tensorflow as tf

    return _warmed_up(tf.mlir.experimental.run_pass_pipeline, path, pipeline)


def tensorflow_freeze(model: str, target: str) -> Work:
    """Load, freeze, and run Grappler's optimizers but for those that make device-specific ops."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
    from tensorflow.python.grappler.tf_optimizer import OptimizeGraph

    def work() -> None:
        loaded = tf.saved_model.load(model)
        frozen = convert_variables_to_constants_v2(loaded.signatures["serving_default"], False)
        graph, config = tf.compat.v1.MetaGraphDef(), tf.compat.v1.ConfigProto()
        graph.graph_def.CopyFrom(frozen.graph.as_graph_def())
        graph.collection_def["train_op"].node_list.value.extend(tensor.op.name for tensor in frozen.outputs)
        options = config.graph_options.rewrite_options
        options.constant_folding, options.memory_optimization = options.AGGRESSIVE, options.NO_MEM_OPT
        options.remapping = options.layout_optimizer = options.OFF
        Path(target).write_bytes(OptimizeGraph(config, graph).SerializeToString())

    return work


def tensorflow_run(model: str, request: str) -> Work:
    import numpy
    import tensorflow as tf

    def work() -> None:
        loaded = tf.saved_model.load(model)
        loaded.signatures["serving_default"](tf.constant(numpy.load(request)))

    return work


def tensorflow_to_stablehlo(model: str, shape: str, target: str) -> Work:
    from tensorflow.compiler.mlir.tensorflow_to_stablehlo.python import pywrap_tensorflow_to_stablehlo

    convert = pywrap_tensorflow_to_stablehlo.savedmodel_to_stablehlo
    return lambda: Path(target).write_bytes(convert(model, ["serving_default"], ["serve"], shape))


def onnx_requests(model: str, request: str) -> Work:
    """The first requests are left out, since the runtime plans its memory in them."""
    import numpy
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    feeds = {session.get_inputs()[0].name: numpy.load(request)}

    def work() -> None:
        for _ in range(_REQUESTS):
            session.run(None, feeds)

    work()
    return work


if __name__ == "__main__":
    prepared = globals()[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    prepared()
    print(time.perf_counter() - start)
