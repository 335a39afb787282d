"""What makes a tf op valid."""
