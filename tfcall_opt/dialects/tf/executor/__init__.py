"""The tf_executor dialect: dataflow graphs of islands, with control edges and v1 control flow."""
