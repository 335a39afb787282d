"""Replacing files and folders, so that a failure leaves the old ones whole."""
