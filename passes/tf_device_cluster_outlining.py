from __future__ import annotations

from tfcall_opt.dialects.tf.device.outlining import outline_device_regions
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass


class OutlineCluster(Pass, name="tf-device-cluster-outlining"):
    """Move the body of each tf_device.cluster to a function, called by a tf_device.cluster_func.

    The values that the body takes from outside become arguments.
    """

    works_on = ("tf_device.cluster",)

    def run(self, module: Operation) -> None:
        self.statistics["regions-outlined"] += outline_device_regions(module, "cluster", self.context)
