from __future__ import annotations

from tfcall_opt.dialects.tf.calls import call_launched_function, kept_markers
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass

_CARRIED = ("device", "_XlaMustCompile")


class LaunchFuncToCall(Pass, name="tf-device-convert-launch-func-to-tf-call"):
    """Turn each tf_device.launch_func into a call that keeps its device and _XlaMustCompile.

    The call is a tf.StatefulPartitionedCall if the callee has effects.
    """

    works_on = ("tf_device.launch_func",)

    def run(self, module: Operation) -> None:
        for launch in module.find("tf_device.launch_func"):
            attrs = {name: value for name, value in launch.attrs.entries if name in _CARRIED}
            if call_launched_function(launch, self.context, attrs | kept_markers(launch, self.context)):
                self.statistics["launches-converted"] += 1
            else:
                message = "this launch stays: a call needs a defined function, and tensors that fit it"
                self.context.warn(message, launch.location)
