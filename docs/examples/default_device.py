from tfcall_opt import Operation, Pass, StringAttr, option


class DefaultDevice(Pass, anchor="func.func"):
    """Give a device to each tf op that has none."""

    device: str = option("/device:CPU:0", "The device to give.")

    def run(self, function: Operation) -> None:
        for op in function.walk():
            placed = op.get("device", StringAttr)
            if op.name.startswith("tf.") and not (placed and placed.value):
                op.set("device", StringAttr(self.device))
                self.statistics["ops-placed"] += 1
