"""Helpers of the built-in rankers."""
