"""The readers and writers of each file format."""
