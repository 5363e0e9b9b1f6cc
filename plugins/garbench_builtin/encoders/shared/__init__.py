"""Helpers of the built-in encoders."""
