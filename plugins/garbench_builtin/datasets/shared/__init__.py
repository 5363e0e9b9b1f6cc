"""Helpers of the built-in datasets."""
