"""Leaderboards: results pooled over seeds, and their formats."""
