"""The commands, from Python. Each returns a DataFrame."""
