"""garbench's built-in plugins. They use the same hooks and public API as anyone else's."""

from pathlib import Path

OFFICIAL = Path(__file__).with_name("official")
"""A folder for each dataset with official tasks: their rankers, cards and published rows."""
