"""The tf_executor dialect: dataflow graphs of islands, with control edges and v1 control flow."""

from tfcall_opt.dialects.tf_executor import forms, lifting, verifiers
from tfcall_opt.dialects.tf_executor.ops import tf_executor

__all__ = ["forms", "lifting", "tf_executor", "verifiers"]
