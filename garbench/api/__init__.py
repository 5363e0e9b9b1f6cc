"""The commands, from Python. Each returns a DataFrame."""

from garbench.api.running import run

__all__ = ["run"]  # where the first release had it
