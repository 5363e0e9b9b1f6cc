"""Helpers of the built-in preferences."""
