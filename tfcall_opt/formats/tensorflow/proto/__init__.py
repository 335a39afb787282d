"""The protobuf schema, and the values that its messages hold."""
