"""Helpers of the built-in methods."""
