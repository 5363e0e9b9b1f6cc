"""Helpers of the built-in metrics."""
